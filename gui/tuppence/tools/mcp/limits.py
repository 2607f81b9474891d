"""Limits on what a server sends, where the mcp package has none."""

import codecs
import time
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from encodings import utf_8
from functools import cache
from typing import TYPE_CHECKING

import httpx2

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

LARGEST_MESSAGE = 64 * 2**20
TOO_LARGE = (
    f"It sent a message of more than {LARGEST_MESSAGE // 2**20} MiB, which is the limit. "
    "Ask it for less, or check that it is an MCP server."
)


class Ration:
    """A rate limit: a first burst, then ten more each second."""

    def __init__(self, at_once: int) -> None:
        self._at_once, self._left, self._counted = at_once, float(at_once), time.monotonic()

    def take(self) -> bool:
        now = time.monotonic()
        self._left, self._counted = min(self._at_once, self._left + 10 * (now - self._counted)), now
        is_allowed = self._left >= 1
        self._left -= is_allowed
        return is_allowed


class MessageTooLargeError(Exception):
    def __init__(self) -> None:
        super().__init__(TOO_LARGE)


class _LineDecoder(utf_8.IncrementalDecoder):
    _unfinished = 0  # the bytes since the last line's end

    def decode(self, input: "ReadableBuffer", final: bool = False) -> str:
        first, *others = bytes(input).split(b"\n")
        if self._unfinished + len(first) > LARGEST_MESSAGE:
            raise MessageTooLargeError
        self._unfinished = len(others[-1]) if others else self._unfinished + len(first)
        return super().decode(input, final)


@cache
def bounded_encoding() -> str:
    """The mcp package buffers a line of stdout without limit. Choosing its encoding is the only way to set one."""
    codec = codecs.CodecInfo(codecs.utf_8_encode, utf_8.decode, incrementaldecoder=_LineDecoder)
    codecs.register({(name := "tuppence_bounded_lines"): codec}.get)
    return name


class _BoundedBody(httpx2.AsyncByteStream):
    def __init__(self, source: httpx2.Response, on_excess: Callable[[str], object]) -> None:
        self._source, self._on_excess = source, on_excess

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async with aclosing(self._source.aiter_bytes()) as chunks:
            async for chunk in chunks:
                if (size := size + len(chunk)) > LARGEST_MESSAGE:
                    self._on_excess(TOO_LARGE)
                    raise MessageTooLargeError
                yield chunk

    async def aclose(self) -> None:
        await self._source.aclose()


def bound_body(response: httpx2.Response, on_excess: Callable[[str], object]) -> None:
    """Limit a body's unpacked size. Event streams are exempt: the mcp package limits each event."""
    is_events = response.headers.get("content-type", "").lower().startswith("text/event-stream")
    if is_events and response.is_success and response.request.method != "DELETE":
        return
    status, headers = response.status_code, response.headers.copy()
    source = httpx2.Response(status, headers=headers, stream=response.stream, request=response.request)
    response.headers.pop("content-encoding", None)
    response.stream = _BoundedBody(source, on_excess)
