"""The current project's agents, commands and skills, kept in step with the disk."""

import asyncio
from typing import TYPE_CHECKING

from PySide6.QtCore import QFileSystemWatcher, QObject, Signal

from tuppence.app.services.library import LibraryService
from tuppence.ui.kit.tasks import Timer, spawn
from tuppence.ui.live.bridge import Bridge

if TYPE_CHECKING:
    from tuppence.definitions.kinds import Library

_MOST_WATCHED = 2000  # the system allows only so many; the rest show when the window is next activated


class LiveLibrary(QObject):
    changed = Signal()
    current: "Library"  # once `loaded` is set

    def __init__(self, library: LibraryService, bridge: Bridge, parent: QObject) -> None:
        super().__init__(parent)
        self._library, self._bridge = library, bridge
        self.loaded = asyncio.Event()
        self._project = bridge.current.chat.project
        self._watcher = QFileSystemWatcher(self)
        # An editor saves in several steps.
        self._pause = Timer(self, 100, lambda: spawn(self, self.load()))
        self._watcher.directoryChanged.connect(self._pause.start)
        self._watcher.fileChanged.connect(self._pause.start)
        bridge.switched.connect(self._switched)

    async def load(self) -> None:
        self._project = project = self._bridge.current.chat.project
        library = await self._library.load(project)
        if project != self._project:
            return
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

    def _switched(self) -> None:
        if self._bridge.current.chat.project != self._project:
            spawn(self, self.load())
