"""The user's own proxy, through which ours goes on. Commands never see its address or password."""

import asyncio
import base64
import ipaddress
import socket
import ssl
import sys
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from msgspec import Struct

from tuppence.workspace.network.hosts import Host
from tuppence.workspace.network.relay import Closing, in_thread

CONNECT_SECONDS = 30
LARGEST_HEAD = 64_000
_USUAL_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}


class UsersProxy(Struct, frozen=True):
    scheme: str
    address: tuple[str, int]
    user: bytes
    password: bytes

    @classmethod
    def for_host(cls, host: Host, scheme: str, environment: Mapping[str, str]) -> "UsersProxy | None":
        def variable(name: str) -> str:
            return environment.get(f"{name}_proxy") or environment.get(f"{name.upper()}_PROXY", "")

        text = variable(scheme) or variable("all")
        if not text and sys.platform == "darwin" and not proxy_bypass(host.name):
            text = getproxies().get(scheme, "")
        if (
            not text
            or host.is_local
            or any(_exempts(it, host) for it in variable("no").replace(",", " ").split())
        ):
            return None
        try:
            url = urlsplit(text if "://" in text else f"http://{text}")
            usual_port = _USUAL_PORTS[url.scheme]
            user, password = (unquote(it or "").encode() for it in (url.username, url.password))
            return cls(url.scheme, (url.hostname or "", url.port or usual_port), user, password)
        except (ValueError, KeyError):
            raise OSError("the user's proxy variable is not an http, https or socks5 address") from None

    @property
    def speaks_http(self) -> bool:
        return self.scheme.startswith("http")

    @property
    def headers(self) -> list[tuple[bytes, bytes]]:
        basic = b"Basic " + base64.b64encode(b"%b:%b" % (self.user, self.password))
        return [(b"Proxy-Authorization", basic)] if self.user else []

    def connect(self, closing: Closing) -> socket.socket:
        try:
            connection = closing(socket.create_connection(self.address, CONNECT_SECONDS))
            return closing(_in_tls(connection, self.address[0])) if self.scheme == "https" else connection
        except OSError as error:
            raise OSError(f"the user's proxy cannot be reached ({error.strerror or error})") from None

    def tunnel(self, host: Host, closing: Closing) -> socket.socket:
        connection = self.connect(closing)
        connection.settimeout(CONNECT_SECONDS)
        (self._ask_http if self.speaks_http else self._ask_socks)(connection, host)
        return connection

    def _ask_http(self, connection: socket.socket, host: Host) -> None:
        lines = b"".join(b"%b: %b\r\n" % it for it in [(b"Host", host.authority.encode()), *self.headers])
        connection.sendall(b"CONNECT %b HTTP/1.1\r\n%b\r\n" % (host.authority.encode(), lines))
        head = bytearray()
        # Byte by byte, since what follows the head belongs to the client.
        while not head.endswith(b"\r\n\r\n") and len(head) < LARGEST_HEAD and (byte := connection.recv(1)):
            head += byte
        status = head[9:12].decode("ascii", "replace")
        if not status.startswith("2"):
            raise OSError(f"the user's proxy answered {status or 'nothing'}")

    def _ask_socks(self, connection: socket.socket, host: Host) -> None:
        """As in RFC 1928 and 1929."""

        def exchange(message: bytes, size: int, expected: int) -> bytes:
            connection.sendall(message)
            if (reply := _exactly(connection, size))[1] != expected:
                raise OSError("the user's proxy refused")
            return reply

        def counted(text: bytes) -> bytes:
            return bytes([len(text[:255])]) + text[:255]

        method = 2 if self.user else 0
        exchange(bytes([5, 1, method]), 2, method)
        if self.user:
            exchange(b"\1" + counted(self.user) + counted(self.password), 2, 0)
        reply = exchange(b"\5\1\0\3" + counted(host.name.encode()) + host.port.to_bytes(2), 5, 0)
        _exactly(connection, {1: 3, 4: 15}.get(reply[3], reply[4]) + 2)


def _exactly(connection: socket.socket, size: int) -> bytes:
    got = b""
    while len(got) < size:
        if not (more := connection.recv(size - len(got))):
            raise OSError("the user's proxy hung up")
        got += more
    return got


def _exempts(entry: str, host: Host) -> bool:
    """Whether this entry of NO_PROXY covers the host."""
    with suppress(ValueError):
        return ipaddress.ip_address(host.name) in ipaddress.ip_network(entry, strict=False)
    domain = entry.lstrip("*.")
    return not domain or host.fits(domain) or host.fits(f"*.{domain}")


def _in_tls(connection: socket.socket, name: str) -> socket.socket:
    """A plain socket in its place, since two threads cannot share one that speaks TLS."""
    import truststore

    ours, theirs = socket.socketpair()

    async def copy(source: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            while chunk := await source.read(1 << 18):
                target.write(chunk)
                await target.drain()
        target.close()

    async def translate(outer: socket.socket) -> None:
        with suppress(OSError), outer, theirs:
            context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            far = await asyncio.open_connection(sock=outer, ssl=context, server_hostname=name)
            near = await asyncio.open_connection(sock=theirs)
            await asyncio.gather(copy(far[0], near[1]), copy(near[0], far[1]))
            await near[1].wait_closed()

    in_thread(asyncio.run, translate(connection.dup()))
    return ours
