import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tuppence.core.channel import Requests
from tuppence.core.events import Asked
from tuppence.core.requests import HostChoice, HostReply
from tuppence.workspace.network import proxy
from tuppence.workspace.permissions.grants import RunAnswers
from tuppence.workspace.permissions.rules import Rules


class Pages(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.seen.append((self.requestline, self.headers))
        body = self.server.pages.get(self.path)
        is_let_in = self.server.password in (None, self.headers["authorization"])
        self.send_response(401 if not is_let_in else 404 if body is None else 200)
        self.send_header("content-length", str(len(body := (is_let_in and body) or b"")))
        self.send_header("content-type", "text/html" if self.path.endswith("/") else "application/json")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_HEAD = do_GET

    def do_POST(self):
        self.server.pages[self.path] = self.rfile.read(int(self.headers["content-length"]))
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def serve():
    servers = []

    def serve(server):
        server.daemon_threads, server.seen, server.port = True, [], server.server_address[1]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def site(serve, monkeypatch):
    """Every name leads to it, and its address passes for a public one."""
    site = serve(ThreadingHTTPServer(("127.0.0.1", 0), Pages))
    site.pages, site.password, site.looked_up = {"/a": b"apples"}, None, []
    site.host = f"index.test:{site.port}"
    site.url = f"http://{site.host}"
    monkeypatch.setattr(proxy, "look_up", lambda name: site.looked_up.append(name) or ["127.0.0.1"])
    monkeypatch.setattr(proxy, "is_private", lambda _: False)
    return site


@pytest.fixture
def database(serve):
    """It speaks first, and no HTTP."""

    class Greeting(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"ready\n")

    return serve(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Greeting))


class User:
    def __init__(self, desk):
        self.desk, self.requests, self.asked = desk, Requests(), []
        self.reply = HostReply(HostChoice.ONCE)  # None leaves the card open
        self.requests.listeners.listen(self._see)
        self.new_run()

    def new_run(self, rules=None, *, allowed=(), is_present=True):
        layers = [rules if isinstance(rules, Rules) else Rules.parse(rules or {})]
        self.desk.set_rules(
            *layers, requests=self.requests if is_present else None, answers=RunAnswers(allowed)
        )

    def cards(self):
        return [[host.name for host in request.hosts] for request in self.asked]

    def _see(self, event):
        if isinstance(event, Asked):
            self.asked.append(event.request)
            if self.reply:
                self.requests.answer(event.id, self.reply)


@pytest.fixture
def user(desk, sandbox, monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy", "corepack_npm_registry"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    monkeypatch.setenv("CARGO_HOME", str(desk.home / ".cargo"))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return User(desk)
