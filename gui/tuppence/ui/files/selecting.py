"""Selecting and copying in the viewer, by mouse and by keyboard."""

import re

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent, QGuiApplication, QKeyEvent, QKeySequence, QMouseEvent

from tuppence.ui.files.text_view import TextView
from tuppence.ui.kit.pickers import Menu
from tuppence.ui.kit.tasks import Timer

_Key = QKeySequence.StandardKey


class SelectableText(TextView):
    def __init__(self) -> None:
        super().__init__()
        self._pointer = QPoint()
        self._dragging = Timer(self, 40, self._drag, repeats=True)  # scrolls while the pointer rests outside

    def copy(self) -> None:
        if self.anchor != self.caret:
            QGuiApplication.clipboard().setText(self.text.between(*sorted((self.anchor, self.caret))))

    def selectAll(self) -> None:
        self.anchor, self.caret = self.text.length, 0
        self.viewport().update()

    def _move(self, offset: int, event: QKeyEvent | QMouseEvent) -> None:
        extends = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        self.select(self.anchor if extends else offset, offset)

    def _drag(self) -> None:
        self.select(self.anchor, self.offset_at(self._pointer))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._move(self.offset_at(event.position().toPoint()), event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            self._pointer = event.position().toPoint()
            self._drag()
            self._dragging.schedule()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._dragging.stop()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        offset = self.offset_at(event.position().toPoint())
        row = self.text.row(self.text.row_at(offset))
        for word in re.finditer(r"\w+", row.text):
            if word.start() <= offset - row.start <= word.end():
                self.select(row.start + word.start(), row.start + word.end())

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = Menu(self)
        menu.add("Copy", self.copy).setEnabled(self.anchor != self.caret)
        menu.add("Select all", self.selectAll)
        menu.popup(event.globalPos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(_Key.Copy):
            self.copy()
        elif event.matches(_Key.SelectAll):
            self.selectAll()
        elif (offset := self._destination(event)) is not None:
            self._move(max(0, min(offset, self.text.length)), event)
        else:
            event.ignore()

    def _destination(self, event: QKeyEvent) -> int | None:
        number = self.text.row_at(self.caret)
        row = self.text.row(number)

        def down(rows: int) -> int:
            other = self.text.row(max(0, min(number + rows, self.text.row_count - 1)))
            return min(other.start + self.caret - row.start, other.end)

        words = [row.start + it.start() for it in re.finditer(r"\w+", row.text)]
        next_word = min((it for it in (*words, row.end) if it > self.caret), default=self.caret + 1)
        previous_word = max((it for it in (*words, row.start) if it < self.caret), default=self.caret - 1)
        places = {
            "NextChar": self.caret + 1,
            "PreviousChar": self.caret - 1,
            "NextWord": next_word,
            "PreviousWord": previous_word,
            "NextLine": down(1),
            "PreviousLine": down(-1),
            "NextPage": down(self.rows_in_sight),
            "PreviousPage": down(-self.rows_in_sight),
            "StartOfLine": row.start,
            "EndOfLine": row.end,
            "StartOfDocument": 0,
            "EndOfDocument": self.text.length,
        }
        for name, offset in places.items():
            if any(event.matches(getattr(_Key, verb + name)) for verb in ("MoveTo", "Select")):
                return offset
        return None
