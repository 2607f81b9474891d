"""httpx's transport for requests that need no proxy. Its own takes several times as long for each event."""

import asyncio
import socket
import ssl
import sys
import time
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import NamedTuple

import httpx

from tuppence.llm.wire.connection import HttpConnection

CONNECT_SECONDS = 10
IDLE_SECONDS = 60
_SECONDS_TO_NEXT_ADDRESS = 0.25
_PORTS = {"http": 80, "https": 443}


class _Origin(NamedTuple):
    scheme: str
    host: str
    port: int


class DirectTransport(httpx.AsyncBaseTransport):
    def __init__(self) -> None:
        self._idle: dict[HttpConnection, tuple[_Origin, float]] = {}  # with the time when each expires

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        if url.scheme not in _PORTS or not url.raw_host:
            raise httpx.UnsupportedProtocol("the address must begin with http:// or https://")
        origin = _Origin(url.scheme, url.raw_host.decode(), url.port or _PORTS[url.scheme])
        connection = self._take_idle(origin) or await _connect(origin)
        try:
            incoming = await connection.ask(request)
        except BaseException:
            connection.close()
            raise
        body = _Body(connection, partial(self._take_back, connection, origin))
        return httpx.Response(incoming.status, headers=incoming.headers, stream=body)

    async def aclose(self) -> None:
        while self._idle:
            self._idle.popitem()[0].close()
        await asyncio.sleep(0)  # asyncio closes a socket on its next turn

    def _take_idle(self, wanted: _Origin) -> HttpConnection | None:
        for connection, (origin, expires) in [*self._idle.items()]:
            if time.monotonic() > expires or not (connection.is_reusable and connection.is_quiet):
                del self._idle[connection]
                connection.close()
            elif origin == wanted:
                del self._idle[connection]
                return connection
        return None

    def _take_back(self, connection: HttpConnection, origin: _Origin) -> None:
        if connection.is_reusable:
            self._idle[connection] = origin, time.monotonic() + IDLE_SECONDS
        else:
            connection.close()


class _Body(httpx.AsyncByteStream):
    def __init__(self, connection: HttpConnection, release: Callable[[], None]) -> None:
        self._connection, self._release = connection, release

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._connection.body()

    async def aclose(self) -> None:
        self._release()


def system_certificates() -> ssl.SSLContext:
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _loaded_certificates() -> ssl.SSLContext:
    """On Linux truststore reads them all for each connection, which asyncio would have it do on the loop."""
    context = system_certificates()
    context.set_alpn_protocols(["http/1.1"])
    if sys.platform not in ("darwin", "win32"):
        context = context.wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), server_hostname="unused").context
    return context


async def _connect(origin: _Origin) -> HttpConnection:
    try:
        context = await asyncio.to_thread(_loaded_certificates) if origin.scheme == "https" else None
        async with asyncio.timeout(CONNECT_SECONDS):
            _, connection = await asyncio.get_running_loop().create_connection(
                HttpConnection,
                origin.host,
                origin.port,
                ssl=context,
                happy_eyeballs_delay=_SECONDS_TO_NEXT_ADDRESS,
            )
    except TimeoutError:
        raise httpx.ConnectTimeout("") from None
    except (socket.gaierror, ssl.SSLError, UnicodeError, OverflowError) as error:
        raise httpx.ConnectError(str(error)) from error
    except OSError as error:
        raise httpx.ConnectError("All connection attempts failed") from error
    return connection
