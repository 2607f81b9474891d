"""All that a chat has changed, as one diff."""

import asyncio
from collections.abc import Iterator

from PySide6.QtCore import QSize
from PySide6.QtGui import QColor, QFont, QTextBlockFormat, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QFrame, QTextEdit, QWidget

from tuppence.app.changes.undo import UndoService
from tuppence.app.chats.chat import Chat
from tuppence.core.text import counted
from tuppence.ui.kit.layouts import STRETCH, column, row
from tuppence.ui.kit.list_dialog import MOST_ROWS, ListDialog, with_rest
from tuppence.ui.kit.row_list import ListRow
from tuppence.ui.kit.tasks import Latest
from tuppence.ui.kit.theme import code_font, colors, zoomed
from tuppence.ui.kit.widgets import Remark, button
from tuppence.ui.transcript.markup.highlight import block_colourings, file_kind
from tuppence.workspace.undo.reports import Review

_MOST_LINES = 3_000  # shown at once; choosing a later file shows the next ones
_LONGEST_LINE = 1_000
_LINES_A_FRAME = 50
_TITLE = "title"


class ReviewDialog(ListDialog):
    def __init__(
        self, undo: UndoService, chat: Chat, parent: QWidget, first: str = "", span: range | None = None
    ) -> None:
        """`first` names the file to begin with. `span` keeps to the run of these messages."""
        super().__init__("Changed files", "Changed files", parent)
        self._undo = undo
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
        self._work = Latest(self, self._remark.complain)
        self._work.start(self._load(chat, first, span))

    async def _load(self, chat: Chat, first: str, span: range | None) -> None:
        runs = [it for it in await self._undo.runs(chat.info.id) if not span or it.position in span]
        self._files = await self._undo.changed_files(runs)
        rows = [_row(at, file.name) for at, file in enumerate(self._files[:MOST_ROWS])]
        start = next((at for at, it in enumerate(rows) if it.tip == first), 0)
        self.choices.show_rows(with_rest(rows, len(self._files)), str(start))
        await self._show_from(start)

    def _choose(self, key: str) -> None:
        self._work.start(self._show_from(int(key)))

    async def _show_from(self, first: int) -> None:
        reviews = await self._undo.reviews(self._files[first:], _MOST_LINES)
        more = len(self._files) - first - len(reviews)
        self._remark.say(f"{counted(more, 'more file')} below. Choose one in the list." if more else "")
        lines = await asyncio.to_thread(lambda: [line for review in reviews for line in _coloured(review)])
        self._text.clear()
        cursor, looks, theme = QTextCursor(self._text.document()), _looks(), colors()
        for start in range(0, len(lines), _LINES_A_FRAME):
            cursor.beginEditBlock()  # or each piece of colour would be laid out by itself
            for number, (look, pieces) in enumerate(lines[start : start + _LINES_A_FRAME], start):
                block, characters = looks[look]
                if number:
                    cursor.insertBlock(block)
                else:
                    cursor.setBlockFormat(block)
                for text, tone in pieces:
                    characters.setForeground(QColor(getattr(theme, tone)))
                    cursor.insertText(text, characters)
            cursor.endEditBlock()
            if not start:  # or the view would follow the text as it grows
                self._text.moveCursor(QTextCursor.MoveOperation.Start)
            await asyncio.sleep(0.001)


def _row(at: int, name: str) -> ListRow:
    folder, _, last = name.rstrip("/").rpartition("/")
    return ListRow(str(at), last, subtitle=folder, tip=name)


def _coloured(review: Review) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Each line's look and its coloured pieces. This blocks, so call it on a worker thread."""
    diff = review.diff
    counts = f"+{diff.added:,} −{diff.removed:,}" if diff.hunks else ""
    yield _TITLE, [(_visible(f" {diff.path}"), "text"), (f"   {counts}   {review.remark}".rstrip(), "muted")]
    room = _MOST_LINES
    for index, hunk in enumerate(diff.hunks):
        if index:
            yield " ", [("      ⋯", "muted")]
        old, new, shown = hunk.old_start, hunk.new_start, hunk.lines[:room]
        texts = [_visible(line[1:].expandtabs(4)) for line in shown]
        coloured = iter(block_colourings(file_kind(diff.path), texts).result())
        for line, text in zip(shown, texts, strict=True):
            mark, at = line[0], 0
            pieces = [(f"{old if mark == '-' else new:>5} {mark} ", "muted")]
            for length, tone in next(coloured, ((len(text), "text"),)):
                pieces.append((text[at : at + length], tone))
                at += length
            yield mark, pieces
            old, new = old + (mark != "+"), new + (mark != "-")
        if (room := room - len(hunk.lines)) < 0:
            yield (
                " ",
                [(f"      Only the first {_MOST_LINES:,} lines of this file's changes are shown.", "muted")],
            )
            break
    yield " ", []


def _visible(line: str) -> str:
    """Control characters could make one line pass for two, or reorder it."""
    shown = line[:_LONGEST_LINE] + "…" * (len(line) > _LONGEST_LINE)
    return shown if shown.isprintable() else "".join(it if it.isprintable() else "\ufffd" for it in shown)


def _looks() -> dict[str, tuple[QTextBlockFormat, QTextCharFormat]]:
    theme, looks = colors(), {}
    fills = {_TITLE: theme.selected, "+": theme.added, "-": theme.removed, " ": ""}
    for look, fill in fills.items():
        block, characters = QTextBlockFormat(), QTextCharFormat()
        block.setLineHeight(zoomed(20), QTextBlockFormat.LineHeightTypes.MinimumHeight.value)
        if fill:
            block.setBackground(QColor(fill))
        characters.setFont(code_font())
        characters.setFontWeight(QFont.Weight.Bold if look == _TITLE else QFont.Weight.Normal)
        looks[look] = block, characters
    return looks
