"""One MCP connection, from start to exit. The client has its own thread, so that it never stalls the window."""

import asyncio
import logging
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import anyio
import httpx2
import msgspec
from mcp import Client, types
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared import exceptions

from tuppence.core.errors import ToolError
from tuppence.core.secrets import masked
from tuppence.core.text import shortened
from tuppence.tools.mcp.launch import ServerLaunch
from tuppence.tools.mcp.limits import TOO_LARGE, MessageTooLargeError, Ration
from tuppence.tools.mcp.mending import mend_tool_lists
from tuppence.tools.mcp.remote import ConnectionLostError, RemoteCall, RemoteTool
from tuppence.tools.mcp.results import output_of
from tuppence.tools.mcp.schemas import portable
from tuppence.tools.mcp.transports import Http, Pipes
from tuppence.tools.tool import Progress, ToolOutput

START_SECONDS = 120.0  # npx and uvx download a server on its first start
_MOST_TOOLS = _MOST_PAGES = 1_000
_LARGEST_LIST = 16 * 2**20
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30.0  # before listening again
_MOST_REPORTS = 100
_LONGEST_DESCRIPTION = 4_000
_LONGEST_CAUSE = 600
_EVENT_TOO_LARGE = re.compile(r"event exceeded the \d+ byte limit")  # the package has no type for it

