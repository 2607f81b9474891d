"""What a chat's commands have left running."""

from collections.abc import Callable, Coroutine
from contextlib import ExitStack
from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from tuppence.app.chats.chat import Chat
from tuppence.core.text import shortened, well_formed
from tuppence.ui.kit.layouts import STRETCH, clear, column, frame, row
from tuppence.ui.kit.tasks import spawn
from tuppence.ui.kit.widgets import ElidedLabel, Remark, button, label, named, tooltip

_LONGEST_NAME = 80


class JobsSection(QWidget):
    """Hidden while the chat has no jobs."""

    def __init__(self) -> None:
        super().__init__()
        self._chat: Chat | None = None
        self._rows, self._stopped = column(spacing=6), Remark()
        self._listening = listening = ExitStack()
        self.destroyed.connect(lambda: listening.close())
        self.setLayout(column(label("BACKGROUND JOBS", "heading"), self._rows, self._stopped, spacing=6))
        self.hide()

    def show_chat(self, chat: Chat) -> None:
        if chat is not self._chat:
            self._chat = chat
            self._listening.close()
            self._listening.callback(chat.shell.listen(partial(self._show_jobs, chat)))
            self._show_jobs(chat)

    def _show_jobs(self, chat: Chat) -> None:
        shell = chat.shell
        clear(self._rows)
        for job in shell.jobs:
            self._rows.addWidget(self._row(well_formed(job.command), job.sandboxed, job.stop))
        self._stopped.say(shell.last_stop)
        self.setVisible(bool(shell.jobs or shell.last_stop))

    def _row(self, command: str, is_sandboxed: bool, end: Callable[[], Coroutine[Any, Any, None]]) -> QWidget:
        name = ElidedLabel(shortened(command, _LONGEST_NAME))
        name.setToolTip(tooltip(command))
        stop = named(button("Stop", lambda: spawn(self, end())), f"Stop {name.text()}")
        where = label("sandboxed" if is_sandboxed else "no sandbox", tone="muted")
        return frame(row(column(name, where, spacing=0), STRETCH, stop))
