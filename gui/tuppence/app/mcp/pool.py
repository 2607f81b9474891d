"""The MCP servers that this process has made, running or not."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from tuppence.tools.mcp.server import Server


class ServerKey(NamedTuple):
    project: Path | None
    name: str
    setup: str  # a digest of its settings and trust
    copy: Path | None  # the chat's own copy, if it works in one


class ServerPool:
    def __init__(self) -> None:
        self.servers: dict[ServerKey, Server] = {}
        self._ending: set[asyncio.Future[Any]] = set()

    def stop(self, server: "Server", for_good: bool = False) -> None:
        if ending := server.stop(for_good):
            self._ending.add(ending)
            ending.add_done_callback(self._ending.discard)

    def retire(self, which: Callable[[ServerKey], bool]) -> None:
        for key in list(filter(which, self.servers)):
            self.stop(self.servers.pop(key), for_good=True)

    async def ended(self) -> None:
        await asyncio.shield(asyncio.gather(*self._ending))
