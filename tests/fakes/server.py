"""A model server on loopback that follows a script and keeps what it was sent."""

import json
import re
import socket
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.fakes.wire import PATHS, Answer, Raw
from tests.waiting import PATIENCE


@dataclass
class Request:
    path: str
    headers: dict
    content: bytes
    received: float
    client_port: int
    answered: float = 0

    @cached_property
    def body(self):
        return json.loads(self.content) if self.content else None

    @property
    def texts(self):
        """Each message's text, without the facts that go with a chat's first."""
        return [re.sub(r"\n\n\(At the start: .*", "", it["content"] or "") for it in self.body["messages"]]


class FakeServer(ThreadingHTTPServer):
    """Like a real provider, it refuses a history in which calls and results do not pair up."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answers = deque()
        self.requests = []  # those for an answer
        self.lookups = []  # all others
        self.key = None  # when set, the only one accepted
        self.pages = {"/v1/models": {"data": [{"id": "m"}, {"id": "other"}]}}
        self.closing = threading.Event()
        self._connections = {}  # the open ones, each with an event for its end

    def script(self, *answers):
        """Each is an `Answer`, a `Raw`, plain text, or a function from the request to one of these."""
        self.answers.extend(answers)

    def drain(self):
        """Wait until all that clients sent is handled. They must have hung up."""
        # Connections are accepted in order, so the answer to this one comes after every earlier accept.
        with socket.create_connection(self.server_address) as last:
            last.shutdown(socket.SHUT_WR)
            last.recv(1)
        for ended in list(self._connections.values()):
            assert ended.wait(PATIENCE)

    def process_request(self, request, client_address):
        self._connections[request] = threading.Event()
        super().process_request(request, client_address)

    def shutdown_request(self, request):
        super().shutdown_request(request)
        if ended := self._connections.pop(request, None):
            ended.set()

    def __enter__(self):
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        self._accepting.start()
        return self

    def _accept(self):
        """Unlike `serve_forever`, this does not poll."""
        while not self.closing.is_set():
            self.handle_request()

    def __exit__(self, *_):
        self.closing.set()
        socket.create_connection(self.server_address).close()  # wakes the thread
        self._accepting.join()
        self.server_close()

    def handle_error(self, request, client_address):
        with suppress(OSError):  # a client may hang up at any time
            raise


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        if len(content) < int(self.headers.get("content-length", 0)):
            raise ConnectionError("the client hung up")
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, content, time.perf_counter(), self.client_address[1])
        wire = next((wire for path, wire in PATHS.items() if path in self.path), None)
        (self.server.requests if wire else self.server.lookups).append(request)
        answer = self._refusal(request, wire) or self._next(request, wire)
        if isinstance(answer, Raw):
            self._send_raw(answer)
        elif request.body.get("stream") or "stream" in self.path:
            self._stream(answer, wire)
        else:
            self._send_raw(Raw(wire.whole(answer)))
        request.answered = time.perf_counter()

    do_GET = do_POST

    def _refusal(self, request, wire):
        if self.server.key and not any(it.endswith(self.server.key) for it in request.headers.values()):
            sent = request.headers.get("authorization", "").removeprefix("Bearer ")
            return Raw({"error": {"message": f"Incorrect API key provided: {sent}"}}, 401)
        waiting = []
        for kind, value in [*wire.pairing(request.body), ("turn", [])] if wire else ():
            if kind == "result" and value in waiting:
                waiting.remove(value)
            elif kind == "result" or waiting:
                return Raw(
                    {"error": {"message": f"calls and results do not pair up: {value} {waiting}"}}, 400
                )
            else:
                waiting = value
        return None

    def _next(self, request, wire):
        if wire:
            answer = self.server.answers.popleft() if self.server.answers else Raw("the script is over", 400)
        else:
            answer = self.server.pages.get(self.path, Raw({"error": "not found"}, 404))
        answer = answer(request) if callable(answer) else answer
        return (
            Answer(answer) if isinstance(answer, str) else Raw(answer) if isinstance(answer, dict) else answer
        )

    def _send_raw(self, raw):
        body = json.dumps(raw.body) if isinstance(raw.body, dict) else raw.body
        self._begin(raw.status, raw.content_type, raw.headers)
        for piece in [body] if isinstance(body, str | bytes) else body:
            self._chunk(piece.encode() if isinstance(piece, str) else piece)
        self.wfile.write(b"0\r\n\r\n")

    def _stream(self, answer, wire):
        self._begin(200, wire.content_type, {})
        started = time.perf_counter()
        for index, event in enumerate(wire.events(answer)):
            if index == answer.cut_after:
                self.close_connection = True
                return
            while index == answer.hold_after and not (
                answer.release.wait(0.02) or self.server.closing.is_set()
            ):
                self._chunk(wire.keep_alive)
            if answer.interval:
                time.sleep(max(0, started + index * answer.interval - time.perf_counter()))
            self._chunk(event)
        self.wfile.write(b"0\r\n\r\n")

    def _begin(self, status, content_type, headers):
        self.send_response(status)
        for name, value in {"content-type": content_type, "transfer-encoding": "chunked", **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def _chunk(self, data):
        if data:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
