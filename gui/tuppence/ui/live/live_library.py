"""The current project's agents, commands, skills and MCP servers, kept in step with the disk."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QFileSystemWatcher, QObject, Signal

from tuppence.app.services.services import Services
from tuppence.startup import import_in_thread
from tuppence.ui.kit.tasks import Timer, on_destroyed, spawn
from tuppence.ui.live.bridge import Bridge

if TYPE_CHECKING:
    from tuppence.app.mcp.service import ServerEntry
    from tuppence.definitions.kinds import Library

_MOST_WATCHED = 2000  # the system allows only so many; the rest show when the window is next activated


class LiveLibrary(QObject):
    changed = Signal()
    current: "Library"  # once `loaded` is set

    def __init__(self, services: Services, bridge: Bridge, parent: QObject) -> None:
        super().__init__(parent)
        self._services, self._bridge = services, bridge
        self.servers: list[ServerEntry] = []  # those that may start
        self._follows_servers = False
        self.loaded, self._loading = asyncio.Event(), asyncio.Lock()
        self._project = bridge.current.chat.project
        self._watcher = QFileSystemWatcher(self)
        # An editor saves in several steps.
        self._pause = Timer(self, 100, lambda: spawn(self, self.load()))
        self._watcher.directoryChanged.connect(self._pause.start)
        self._watcher.fileChanged.connect(self._pause.start)
        bridge.switched.connect(self._switched)

    async def load(self) -> None:
        async with self._loading:  # or an older reading could arrive last
            await self._load()

    async def _load(self) -> None:
        self._project = project = self._bridge.current.chat.project
        library, servers = await self._services.library.load(project), await self._servers_of(project)
        if project != self._project:
            return
        self.servers = servers
        if servers:
            from tuppence.app.mcp.prompts import with_prompts

            library = with_prompts(library, servers)
        watching = {*self._watcher.files(), *self._watcher.directories()}
        wanted = set(map(str, library.watched[:_MOST_WATCHED]))
        if stale := watching - wanted:
            self._watcher.removePaths(list(stale))
        if fresh := wanted - watching:
            self._watcher.addPaths(list(fresh))
        if not self.loaded.is_set() or library != self.current:
            self.current = library
            self.loaded.set()
            self.changed.emit()

    async def _servers_of(self, project: Path | None) -> list["ServerEntry"]:
        await import_in_thread("tuppence.app.mcp.service")
        if not self._follows_servers:
            self._follows_servers = True
            on_destroyed(self, self._services.mcp.listeners.listen(self._pause.schedule))
        return await self._services.mcp.usable(project)

    def _switched(self) -> None:
        if self._bridge.current.chat.project != self._project:
            spawn(self, self.load())
