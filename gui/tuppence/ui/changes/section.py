"""The panel's list of the files that this chat has changed."""

import asyncio
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from tuppence.app.undo import UndoService
from tuppence.ui.bridge import Bridge
from tuppence.ui.tasks import spawn
from tuppence.ui.theme import code_font
from tuppence.ui.widgets import (
    STRETCH,
    ElidedLabel,
    Remark,
    button,
    clear,
    column,
    frame,
    label,
    row,
    tooltip,
)

if TYPE_CHECKING:
    from tuppence.workspace.undo.review import Review

_MOST_LISTED = 8
_MOST_LINES = 20_000


class ChangesSection(QWidget):
    def __init__(self, undo: UndoService, bridge: Bridge) -> None:
        super().__init__()
        self._undo, self._bridge = undo, bridge
        self._loading: asyncio.Task[None] | None = None
        self._shown: object = None
        self._files, self._remark = column(spacing=6), Remark()
        self._review = button("Review", self._open_review)
        buttons = row(self._review, button("Undo…", self._open_undo), STRETCH)
        self.setLayout(column(label("CHANGED FILES", "heading"), self._files, self._remark, buttons))
        self.hide()
        self._timer = QTimer(self, singleShot=True, interval=250)
        self._timer.timeout.connect(self._refresh)
        self._timer.start()
        bridge.switched.connect(self._switch)
        undo.listeners.append(self._schedule)

    def _switch(self) -> None:
        self.hide()
        if self._loading:
            self._loading.cancel()
        self._loading = None
        self._refresh()

    def _schedule(self, chat: str) -> None:
        if chat in ("", self._bridge.current.chat.info.id) and not self._timer.isActive():
            self._timer.start()

    def _refresh(self) -> None:
        if self._loading and not self._loading.done():
            self._timer.start()
        elif self._bridge.current.chat.messages:
            self._loading = spawn(self, self._load(), self._complain)

    async def _load(self) -> None:
        runs = await self._undo.runs(self._bridge.current.chat.info.id)
        files = await self._undo.changed_files(runs)
        reviews = await self._undo.reviews(files[:_MOST_LISTED], _MOST_LINES)
        if reviews != self._shown:
            self._shown = reviews
            clear(self._files)
            for review in reviews:
                self._files.addWidget(_line(review))
        more = len(files) - len(reviews)
        self._remark.say(f"and {more:,} more" if more else "" if files else "None")
        self._review.setEnabled(bool(files))
        self.setVisible(bool(runs))

    def _complain(self, error: Exception) -> None:
        self._shown = None
        clear(self._files)
        self._remark.complain(error)
        self.show()

    def _open_review(self) -> None:
        from tuppence.ui.changes.review_dialog import ReviewDialog

        ReviewDialog(self._undo, self._bridge.current.chat, self).open()

    def _open_undo(self) -> None:
        from tuppence.ui.changes.undo_dialog import UndoDialog

        UndoDialog(self._undo, self._bridge.current.chat, self).open()


def _line(review: "Review") -> QWidget:
    diff = review.diff
    name = ElidedLabel(diff.path)
    name.setFont(code_font())
    name.setToolTip(tooltip(diff.path))
    counts = [
        label(f"{sign}{count:,}", tone=tone)
        for sign, count, tone in (("+", diff.added, "good"), ("−", diff.removed, "bad"))
        if count
    ]
    return frame(row(name, STRETCH, *(counts or [label(review.remark, tone="muted")]), spacing=6))