# Silence these loggers: they quote a server's unmasked text, which would otherwise reach the terminal.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Connection:
    """Made and used on the application's loop, where its callbacks are called too."""

    def __init__(self, launch: ServerLaunch, on_tools: Callable[[tuple[RemoteTool, ...]], object]) -> None:
        self._secrets, self._on_tools = launch.secrets, on_tools
        self._home, self._loop = asyncio.get_running_loop(), asyncio.new_event_loop()
        self._over, self._tools_changed = asyncio.Event(), asyncio.Event()
        self._cause = ""
        self._transport = (Http if launch.url else Pipes)(launch, self._end)
        ended: Future[tuple[str, str]] = Future()
        ended.set_running_or_notify_cancel()
        self.ended = asyncio.wrap_future(ended)  # gives the cause, and the end of stderr
        threading.Thread(target=self._run, args=(ended,), name="mcp", daemon=True).start()

    async def call(self, call: RemoteCall, progress: Progress) -> ToolOutput:
        work = self._call(call, progress)
        try:
            result = asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop))
        except RuntimeError:  # its loop has just closed
            work.close()
            raise ConnectionLostError(may_have_run=False) from None
        try:
            either: list[asyncio.Future[Any]] = [result, self.ended]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if not result.done() or result.cancelled():
                raise ConnectionLostError(may_have_run=True)
            return result.result()
        finally:
            result.cancel()  # this also notifies the server

    def close(self) -> None:
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._end, "It was stopped.")

    def _run(self, ended: Future[tuple[str, str]]) -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._live())
        except* MessageTooLargeError:  # it is raised only after the connection has ended
            self._cause = TOO_LARGE
        except* Exception as error:
            self._cause = self._cause or self._explained(error)
        finally:
            ended.set_result((self._cause, self._transport.last_words()))

    async def _live(self) -> None:
        async with anyio.create_task_group() as group:
            group.start_soon(self._serve)
            await self._over.wait()
            group.cancel_scope.cancel()

    async def _serve(self) -> None:
        client = Client(
            self._transport.open(),
            client_info=types.Implementation(name="Tuppence", version="1"),
            message_handler=self._on_message,
            validate_tool_results=False,  # the model reads a result, whatever its shape
            cache=None,
            middleware=[mend_tool_lists],
        )
        too_slow = f"It did not answer within {START_SECONDS:g} seconds. Check that it is an MCP server."
        deadline = self._loop.call_later(START_SECONDS, self._end, too_slow)
        async with client as self._client, anyio.create_task_group() as group:
            group.start_soon(self._listen)
            while True:
                self._tell(self._on_tools, await self._list())
                deadline.cancel()
                await self._tools_changed.wait()
                await asyncio.sleep(0.1)  # servers announce each tool that they add
                self._tools_changed.clear()

    async def _listen(self) -> None:
        """Subscribe to tool changes, as newer servers require. Older ones send them to `_on_message`."""
        tools, pause = self._client.server_capabilities.tools, _FIRST_PAUSE
        while tools and tools.list_changed:
            began = self._loop.time()
            try:
                async with self._client.listen(tools_list_changed=True) as changes:
                    if not changes.honored.tools_list_changed:
                        return
                    self._tools_changed.set()  # changes from before the subscription are not reported
                    async for _ in changes:
                        self._tools_changed.set()
            except ListenNotSupportedError:
                return
            except (SubscriptionLost, exceptions.MCPError, httpx2.HTTPError, TimeoutError) as error:
                if isinstance(error, exceptions.MCPError) and error.code == types.METHOD_NOT_FOUND:
                    return
            has_lasted = self._loop.time() - began > _LONGEST_PAUSE
            pause = _FIRST_PAUSE if has_lasted else min(pause * 2, _LONGEST_PAUSE)
            await asyncio.sleep(pause)

    async def _list(self) -> tuple[RemoteTool, ...]:
        tools: dict[str, RemoteTool] = {}
        if not self._client.server_capabilities.tools:
            return ()
        cursor, size = None, 0
        for _ in range(_MOST_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            if (size := size + len(page.model_dump_json(exclude_none=True))) > _LARGEST_LIST:
                raise ToolError(
                    f"Its list of tools is larger than {_LARGEST_LIST // 2**20} MiB. Set it up to offer fewer."
                )
            tools |= {tool.name: _remote(tool) for tool in page.tools}
            if len(tools) > _MOST_TOOLS:
                raise ToolError(f"It lists more than {_MOST_TOOLS:,} tools. Set it up to offer fewer.")
            if not (cursor := page.next_cursor):
                break
        else:
            raise ToolError(f"Its list of tools goes on past {_MOST_PAGES:,} pages. Tell its makers.")
        # The list is stored and sent to the model, and may quote the server's settings.
        text = msgspec.json.encode([tools[name] for name in sorted(tools)]).decode()
        return msgspec.json.decode(masked(text, self._secrets), type=tuple[RemoteTool, ...])

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._tools_changed.set()

    async def _call(self, call: RemoteCall, tell: Progress) -> ToolOutput:
        reports = Ration(_MOST_REPORTS)

        async def report(progress: float, total: float | None, message: str | None) -> None:
            if not reports.take():
                return  # a flood would pile up on the window's loop
            text = message or (f"{progress:g} of {total:g}" if total else f"{progress:g}")
            self._tell(tell, shortened(masked(text, self._secrets), _LONGEST_CAUSE) + "\n")

        try:
            with anyio.fail_after(call.seconds):
                result = await self._client.call_tool(call.name, call.arguments, progress_callback=report)
        except TimeoutError:
            raise ToolError(
                f"The server gave no result within {call.seconds:g} seconds, so the call was cancelled. "
                "It may or may not have taken effect."
            ) from None
        except Exception as error:
            cause = self._explained(error)
            is_lost = isinstance(error, exceptions.ConnectionClosedError)
            if not (is_lost or self._transport.is_forgotten):
                raise ToolError(cause) from None
            self._end(cause)
            raise ConnectionLostError(may_have_run=is_lost) from None
        return output_of(result, call.most_bytes, self._secrets, call.masker)

    def _end(self, cause: str) -> None:
        self._cause = self._cause or cause
        self._over.set()

    def _tell(self, callback: Callable[[Any], object], news: object) -> None:
        if not self._home.is_closed():
            self._home.call_soon_threadsafe(callback, news)

    def _explained(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error.__cause__, httpx2.TransportError):
            error = error.__cause__
        if isinstance(error, exceptions.ConnectionClosedError):
            text = "It stopped."
        elif isinstance(error, exceptions.MCPError) and _EVENT_TOO_LARGE.search(error.message):
            text = TOO_LARGE
        elif isinstance(error, httpx2.LocalProtocolError | UnicodeEncodeError):  # these quote the value
            text = "A header or argument holds a character that cannot be sent. Enter it again."
        elif isinstance(error, httpx2.TransportError):
            text = f"It could not be reached ({error or type(error).__name__}). Check that it is running."
        elif isinstance(error, exceptions.MCPError):
            text = f"{self._transport.refusal} The server said: {error.message}"
        else:
            text = str(error) or type(error).__name__
        return shortened(masked(text, self._secrets), _LONGEST_CAUSE)


def _remote(tool: types.Tool) -> RemoteTool:
    description = (tool.description or tool.title or tool.name)[:_LONGEST_DESCRIPTION]
    read_only = bool(tool.annotations and tool.annotations.read_only_hint)
    return RemoteTool(tool.name, description, *portable(tool.input_schema), read_only)
