"""One chat's network: the loopback that its commands share, and the ways in and out of it."""

import shlex
import socket
import sys
import threading
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec.structs import replace

from tuppence.workspace.git.config import repository_settings, repository_top, values_of
from tuppence.workspace.network import sign_ins
from tuppence.workspace.network.gate import HostGate
from tuppence.workspace.network.installers import Installers, proxy_in_settings
from tuppence.workspace.network.loopback import Loopback
from tuppence.workspace.network.namespace import (
    MOST_SOCKETS,
    Namespace,
    maker_command,
    maker_files,
    users_ports,
)
from tuppence.workspace.network.proxy import HttpProxy
from tuppence.workspace.network.relay import Closing, Listener, MaySend, hang_up, in_thread, join
from tuppence.workspace.processes.processes import Launch
from tuppence.workspace.sandbox.view import View

HAS_NAMESPACES = sys.platform == "linux"
_PORT_WHEN_ALONE = 61_080  # above those that Linux hands out
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
# These outrank a proxy in the installers' settings. Pip's also hides its other variables, so they wait for a need.
_OVER_SETTINGS = ("npm_config_proxy", "npm_config_https_proxy", "pip_proxy", "cargo_http_proxy")
_DIRECT = "localhost,127.0.0.1,::1,0.0.0.0"


class ChatNetwork:
    """It starts nothing until a command needs it. Its methods block, so call them off the event loop."""

    def __init__(self) -> None:
        self._shared: Loopback | None = None
        self._is_started = False
        self._starting: threading.Thread | None = None
        self._forwards: dict[int, Listener] = {}  # by the port inside
        self._lock = threading.Lock()

    def start_ahead(self) -> None:
        """Returns at once. Making the namespace is mostly waiting for other programs."""

        def start() -> None:
            with suppress(Exception):  # `connect` tries again, and reports it
                self._start()

        if HAS_NAMESPACES and not self._is_started:
            (thread := threading.Thread(target=start, name="network start", daemon=True)).start()
            self._starting = thread

    def connect(
        self, launch: Launch, view: View, gate: HostGate | None, users: Mapping[str, str], ending: ExitStack
    ) -> tuple[Launch, list[str]]:
        """Put a command that is about to be confined on this network. Also gives the secrets that it was lent.

        `users` is the user's own environment. Close `ending` once the command has ended.
        """
        self._start()
        with self._lock:
            shared, forwarded = self._shared, {it.port for it in self._forwards.values()}
        if shared:
            view.entrance = shared.namespace.entrance
        if not gate:
            return launch, []
        for_git = _proxies_for_git(launch.folder)
        onward = proxy_in_settings(users) or "".join(for_git[-1:])
        users = {"ALL_PROXY": onward, **users}
        proxy = HttpProxy(gate, users, shared.connect_to_server if shared else lambda _: None)
        ports = gate.local_ports()
        # An index on this machine is listened for ahead, so that a connection to it can ask.
        if HAS_NAMESPACES and (indexes := Installers(launch.folder, users).local_ports() - ports):
            ports |= indexes & users_ports()
        if shared:
            port = shared.add(proxy, ports - forwarded)
            ending.callback(shared.remove, proxy)
        elif HAS_NAMESPACES:
            port, launch = _PORT_WHEN_ALONE, _alone(launch, view, proxy, ports, ending)
        else:
            listener = Listener(socket.create_server(("127.0.0.1", 0)), proxy.serve)
            ending.callback(listener.close)
            port, view.open_ports = listener.port, (listener.port, *sorted(ports))
        environment = _through(port, launch.environment, _PROXY_VARIABLES + _OVER_SETTINGS * bool(onward))
        if for_git:  # this setting outranks the proxy variables
            environment |= _git_setting("http.proxy", environment["http_proxy"], environment)
        secrets = sign_ins.lend(hosts, users, environment, view) if (hosts := gate.signed_in()) else []
        return replace(launch, environment=environment), secrets

    def ports(self) -> dict[int, int]:
        """The ports that the chat's commands listen on, each with the inode of its socket."""
        return shared.servers() if (shared := self._shared) else {}

    def forward(self, port: int, new_check: Callable[[], MaySend]) -> int:
        """A port on the user's 127.0.0.1 that leads to this one of the chat's. It is the same number, if free."""
        with self._lock:
            if not (shared := self._shared):
                raise ConnectionRefusedError("The chat's commands share no loopback")

            def serve(client: socket.socket, closing: Closing) -> None:
                may_send = new_check()
                if server := shared.connect_to_server(port):
                    join(closing(server), client, may_send)

            if port not in self._forwards:
                try:
                    listening = socket.create_server(("127.0.0.1", port))
                except OSError:
                    listening = socket.create_server(("127.0.0.1", 0))
                self._forwards[port] = Listener(listening, serve)
            return self._forwards[port].port

    def stop_forwarding(self, port: int) -> None:
        with self._lock:
            if listener := self._forwards.pop(port, None):
                listener.close()

    def close(self) -> None:
        if self._starting:
            self._starting.join()
        with self._lock:
            while self._forwards:
                self._forwards.popitem()[1].close()
            if self._shared:
                self._shared.close()
            self._shared, self._is_started = None, False

    def _start(self) -> None:
        with self._lock:
            if HAS_NAMESPACES and not self._is_started:
                namespace, self._is_started = Namespace.shared(), True
                self._shared = Loopback(namespace) if namespace else None


def _alone(launch: Launch, view: View, proxy: HttpProxy, ports: Collection[int], ending: ExitStack) -> Launch:
    """Where commands cannot share a namespace, each passes out sockets of its own before it begins."""
    ours, theirs = socket.socketpair()
    opened: list[Loopback] = []

    def serve() -> None:
        with suppress(OSError), ours:
            opened.append(Loopback(Namespace(ours)))
            opened[0].add(proxy, ports, _PORT_WHEN_ALONE)

    def end() -> None:
        with theirs:
            hang_up(theirs)
        serving.join()
        for loopback in opened:
            loopback.close()

    serving = in_thread(serve)
    ending.callback(end)
    view.show(maker_files())
    script = f'{shlex.join(maker_command(min(len(ports) + 2, MOST_SOCKETS)))}; exec "$@" </dev/null'
    return replace(
        launch, arguments=["/bin/sh", "-c", script, "sh", *launch.arguments], input=theirs.fileno()
    )


def _proxies_for_git(folder: Path) -> list[str]:
    """The values of `http.proxy`. The last one counts."""
    return values_of("http.proxy", repository_settings((repository_top(folder) or folder) / ".git"))


def _git_setting(key: str, value: str, environment: Mapping[str, str]) -> dict[str, str]:
    """The variables that add a setting to those that the environment already gives git."""
    count = int(given) if (given := environment.get("GIT_CONFIG_COUNT", "")).isdecimal() else 0
    return {
        f"GIT_CONFIG_KEY_{count}": key,
        f"GIT_CONFIG_VALUE_{count}": value,
        "GIT_CONFIG_COUNT": str(count + 1),
    }


def _through(port: int, environment: Mapping[str, str], names: Collection[str]) -> dict[str, str]:
    """Programs differ on the case of these names."""
    ours = dict.fromkeys(names, f"http://127.0.0.1:{port}") | {"no_proxy": _DIRECT}
    kept = {name: value for name, value in environment.items() if name.lower() not in ours}
    return kept | ours | {name.upper(): value for name, value in ours.items()} | {"NODE_USE_ENV_PROXY": "1"}
