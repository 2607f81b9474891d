"""Follows the current chat's jobs, and opens or stops them."""

from contextlib import ExitStack

from msgspec import Struct
from PySide6.QtCore import QObject, QUrl, Signal
from PySide6.QtGui import QDesktopServices

from tuppence.core.errors import ToolError, TuppenceError
from tuppence.core.text import well_formed
from tuppence.ui.kit.tasks import on_destroyed, spawn
from tuppence.ui.live.bridge import Bridge


class ShownJob(Struct, frozen=True):
    number: int
    command: str
    sandboxed: bool
    ports: tuple[int, ...]


class LiveJobs(QObject):
    changed = Signal()
    failed = Signal(TuppenceError)

    def __init__(self, bridge: Bridge, parent: QObject) -> None:
        super().__init__(parent)
        self._bridge = bridge
        self._listening = ExitStack()
        on_destroyed(self, self._listening.close)
        bridge.switched.connect(self._follow_chat)
        self._follow_chat()

    @property
    def running(self) -> list[ShownJob]:
        jobs = self._bridge.current.chat.shell.jobs
        return [ShownJob(it.number, well_formed(it.command), it.sandboxed, tuple(it.ports)) for it in jobs]

    def open(self, number: int, port: int) -> None:
        shell = self._bridge.current.chat.shell

        async def open_it() -> None:
            url = await shell.address(shell.job(number), port)
            if not QDesktopServices.openUrl(QUrl(url)):
                raise ToolError(f"No browser could be started. Open {url} yourself.")

        spawn(self, open_it(), self.failed.emit)

    def stop(self, number: int) -> None:
        spawn(self, self._bridge.current.chat.shell.job(number).stop())

    def _follow_chat(self) -> None:
        self._listening.close()
        self._listening.callback(self._bridge.current.chat.shell.listen(self.changed.emit))
        self.changed.emit()
