"""The HTTP proxy of one command. It leaves TLS to the client, and looks up no name before that is allowed."""

import re
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from urllib.parse import urlsplit

import h11

from tuppence.workspace.network.gate import HostGate
from tuppence.workspace.network.hosts import Host
from tuppence.workspace.network.relay import (
    Closing,
    ListenerClosedError,
    MaySend,
    carry,
    hang_up,
    in_thread,
    join,
    send_out,
)
from tuppence.workspace.network.upstream import CONNECT_SECONDS, LARGEST_HEAD, UsersProxy
from tuppence.workspace.web.request import is_private

_HEAD_SECONDS = 60
_FOR_ONE_HOP = (b"host", b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization")

_STATUS, _INTERIM = re.compile(rb"HTTP/1\.\d .*\n"), re.compile(rb"HTTP/1\.\d 1\d\d")


class _Refused(Exception):
    pass


class HttpProxy:
    def __init__(
        self, gate: HostGate, environment: Mapping[str, str], inside: Callable[[int], socket.socket | None]
    ) -> None:
        """`environment` is the user's. `inside` connects to a server of the chat's, if that port has one."""
        self.gate, self._environment, self._inside = gate, environment, inside

    def serve(self, client: socket.socket, closing: Closing) -> None:
        incoming = h11.Connection(h11.SERVER, max_incomplete_event_size=LARGEST_HEAD)
        try:
            client.settimeout(_HEAD_SECONDS)
            if not isinstance(request := _next(incoming, client), h11.Request):
                return
            client.settimeout(None)
            target, is_tunnel = request.target.decode(), request.method == b"CONNECT"
            if not (is_tunnel or target.lower().startswith("http://")):
                raise ValueError("Use CONNECT, or a whole http:// address")
            host = Host.parse(target)
        except (h11.RemoteProtocolError, ValueError) as error:
            status = HTTPStatus(getattr(error, "error_status_hint", HTTPStatus.BAD_REQUEST))
            _answer(client, status, "Tuppence's proxy cannot read this request.")
            return
        try:
            server, onward = self._open(host, is_tunnel, closing)
        except _Refused:
            _answer(client, HTTPStatus.FORBIDDEN, f"Tuppence's sandbox may not reach {host}.")
            return
        except ListenerClosedError:
            return
        except OSError as error:
            _answer(client, HTTPStatus.BAD_GATEWAY, self.gate.note_failure(host, error))
            return
        server.settimeout(None)
        may_send = partial(self.gate.may_send, host)
        if is_tunnel:
            client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
            send_out(incoming.trailing_data[0], server, may_send)
            join(client, server, may_send)
        else:
            _pass_on(_rewritten(request, host, onward), incoming, client, server, may_send)

    def serve_port(self, port: int, client: socket.socket, closing: Closing) -> None:
        """Relay any protocol to a port of the user's machine."""
        host = Host.parse(str(port))
        try:
            server = self._open(host, True, closing)[0]
        except (_Refused, ListenerClosedError):
            return
        except OSError as error:
            self.gate.note_failure(host, error)
            return
        server.settimeout(None)
        join(client, server, partial(self.gate.may_send, host))

    def _open(self, host: Host, is_tunnel: bool, closing: Closing) -> tuple[socket.socket, UsersProxy | None]:
        """A connection, and the user's proxy if that expects a whole request on it."""
        if host.is_local and (own := self._inside(host.port)):
            return closing(own), None
        if not self.gate.admits(host):
            raise _Refused
        if onward := UsersProxy.for_host(host, "https" if is_tunnel else "http", self._environment):
            if is_tunnel or not onward.speaks_http:
                return onward.tunnel(host, closing), None
            return onward.connect(closing), onward
        *firsts, last = addresses = ["127.0.0.1", "::1"] if host.is_local else look_up(host.name)
        private = next(filter(is_private, addresses), "")
        if private and not (host.is_private or self.gate.admits(host, leads_to=private)):
            raise _Refused
        for address in firsts:
            with suppress(OSError):
                return closing(socket.create_connection((address, host.port), CONNECT_SECONDS / 10)), None
        return closing(socket.create_connection((last, host.port), CONNECT_SECONDS)), None


def look_up(name: str) -> list[str]:
    found = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def _next(incoming: h11.Connection, client: socket.socket) -> h11.Event:
    while (event := incoming.next_event()) is h11.NEED_DATA:
        incoming.receive_data(client.recv(LARGEST_HEAD // 4))
    assert isinstance(event, h11.Event)
    return event


def _rewritten(request: h11.Request, host: Host, onward: UsersProxy | None) -> h11.Request:
    url = urlsplit(request.target.decode())
    # The client's spelling of this machine stays, as some servers tell 127.0.0.1 from localhost.
    authority = url.netloc.rpartition("@")[2] if host.is_local else host.authority.removesuffix(":80")
    path = (url.path or "/") + (url.query and f"?{url.query}")
    kept = [it for it in request.headers.raw_items() if it[0].lower() not in _FOR_ONE_HOP]
    headers = [
        (b"Host", authority.encode()),
        *kept,
        (b"Connection", b"close"),
        *(onward.headers if onward else ()),
    ]
    return h11.Request(
        method=request.method, target=f"http://{authority}{path}" if onward else path, headers=headers
    )


def _pass_on(
    request: h11.Request,
    incoming: h11.Connection,
    client: socket.socket,
    server: socket.socket,
    may_send: MaySend,
) -> None:
    """Only this request goes out. Another on the same connection could name a host that was not judged."""
    outgoing = h11.Connection(h11.CLIENT)
    answering = in_thread(_pass_back, server, client)
    event: h11.Event = request
    try:
        while True:
            send_out(outgoing.send(event) or b"", server, may_send)
            if isinstance(event, h11.EndOfMessage):
                break
            event = _next(incoming, client)
    except h11.ProtocolError:
        hang_up(server)
    finally:
        answering.join()


def _pass_back(server: socket.socket, client: socket.socket) -> None:
    """Not every server says that it will close, and a client would then lose its next request."""
    is_interim = False
    with suppress(OSError), server.makefile("rb", buffering=0) as head:
        while line := head.readline(LARGEST_HEAD):
            is_interim = is_interim or bool(_INTERIM.match(line))
            if not is_interim:
                client.sendall(line + b"Connection: close\r\n" if _STATUS.fullmatch(line) else line)
                break
            client.sendall(line)
            is_interim = bool(line.strip())
    carry(server, client)


def _answer(client: socket.socket, status: HTTPStatus, text: str) -> None:
    body = f"{text}\n".encode()
    head = f"HTTP/1.1 {status.value} {status.phrase}\r\nContent-Type: text/plain; charset=utf-8\r\n"
    client.sendall(f"{head}Content-Length: {len(body)}\r\nConnection: close\r\n\r\n".encode() + body)
    # To close with the request unread would reset the connection, and lose the answer.
    hang_up(client, socket.SHUT_WR)
    client.settimeout(1)
    while client.recv(LARGEST_HEAD):
        pass
