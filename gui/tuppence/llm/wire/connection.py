"""One HTTP/1.1 connection. asyncio moves the bytes and does TLS, and llhttp parses them."""

import asyncio
import re
import selectors
from collections.abc import AsyncIterator
from typing import cast

import httptools
import httpx

_MOST_UNREAD_BYTES = 2**16
_MOST_BYTES_WITHOUT_BODY = 2**20  # of headers or trailers
_NAME = re.compile(rb"[-!#$%&'*+.^_`|~0-9A-Za-z]+").fullmatch
_LINE_BREAK = re.compile(rb"[\0\r\n]").search


class Incoming:
    """A response as it arrives. The parser calls the methods that begin with `on_`."""

    def __init__(self) -> None:
        self.status = 0  # until the headers are complete
        self.headers: list[tuple[bytes, bytes]] = []
        self.pieces: list[bytes] = []
        self.is_complete = self.keeps_alive = False
        self.on_body = self.pieces.append
        self._bytes_without_body = 0
        self._parser = httptools.HttpResponseParser(self)
        # Small servers fold headers, end lines with a bare LF, pad a chunk's size, or give chunks a length.
        self._parser.set_dangerous_leniencies(
            lenient_headers=True,
            lenient_optional_cr_before_lf=True,
            lenient_spaces_after_chunk_size=True,
            lenient_chunked_length=True,
        )

    def feed(self, data: bytes) -> None:
        known = len(self.pieces)
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            raise httpx.RemoteProtocolError(str(error)) from None
        self._bytes_without_body = 0 if len(self.pieces) > known else self._bytes_without_body + len(data)
        if self._bytes_without_body > _MOST_BYTES_WITHOUT_BODY:
            raise httpx.RemoteProtocolError("its headers do not end")

    def end(self) -> None:
        """The server has closed the connection, which completes a body of no stated length."""
        names = {name.lower() for name, _ in self.headers}
        if self.status and names.isdisjoint((b"content-length", b"transfer-encoding")):
            self.is_complete = True

    def on_message_begin(self) -> None:
        if self.is_complete:
            raise ValueError("a second response")
        self.headers.clear()

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.status:
            self.headers.append((name, value.rstrip()))

    def on_headers_complete(self) -> None:
        if (status := self._parser.get_status_code()) >= httpx.codes.OK:  # the others only say to wait
            self.status = status

    def on_message_complete(self) -> None:
        self.is_complete, self.keeps_alive = bool(self.status), self._parser.should_keep_alive()


class HttpConnection(asyncio.Protocol):
    """Serves one request at a time."""

    def __init__(self) -> None:
        self._incoming = Incoming()
        self._failure: httpx.TransportError | None = None  # once set, the connection is closed or closing
        self._changed = asyncio.Event()
        self._is_sent = self._is_congested = False
        self._unread_bytes = 0

    @property
    def is_reusable(self) -> bool:
        is_sent = self._is_sent and not self._failure and not self._socket.get_write_buffer_size()
        return is_sent and self._incoming.is_complete and self._incoming.keeps_alive

    @property
    def is_quiet(self) -> bool:
        """Asks the system, since the server may have hung up after the loop last looked."""
        with selectors.DefaultSelector() as selector:
            selector.register(self._socket.get_extra_info("socket"), selectors.EVENT_READ)
            return not selector.select(0)

    async def ask(self, request: httpx.Request) -> Incoming:
        """Returns once the response's headers have come. A request with a body must state its length."""
        assert isinstance(request.stream, httpx.AsyncByteStream)
        if self._is_sent:
            self._incoming, self._is_sent = Incoming(), False
        self._read_on()
        head = _head_of(request)
        async for piece in request.stream:
            if not head:  # a refusal or a failed write is seen only on a later turn
                await asyncio.sleep(0)
            while self._is_congested and not self._is_over:
                await self._next_change()
            if self._is_over:  # a server may refuse a request before it has read all of it
                break
            self._socket.write(head + piece)
            head = b""
        else:
            self._is_sent = True
        while not self._incoming.status:
            await self._next_change()
        return self._incoming

    async def body(self) -> AsyncIterator[bytes]:
        """Each piece is all that has arrived since the last."""
        pieces = self._incoming.pieces
        while pieces or not self._incoming.is_complete:
            if pieces:
                piece = b"".join(pieces)
                pieces.clear()
                self._read_on()
                yield piece
            else:
                await self._next_change()

    def close(self) -> None:
        self._fail(httpx.ReadError("the connection was closed"))
        if not self._socket.is_closing():
            self._socket.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._socket = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        try:
            if self._incoming.is_complete:
                raise httpx.RemoteProtocolError("it went on after its response")
            self._incoming.feed(data)
        except httpx.RemoteProtocolError as error:
            self._fail(error)
            asyncio.get_running_loop().call_soon(self.close)  # asyncio's TLS breaks if closed from in here
        self._unread_bytes += len(data)
        if self._unread_bytes > _MOST_UNREAD_BYTES and self._incoming.pieces and not self._is_over:
            self._socket.pause_reading()
        self._changed.set()

    def eof_received(self) -> None:
        self.connection_lost(None)  # asyncio then closes the socket

    def connection_lost(self, error: Exception | None) -> None:
        if not (error or self._failure):
            self._incoming.end()
        cut = httpx.RemoteProtocolError("the server closed the connection")
        self._fail(httpx.ReadError(str(error)) if error else cut)

    def pause_writing(self) -> None:
        self._is_congested = True

    def resume_writing(self) -> None:
        self._is_congested = False
        self._changed.set()

    @property
    def _is_over(self) -> bool:
        return bool(self._failure) or self._incoming.is_complete

    def _read_on(self) -> None:
        self._unread_bytes = 0
        if not self._failure:
            self._socket.resume_reading()

    def _fail(self, failure: httpx.TransportError) -> None:
        if not self._failure:
            self._failure = failure
            self._changed.set()

    async def _next_change(self) -> None:
        if self._failure:
            raise self._failure
        self._changed.clear()
        await self._changed.wait()


def _head_of(request: httpx.Request) -> bytes:
    lines = [b"%s %s HTTP/1.1" % (request.method.encode(), request.url.raw_path)]
    for name, value in request.headers.raw:
        if not _NAME(name) or _LINE_BREAK(value):
            raise httpx.LocalProtocolError(f"the header {name.decode(errors='replace')!r} is not valid")
        lines.append(b"%s: %s" % (name, value))
    return b"\r\n".join([*lines, b"", b""])
