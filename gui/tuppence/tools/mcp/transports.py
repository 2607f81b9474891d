"""The package's two transports, with what is needed to say why a server failed."""

import os
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlsplit

import anyio
import httpx2
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import JSONRPCRequest

from tuppence.core.secrets import masked
from tuppence.tools.mcp.launch import ServerLaunch
from tuppence.tools.mcp.limits import LARGEST_MESSAGE, Ration, bound_body, bounded_encoding

_KEPT_BYTES = 32_768
_MOST_REQUESTS = 1_000
_SHOWN_LINES, _SHOWN_CHARACTERS = 12, 1_500
# The package gives the shell a process group of its own. That group ends with the server or with Tuppence,
# even if Tuppence is killed. On Windows the package's job object does the same.
_SUPERVISOR = """
(while kill -0 $PPID && kill -0 $$; do sleep 1; done
 trap '' TERM; kill -TERM -$$; sleep 1; kill -KILL -$$) >/dev/null 2>&1 &
"$@"
echo "Exit status $?" >&2
"""


@asynccontextmanager
async def _watched(
    messages: Any, on_flood: Callable[[str], object], on_last: Callable[[], object] = lambda: None
) -> AsyncIterator[Any]:
    """Limit a server's own requests: the client keeps a task for each until the server reads the answer."""
    relay, relayed = anyio.create_memory_object_stream[Any]()
    requests = Ration(_MOST_REQUESTS)

    async def pass_on() -> None:
        with relay:
            async for message in messages:
                if isinstance(getattr(message, "message", None), JSONRPCRequest) and not requests.take():
                    on_flood(
                        f"It sent more than {_MOST_REQUESTS:,} requests of its own at once. Tell its makers."
                    )
                    break
                await relay.send(message)
        on_last()

    with relayed:
        async with anyio.create_task_group() as group:
            group.start_soon(pass_on)
            yield relayed
            group.cancel_scope.cancel()


class Pipes:
    refusal, is_forgotten = "", False  # only HTTP has these

    def __init__(self, launch: ServerLaunch, on_end: Callable[[str], object]) -> None:
        self._launch, self._on_end = launch, on_end
        self._stderr = b""
        self._drained = threading.Event()

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        launch = self._launch
        supervisor = ["/bin/sh", "-c", _SUPERVISOR, "sh"] if os.name == "posix" else []
        program, *arguments = supervisor + launch.command
        parameters = StdioServerParameters(
            command=program,
            args=arguments,
            env=launch.variables,
            cwd=launch.folder,
            encoding=bounded_encoding(),
        )
        reading, writing = os.pipe()
        threading.Thread(target=self._drain, args=(reading,), name="mcp stderr", daemon=True).start()
        with open(writing, "w") as stderr:
            async with (
                stdio_client(parameters, stderr) as (read, write),
                # The client does not report a server that ends between calls, so watch its stream.
                _watched(read, self._on_end, lambda: self._on_end("It stopped.")) as watched,
            ):
                stderr.close()
                yield watched, write

    def last_words(self) -> str:
        self._drained.wait(0.2)
        text = masked(self._stderr.decode(errors="replace"), self._launch.secrets)
        return "\n".join(text.strip().splitlines()[-_SHOWN_LINES:])[-_SHOWN_CHARACTERS:]

    def _drain(self, descriptor: int) -> None:
        with open(descriptor, "rb", buffering=0) as pipe:
            while chunk := pipe.read(_KEPT_BYTES):
                self._stderr = (self._stderr + chunk)[-_KEPT_BYTES:]
        self._drained.set()


class Http:
    def __init__(self, launch: ServerLaunch, on_end: Callable[[str], object]) -> None:
        self._launch, self._on_end = launch, on_end
        self.refusal = ""  # of the latest message; the client's own error leaves the status out
        self.is_forgotten = False

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Any]:
        url = self._launch.url
        is_on_this_machine = urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")
        client = httpx2.AsyncClient(
            headers=self._launch.variables,
            timeout=httpx2.Timeout(15, read=None),
            trust_env=not is_on_this_machine,  # a proxy cannot reach this machine's servers
            event_hooks={"response": [self._note]},
        )
        transport = streamable_http_client(
            url, http_client=client, max_sse_event_size=LARGEST_MESSAGE, keep_open_on_network_error=True
        )
        async with client, transport as (read, write), _watched(read, self._on_end) as watched:
            yield watched, write

    def last_words(self) -> str:
        return ""

    async def _note(self, response: httpx2.Response) -> None:
        bound_body(response, self._on_end)
        if response.request.method == "POST":
            advice = {
                401: " Give it a token in a header, such as Authorization: Bearer TOKEN.",
                403: " Check its token.",
                404: " Check the address, which often ends in /mcp.",
                405: " Check the address, which often ends in /mcp.",
            }.get(response.status_code, "")
            refusal = f"It answered {response.status_code} {response.reason_phrase}.{advice}"
            self.refusal = refusal if response.is_error else ""
            # The protocol says 404 for a session that is gone, but many servers answer 400.
            has_session = "mcp-session-id" in response.request.headers
            self.is_forgotten = has_session and response.status_code in (400, 404)
