"""A program that runs for a moment in a network namespace, and passes out the means to use it.

A socket stays in the namespace that it was made in, and an open file keeps a namespace alive. So no process has
to stay. This runs without Tuppence's packages.
"""

import os
import socket
import sys

HANDLES = ("ns/user", "ns/net", "net/tcp", "net/tcp6")


def _handle(name: str) -> int:
    path = f"/proc/self/{name}"
    return os.open(path if os.path.exists(path) else os.devnull, os.O_RDONLY)


def main(count: int) -> None:
    if sys.platform == "win32":
        raise NotImplementedError
    family = socket.AF_INET6 if os.path.exists("/proc/self/net/tcp6") else socket.AF_INET
    sockets = [socket.socket(family) for _ in range(count)]
    numbers = [*map(_handle, HANDLES), *(it.fileno() for it in sockets)]
    channel = socket.socket(fileno=0)
    socket.send_fds(channel, [b"."], numbers)
    channel.recv(1)  # until Tuppence is ready


if __name__ == "__main__":
    main(int(sys.argv[1]))
