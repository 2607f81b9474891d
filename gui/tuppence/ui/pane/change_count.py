"""Counts the chat's changed files, so that the tab can say how many before its page exists."""

from PySide6.QtCore import QObject, Signal

from tuppence.app.changes.undo import UndoService
from tuppence.ui.kit.tasks import Latest, Timer
from tuppence.ui.live.bridge import Bridge


class ChangeCount(QObject):
    counted = Signal(int)

    def __init__(self, undo: UndoService, bridge: Bridge, parent: QObject) -> None:
        super().__init__(parent)
        self._undo, self._bridge = undo, bridge
        self._counting = Latest(self, lambda _: self.counted.emit(0))  # the page says what is wrong
        self._timer = Timer(self, 250, self._refresh)
        self._timer.start()
        bridge.switched.connect(self._switch)
        undo.listeners.listen(self._schedule)

    def _switch(self) -> None:
        self._counting.cancel()
        self.counted.emit(0)
        self._refresh()

    def _schedule(self, chat: str) -> None:
        if chat in ("", self._bridge.current.chat.info.id):
            self._timer.schedule()

    def _refresh(self) -> None:
        if self._counting.is_running:
            self._timer.start()
        elif self._bridge.current.chat.messages:
            self._counting.start(self._count())

    async def _count(self) -> None:
        runs = await self._undo.runs(self._bridge.current.chat.info.id)
        self.counted.emit(len(await self._undo.changed_files(runs)))
