"""What Tuppence listens on inside a private loopback: each command's proxy, and ports of the user's machine."""

import socket
import threading
from collections.abc import Collection
from functools import partial

from tuppence.workspace.network.namespace import Namespace
from tuppence.workspace.network.proxy import HttpProxy
from tuppence.workspace.network.relay import Closing, Listener


class Loopback:
    def __init__(self, namespace: Namespace) -> None:
        self.namespace = namespace
        self._commands: dict[HttpProxy, tuple[Listener, Collection[int]]] = {}  # the oldest first
        self._users_ports: dict[int, Listener] = {}
        self._lock = threading.RLock()

    def add(self, proxy: HttpProxy, users_ports: Collection[int], port: int = 0) -> int:
        """Serve a command, and give its proxy's port."""
        with self._lock:
            listener = Listener(self.namespace.listen(port), proxy.serve)
            self._commands[proxy] = listener, users_ports
            wanted = {it for _, ports in self._commands.values() for it in ports}
            for it in self._users_ports.keys() - wanted:
                self._users_ports.pop(it).close()
            for it in set(users_ports) - self._users_ports.keys():
                try:
                    self._users_ports[it] = Listener(self.namespace.listen(it), partial(self._serve_port, it))
                except OSError:
                    proxy.gate.note(f"localhost:{it} leads to a job of this chat, not to the user's machine.")
            return listener.port

    def remove(self, proxy: HttpProxy) -> None:
        with self._lock:
            if entry := self._commands.pop(proxy, None):
                entry[0].close()

    def servers(self) -> dict[int, int]:
        """The ports that commands listen on, each with the inode of its socket."""
        with self._lock:
            own = {*self._users_ports, *(it.port for it, _ in self._commands.values())}
            return {
                port: it.inode for port, it in sorted(self.namespace.listening().items()) if port not in own
            }

    def connect_to_server(self, port: int) -> socket.socket | None:
        return self.namespace.connect(port) if port in self.servers() else None

    def close(self) -> None:
        with self._lock:
            for proxy in list(self._commands):
                self.remove(proxy)
            while self._users_ports:
                self._users_ports.popitem()[1].close()
            self.namespace.close()

    def _serve_port(self, port: int, client: socket.socket, closing: Closing) -> None:
        """A connection does not say which command made it, so the newest that wants the port answers for it."""
        with self._lock:
            proxies = sorted(self._commands, key=lambda it: port in self._commands[it][1])
        if proxies:
            proxies[-1].serve_port(port, client, closing)
