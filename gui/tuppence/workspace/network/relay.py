"""Accepts connections and carries their bytes, on threads, so that the window's loop sees none of them."""

import logging
import os
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress

_log = logging.getLogger(__name__)

MOST_CONNECTIONS = 128  # for each listener; more wait their turn
_CHUNK = 1 << 19
_RETRY_SECONDS = 0.1
_IDLE_MILLISECONDS = 20

Closing = Callable[[socket.socket], socket.socket]  # has the socket closed with its connection
MaySend = Callable[[], bool]  # asked about a command's bytes once they are in hand


class ListenerClosedError(ConnectionAbortedError):
    """Tuppence ended the connection, so it says nothing about the server."""


class Listener:
    def __init__(self, listening: socket.socket, serve: Callable[[socket.socket, Closing], object]) -> None:
        self.port: int = listening.getsockname()[1]
        self._listening, self._serve = listening, serve
        self._open: set[socket.socket] = set()
        self._room = threading.Semaphore(MOST_CONNECTIONS)
        self._closed = threading.Event()
        if sys.platform == "linux":
            # Every listener is on loopback, where the pacing of the system's choice, often BBR, only slows.
            with suppress(OSError):
                listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, b"reno")
        in_thread(self._accept)

    def close(self) -> None:
        """Also ends its connections."""
        self._closed.set()
        for each in (self._listening, *self._open):
            hang_up(each)
        self._listening.close()

    def _accept(self) -> None:
        while self._room.acquire() and not self._closed.is_set():
            try:
                in_thread(self._attend, self._listening.accept()[0])
            except OSError:  # closed, or out of files for now
                self._room.release()
                self._closed.wait(_RETRY_SECONDS)

    def _attend(self, client: socket.socket) -> None:
        with ExitStack() as stack:

            def closing(connection: socket.socket) -> socket.socket:
                self._open.add(stack.enter_context(connection))
                stack.callback(self._open.discard, connection)
                if self._closed.is_set():
                    raise ListenerClosedError
                return connection

            stack.callback(self._room.release)
            try:
                self._serve(closing(client), closing)
            except OSError:
                pass  # the client sees its connection end
            except Exception:
                _log.exception("A command's connection broke")


def in_thread(work: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, name="network", daemon=True)
    thread.start()
    return thread


def hang_up(connection: socket.socket, how: int = socket.SHUT_RDWR) -> None:
    with suppress(OSError):
        connection.shutdown(how)


def join(inside: socket.socket, outside: socket.socket, may_send: MaySend) -> None:
    """Carry bytes both ways until both have ended."""
    back = in_thread(carry, outside, inside)
    carry(inside, outside, may_send)
    back.join()


def send_out(data: bytes, outside: socket.socket, may_send: MaySend) -> None:
    if data and not may_send():
        hang_up(outside)
        raise ConnectionAbortedError
    outside.sendall(data)


def carry(source: socket.socket, target: socket.socket, may_send: MaySend | None = None) -> None:
    try:
        with suppress(OSError):  # not every socket is TCP
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if may_send:
            while chunk := source.recv(_CHUNK):
                send_out(chunk, target, may_send)
        else:
            _copy(source, target)
        hang_up(target, socket.SHUT_WR)
    except OSError:
        hang_up(source)
        hang_up(target)


if sys.platform == "linux":
    import fcntl
    import select

    def _copy(source: socket.socket, target: socket.socket) -> None:
        """The bytes stay in the kernel. An idle connection holds no pipe, since open files are limited."""
        arrivals = select.poll()
        arrivals.register(source, select.POLLIN)
        while source.recv(1, socket.MSG_PEEK):
            reading, writing = os.pipe()
            try:
                with suppress(OSError):
                    fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _CHUNK)
                while arrivals.poll(_IDLE_MILLISECONDS) and (
                    left := os.splice(source.fileno(), writing, _CHUNK)
                ):
                    while left:
                        left -= os.splice(reading, target.fileno(), left)
            finally:
                os.close(reading)
                os.close(writing)

else:

    def _copy(source: socket.socket, target: socket.socket) -> None:
        while chunk := source.recv(_CHUNK):
            target.sendall(chunk)
