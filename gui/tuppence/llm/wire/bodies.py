"""Reads a response's body and its JSON in bounded memory, which httpx's own methods do not."""

import asyncio
import json
import zlib
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import aclosing
from typing import Any

import httpx
import msgspec

from tuppence.core.text import well_formed
from tuppence.llm.wire import limits
from tuppence.llm.wire.limits import ExcessError, check_count, check_size

_UNPACKED_PIECE = 2**16
_DOWNLOAD_SECONDS = 60
_parse = msgspec.json.Decoder().decode


def pieces_of(response: httpx.Response) -> AsyncIterable[bytes]:
    """The body's pieces. This skips httpx's decoding, which is slow and decompresses without limit."""
    assert isinstance(response.stream, httpx.AsyncByteStream)
    is_packed = response.headers.get("content-encoding", "").lower() in ("gzip", "x-gzip", "deflate")
    return _unpacked(response.stream) if is_packed else response.stream


async def _unpacked(stream: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)  # with either kind of header
    try:
        async for packed in stream:
            while not unpacker.eof and (piece := unpacker.decompress(packed, _UNPACKED_PIECE)):
                yield piece
                packed = unpacker.unconsumed_tail
                await asyncio.sleep(0)
    except zlib.error as error:
        raise httpx.DecodingError(str(error)) from None


async def whole_body(response: httpx.Response) -> bytes:
    body = bytearray()
    async for piece in pieces_of(response):
        body += piece
        check_size(len(body), limits.MOST_PAYLOAD_BYTES, "it")
    return bytes(body)


async def start_of_body(response: httpx.Response, seconds: float) -> tuple[bytes, bool]:
    """An error's body as far as it is worth waiting for, and whether that is all of it."""
    body = bytearray()
    try:
        async with asyncio.timeout(seconds):
            async for piece in pieces_of(response):
                body += piece
                if len(body) > limits.MOST_ERROR_BYTES:
                    return bytes(body), False
    except TimeoutError:
        return bytes(body), False
    return bytes(body), True


async def download(pool: httpx.AsyncClient, url: str) -> bytes:
    """A public file. Redirects are followed here, since httpx would read each one's body whole."""
    request = pool.build_request("GET", url)
    async with asyncio.timeout(_DOWNLOAD_SECONDS):
        for _ in range(pool.max_redirects):
            async with aclosing(await pool.send(request, stream=True)) as response:
                if response.next_request:
                    request = response.next_request
                    continue
                try:
                    return await whole_body(response.raise_for_status())
                except ExcessError as excess:
                    raise ValueError(excess) from None
    raise httpx.TooManyRedirects("it redirects without end")


def decoded(payload: bytes) -> Any:
    """Raises `ValueError` for what is not JSON."""
    # Brackets within texts count too, which errs on the safe side.
    brackets = payload.count(b"{") + payload.count(b"[")
    if may_be_deep := brackets > limits.MOST_DEPTH:
        check_count(brackets, limits.MOST_CONTAINERS, "objects and lists in one piece of JSON")
    try:
        try:
            value = _parse(payload)
        except ValueError:  # msgspec refuses half a surrogate pair, which one delta can hold
            value = json.loads(well_formed(json.dumps(json.loads(payload), ensure_ascii=False)))
        if not (may_be_deep and limits.is_too_deep(value)):
            return value
    except RecursionError:
        pass
    raise ExcessError(f"its JSON is nested more than {limits.MOST_DEPTH} deep")
