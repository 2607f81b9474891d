"""All that a chat has changed, as one diff."""

import asyncio
from collections.abc import Iterator
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize
from PySide6.QtGui import QColor, QFont, QTextBlockFormat, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QFrame, QTextEdit, QWidget

from tuppence.app.chat import Chat
from tuppence.app.undo import UndoService
from tuppence.core.text import counted
from tuppence.ui.changes.dialog import MOST_ROWS, ListDialog, with_rest
from tuppence.ui.row_list import Row, RowList
from tuppence.ui.tasks import spawn
from tuppence.ui.theme import code_font, colors
from tuppence.ui.widgets import STRETCH, Remark, button, column, row

if TYPE_CHECKING:
    from tuppence.workspace.undo.history import ChangedFile
    from tuppence.workspace.undo.review import Review

_MOST_LINES = 3_000  # at a time; choosing a later file goes on from there
_LONGEST_LINE = 1_000
_LINES_A_FRAME = 50
_TITLE, _GAP = "title", "gap"


class ReviewDialog(ListDialog):
    def __init__(self, undo: UndoService, chat: Chat, parent: QWidget) -> None:
        super().__init__("Changed files", RowList("Changed files"), parent)
        self._undo = undo
        self._files: list[ChangedFile] = []
        self._text = QTextEdit(
            readOnly=True, undoRedoEnabled=False, lineWrapMode=QTextEdit.LineWrapMode.NoWrap
        )
        self._text.setAccessibleName("Combined diff")
        self._text.setFrameShape(QFrame.Shape.NoFrame)
        self._remark = Remark()
        self.lay_out(
            column(self._text, self._remark), row(STRETCH, button("Close", self.accept)), QSize(1080, 680)
        )
        self.choices.chosen.connect(self._choose)
        self._work = spawn(self, self._load(chat), self._remark.complain)

    async def _load(self, chat: Chat) -> None:
        self._files = await self._undo.changed_files(await self._undo.runs(chat.info.id))
        rows = [Row(str(at), file.name, tip=file.name) for at, file in enumerate(self._files[:MOST_ROWS])]
        self.choices.show_rows(with_rest(rows, len(self._files)), "0")
        await self._show_from(0)

    def _choose(self, key: str) -> None:
        self._work.cancel()
        self._work = spawn(self, self._show_from(int(key)), self._remark.complain)

    async def _show_from(self, first: int) -> None:
        reviews = await self._undo.reviews(self._files[first:], _MOST_LINES)
        more = len(self._files) - first - len(reviews)
        self._remark.say(f"{counted(more, 'more file')} below. Choose one in the list." if more else "")
        self._text.clear()
        cursor, looks = QTextCursor(self._text.document()), _looks()
        for number, (look, text) in enumerate(line for review in reviews for line in _lines(review)):
            block, characters = looks[look]
            if number:
                cursor.insertBlock(block)
            else:
                cursor.setBlockFormat(block)
            cursor.insertText(_visible(text), characters)
            if not number:  # or the view would follow the text as it grows
                self._text.moveCursor(QTextCursor.MoveOperation.Start)
            elif number % _LINES_A_FRAME == 0:
                await asyncio.sleep(0.001)


def _lines(review: "Review") -> Iterator[tuple[str, str]]:
    diff = review.diff
    counts = f"+{diff.added:,} −{diff.removed:,}" if diff.hunks else ""
    yield _TITLE, "   ".join(filter(None, (diff.path, counts, review.remark)))
    room = _MOST_LINES
    for index, hunk in enumerate(diff.hunks):
        if index:
            yield _GAP, "      ⋯"
        old, new = hunk.old_start, hunk.new_start
        for line in hunk.lines:
            if (room := room - 1) < 0:
                yield _GAP, f"      Only the first {_MOST_LINES:,} lines of this file's changes are shown."
                return
            mark = line[0]
            yield mark, f"{old if mark == '-' else new:>5} {mark} {line[1:].expandtabs(4)}"
            old, new = old + (mark != "+"), new + (mark != "-")
    yield " ", ""


def _visible(line: str) -> str:
    """Control characters could make one line pass for two, or reorder it."""
    shown = line[:_LONGEST_LINE] + "…" * (len(line) > _LONGEST_LINE)
    return shown if shown.isprintable() else "".join(it if it.isprintable() else "\ufffd" for it in shown)


def _looks() -> dict[str, tuple[QTextBlockFormat, QTextCharFormat]]:
    theme, looks = colors(), {}
    fills = {_TITLE: theme.selected, "+": theme.added, "-": theme.removed, " ": "", _GAP: ""}
    for look, fill in fills.items():
        block, characters = QTextBlockFormat(), QTextCharFormat()
        if fill:
            block.setBackground(QColor(fill))
        characters.setFont(code_font())
        characters.setFontWeight(QFont.Weight.Bold if look == _TITLE else QFont.Weight.Normal)
        characters.setForeground(QColor(theme.muted if look == _GAP else theme.text))
        looks[look] = block, characters
    return looks
