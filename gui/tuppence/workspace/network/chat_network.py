"""One chat's network: the loopback that its commands share, and the ways in and out of it."""

import socket
import sys
import threading

from tuppence.workspace.network.namespace import Namespace
from tuppence.workspace.network.relay import Listener, join
from tuppence.workspace.processes.processes import Launch
from tuppence.workspace.sandbox.view import View


class ChatNetwork:
    """It starts nothing until a command needs it. Its methods block, so call them off the event loop."""

    def __init__(self) -> None:
        self._namespace: Namespace | None = None
        self._is_started = False
        self._forwards: dict[int, Listener] = {}  # by the port inside
        self._lock = threading.Lock()

    def connect(self, launch: Launch, view: View) -> Launch:
        """Put a command that is about to be confined on this network."""
        with self._lock:
            if not self._is_started and sys.platform == "linux":
                self._namespace, self._is_started = Namespace.shared(), True
        if self._namespace:
            view.entrance = self._namespace.entrance
        return launch

    def ports(self) -> dict[int, int]:
        """The ports that the chat's commands listen on, each with the inode of its socket."""
        found = self._namespace.listening() if self._namespace else {}
        return {port: it.inode for port, it in sorted(found.items())}

    def forward(self, port: int) -> int:
        """A port on the user's 127.0.0.1 that leads to this one of the chat's. It is the same number, if free."""
        with self._lock:
            if not (namespace := self._namespace):
                raise ConnectionRefusedError("The chat's commands share no loopback")
            if port not in self._forwards:
                try:
                    listening = socket.create_server(("127.0.0.1", port))
                except OSError:
                    listening = socket.create_server(("127.0.0.1", 0))
                self._forwards[port] = Listener(
                    listening, lambda client, closing: join(client, closing(namespace.connect(port)))
                )
            return self._forwards[port].port

    def stop_forwarding(self, port: int) -> None:
        with self._lock:
            if listener := self._forwards.pop(port, None):
                listener.close()

    def close(self) -> None:
        with self._lock:
            while self._forwards:
                self._forwards.popitem()[1].close()
            if self._namespace:
                self._namespace.close()
            self._namespace, self._is_started = None, False
