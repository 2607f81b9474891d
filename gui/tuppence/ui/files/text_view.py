"""Paints the rows of a text that are in sight, with their line numbers, colours and matches."""

import asyncio
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import cast

from PySide6.QtCore import QPoint, QPointF, QRect, Qt
from PySide6.QtGui import (
    QColor,
    QFontMetrics,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextCharFormat,
    QTextLayout,
    QTextOption,
)
from PySide6.QtWidgets import QAbstractScrollArea, QWidget

from tuppence.app.projects.paged_text import ROW_LENGTH, PagedText, TextPage, TextRow
from tuppence.ui.kit.tasks import Latest
from tuppence.ui.kit.theme import code_font, colors, follow_zoom, styled
from tuppence.ui.transcript.markup.highlight import Colourings, block_colourings

_PADDING = 10
# Each stands for one character that Qt would hide or break the row at.
_SYMBOLS = {code: 0x2400 + code for code in range(32) if code != 9} | dict.fromkeys((0x2028, 0x2029), 0x2424)


class TextView(QAbstractScrollArea):
    def __init__(self) -> None:
        super().__init__()
        self.text = PagedText()
        self.anchor = self.caret = 0  # the selection's ends, in the text
        self._language = ""
        self._matches: Sequence[int] = ()
        self._match_length = self._widest = 0
        self._colourings: dict[TextPage, Colourings] = {}
        self._colouring = Latest(self)
        styled(self, "bare")
        self.setCornerWidget(QWidget())  # Qt would draw a frame there
        self.viewport().setCursor(Qt.CursorShape.IBeamCursor)
        follow_zoom(self, self._fit_font)

    @property
    def line(self) -> int:
        return self.text.row(self.text.row_at(self.caret)).line

    @property
    def rows_in_sight(self) -> int:
        return max(1, self.viewport().height() // self._row_height)

    def show_text(self, text: PagedText, language: str) -> None:
        """The view keeps its place, so that a changed file does not jump."""
        ends = sorted((self.anchor, self.caret))
        if self.anchor == self.caret or text.between(*ends) != self.text.between(*ends):
            self.anchor = self.caret = text.start_of(self.line)
        self.text, self._language, self._matches = text, language, ()
        self._colouring.cancel()
        self._colourings = {page: it for page, it in self._colourings.items() if page in text.pages}
        self._fit_bars()

    def clear(self) -> None:
        self._widest, self._colourings = 0, {}
        self.show_text(PagedText(), "")

    def show_matches(self, starts: Sequence[int], length: int) -> None:
        self._matches, self._match_length = starts, length
        self.viewport().update()

    def select(self, anchor: int, caret: int, centred: bool = False) -> None:
        """Also scroll to the caret."""
        self.anchor, self.caret = anchor, caret
        number, down, across = self.text.row_at(caret), self.verticalScrollBar(), self.horizontalScrollBar()
        top = max(min(down.value(), number), number - self.rows_in_sight + 1)
        down.setValue(number - self.rows_in_sight // 2 if centred and top != down.value() else top)
        row = self.text.row(number)
        x = self._x(self._layout(number), row, caret)
        self._widen(x)
        across.setValue(max(min(across.value(), x - 4 * _PADDING), x - self._text_width + 2 * _PADDING))
        self.setAccessibleDescription(f"Line {row.line}: {row.text}")
        self.viewport().update()

    def offset_at(self, point: QPoint) -> int:
        number = self.verticalScrollBar().value() + point.y() // self._row_height
        if number >= self.text.row_count:
            return self.text.length
        row = self.text.row(number := max(0, number))
        layout = self._layout(number)
        units = layout.lineAt(0).xToCursor(point.x() - self._left)
        return row.start + len(row.text.encode("utf-16-le")[: 2 * units].decode("utf-16-le", "ignore"))

    @property
    def _gutter(self) -> int:
        return self._digit * max(2, len(str(self.text.line_count))) + 2 * _PADDING

    @property
    def _left(self) -> int:
        return self._gutter + 2 - self.horizontalScrollBar().value()

    @property
    def _text_width(self) -> int:
        return self.viewport().width() - self._gutter

    def _fit_font(self) -> None:
        self._font, self._widest = code_font(), 0
        metrics = QFontMetrics(self._font)
        self._row_height, self._digit = round(metrics.height() * 1.2), metrics.horizontalAdvance("0")
        self._fit_bars()

    def _fit_bars(self) -> None:
        down, across = self.verticalScrollBar(), self.horizontalScrollBar()
        down.setRange(0, max(0, self.text.row_count - self.rows_in_sight))
        down.setPageStep(self.rows_in_sight)
        across.setRange(0, max(0, self._widest + 2 * _PADDING - self._text_width))
        across.setPageStep(self._text_width)
        across.setSingleStep(3 * self._digit)
        self.viewport().update()

    def _widen(self, width: int) -> None:
        """Rows are measured only once seen, so the sideways range grows as the user scrolls."""
        if width > self._widest:
            self._widest = width
            self._fit_bars()

    def _layout(self, number: int) -> QTextLayout:
        row, option = self.text.row(number), QTextOption(Qt.AlignmentFlag.AlignAbsolute)
        option.setTabStopDistance(4 * self._digit)
        option.setTextDirection(Qt.LayoutDirection.LeftToRight)
        layout = QTextLayout(row.text.translate(_SYMBOLS), self._font)
        layout.setTextOption(option)
        layout.setFormats(list(self._formats(number, row)))
        layout.setCacheEnabled(True)
        layout.beginLayout()
        layout.createLine()
        layout.endLayout()
        return layout

    def _formats(self, number: int, row: TextRow) -> Iterator[QTextLayout.FormatRange]:
        page, start, theme = self.text.page_of(number), row.start, colors()
        known = self._colourings.get(page, ())
        for length, tone in known[at] if (at := number - page.first_row) < len(known) else ():
            if tone != "text":
                look = QTextCharFormat()
                look.setForeground(QColor(getattr(theme, tone)))
                yield _range(row, start, start + length, look)
            start += length

    def _marks(self, row: TextRow) -> Iterator[QTextLayout.FormatRange]:
        match, selection = QTextCharFormat(), QTextCharFormat()
        tint = QColor(colors().accent)
        tint.setAlphaF(0.25)
        match.setBackground(tint)
        selection.setBackground(QColor(colors().accent if self._matches else colors().selection))
        if self._matches:  # the usual colour is too like theirs
            selection.setForeground(QColor(colors().on_accent))
        first = bisect_left(self._matches, row.start - self._match_length + 1)
        for start in self._matches[first : bisect_left(self._matches, row.end)]:
            yield _range(row, start, start + self._match_length, match)
        yield _range(row, min(self.anchor, self.caret), max(self.anchor, self.caret), selection)

    def _x(self, layout: QTextLayout, row: TextRow, offset: int) -> int:
        x, _ = cast(tuple[float, int], layout.lineAt(0).cursorToX(_units(row, offset)))
        return round(x)

    async def _colour(self, page: TextPage, in_sight: set[TextPage]) -> None:
        # Very long lines are data, and their many colours would be slow to paint.
        rows = [
            "" if it.continues or len(it.text) == ROW_LENGTH else it.text for it in self.text.rows_of(page)
        ]
        found = await asyncio.wrap_future(block_colourings(self._language, rows))
        self._colourings = {it: self._colourings[it] for it in in_sight & self._colourings.keys()}
        self._colourings[page] = found
        self.viewport().update()

    def paintEvent(self, event: QPaintEvent) -> None:
        top, theme, height = self.verticalScrollBar().value(), colors(), self._row_height
        numbers = range(top, min(top + self.rows_in_sight + 1, self.text.row_count))
        caret_row, widest, gutter, width = self.text.row_at(self.caret), 0, self._gutter, self.width()
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), QColor(theme.background))
            painter.setFont(self._font)
            for number in numbers:
                row, layout, y = self.text.row(number), self._layout(number), (number - top) * height
                painter.setClipping(False)
                if number == caret_row:
                    painter.fillRect(0, y, width, height, QColor(theme.tint))
                painter.setPen(QColor(theme.text if number == caret_row else theme.muted))
                painter.drawText(
                    QRect(0, y, gutter - _PADDING, height),
                    Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter,
                    "·" if row.continues else str(row.line),
                )
                painter.setClipRect(gutter, y, width, height)
                painter.setPen(QColor(theme.text))
                corner = QPointF(self._left, y + (height - layout.lineAt(0).height()) / 2)
                layout.draw(painter, corner, [it for it in self._marks(row) if it.length])
                if number == caret_row and self.hasFocus():
                    layout.drawCursor(painter, corner, _units(row, self.caret))
                widest = max(widest, round(layout.lineAt(0).naturalTextWidth()))
        self._widen(widest)
        pages = set(map(self.text.page_of, numbers))
        if plain := pages - self._colourings.keys():
            self._colouring.start_if_idle(lambda: self._colour(plain.pop(), pages))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_bars()


def _units(row: TextRow, offset: int) -> int:
    """Qt counts in UTF-16."""
    return len(row.text[: max(0, offset - row.start)].encode("utf-16-le")) // 2


def _range(row: TextRow, start: int, end: int, look: QTextCharFormat) -> QTextLayout.FormatRange:
    made = QTextLayout.FormatRange()
    made.start, made.format = _units(row, start), look
    made.length = _units(row, end) - made.start
    return made
