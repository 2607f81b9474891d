"""The widgets of rows that are only read."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from PySide6.QtCore import QMargins, QPointF, QRectF, Qt
from PySide6.QtGui import QFontMetrics, QPainter, QTextCharFormat
from PySide6.QtWidgets import QCheckBox, QWidget

from tuppence.ui.transcript.rows import Diff, Divider, Loading, Look, Plain, Prose, Table
from tuppence.ui.transcript.widgets.base import MIDDLE_LEFT, PADDING, R, RowWidget, TextWidget
from tuppence.ui.transcript.widgets.documents import CELL_PADDING, GAP, gap_above, indent
from tuppence.ui.transcript.widgets.files import path_spans

_BOXES = {  # fill and edge
    Look.BUBBLE: ("tint", "tint"),
    Look.NOTICE: ("tint", "border"),
    Look.ERROR: ("removed", "removed"),
    Look.COMMAND: ("background", "border"),
    Look.OUTPUT: ("tint", "border"),
}


class DividerWidget(RowWidget[Divider]):
    def fit(self, width: int) -> int:
        return 2 * GAP + 1

    def paint(self, painter: QPainter) -> None:
        painter.fillRect(0, GAP + 5, self.width(), 1, self.theme.color("border"))


class LoadingWidget(RowWidget[Loading]):
    def fit(self, width: int) -> int:
        return self.theme.line + GAP

    def paint(self, painter: QPainter) -> None:
        painter.setPen(self.theme.color("muted"))
        painter.drawText(self.rect(), MIDDLE_LEFT, "Loading…")


class _MarkdownWidget(TextWidget[R]):
    """Text with a rounded background (a chip) behind its inline code, and with the paths of files as links."""

    def fill(self) -> None:
        super().fill()
        self._paths = list(path_spans(self.row))
        self._linked = self._known_files()
        look = QTextCharFormat()
        look.setForeground(self.theme.color("blue"))
        for name, start, end in self._paths:
            if name in self._linked:
                self._cursor(start, end).mergeCharFormat(look)

    def _known_files(self) -> frozenset[str]:
        return self.files.among(name for name, *_ in self._paths)

    def is_stale(self) -> bool:
        return super().is_stale() or self._linked != self._known_files()

    def is_waiting(self) -> bool:
        return self.files.is_looking or self.is_stale() or super().is_waiting()

    def fit(self, width: int) -> int:
        self._chips: list[QRectF] | None = None  # measured once, as each scroll paints them again
        return super().fit(width)

    def draw_chips(self, painter: QPainter) -> None:
        if self._chips is None:
            self._chips = [box for span in self._written.chips for box in self._boxes_around(*span)]
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(self.theme.color("selected"))
        painter.setOpacity(0.6)
        for box in self._chips:
            painter.drawRoundedRect(box, 4, 4)

    def _boxes_around(self, start: int, end: int) -> Iterator[QRectF]:
        block = self.document.findBlock(start)
        layout, start, end = block.layout(), start - block.position(), end - block.position()
        origin = self.bounds(block).topLeft()
        for number in range(layout.lineForTextPosition(start).lineNumber(), layout.lineCount()):
            line = layout.lineAt(number)
            if line.textStart() >= end:
                break
            edges: Any = line.cursorToX(max(start, line.textStart())), line.cursorToX(end)
            left, right = sorted(origin.x() + x for x, _ in edges)
            left = max(left - 2.5, 0)
            yield QRectF(left, origin.y() + line.y(), right + 2.5 - left, line.height() + 1)


class ProseWidget(_MarkdownWidget[Prose]):
    def margins(self, width: int) -> QMargins:
        return QMargins(0, gap_above(self.row.paragraphs[0]), 0, 0)

    def paint(self, painter: QPainter) -> None:
        top = 0
        for paragraph, block in zip(self.row.paragraphs, self.blocks(), strict=False):
            text_top = top + gap_above(paragraph)
            bottom = text_top + block.layout().lineCount() * round(block.blockFormat().lineHeight())
            self.draw_quote_bars(painter, paragraph.nest, text_top if paragraph.opens_quote else top, bottom)
            top = bottom
        self.draw_chips(painter)


class TableWidget(_MarkdownWidget[Table]):
    def margins(self, width: int) -> QMargins:
        return QMargins(indent(self.row.nest), GAP if self.row.first else 0, 0, 0)

    def text_height(self) -> int:
        self.document.size()  # completes the layout
        counts = [block.layout().lineCount() for block in self.blocks()][1:-1]
        columns = len(self.row.weights)
        tallest = (max(counts[start : start + columns]) for start in range(0, len(counts), columns))
        # The bottom of each table row, measured from the top of the text.
        self._bottoms = list(accumulate(lines * self.theme.line + 2 * CELL_PADDING for lines in tallest))
        return self._bottoms[-1]

    def paint(self, painter: QPainter) -> None:
        row, left, top, bottoms = self.row, self.browser.x(), self.browser.y(), self._bottoms
        box = QRectF(self.rect()).adjusted(left, top, 0, 0)
        self.draw_quote_bars(painter, row.nest, 0, self.height())
        self.draw_box(painter, box, "background", "border", row.first, row.last)
        if row.first:
            painter.setClipRect(0, 0, self.width(), top + bottoms[0])
            self.draw_box(painter, box, "tint", "border", True, row.last)
            painter.setClipping(False)
        for bottom in bottoms[:-1] if row.last else bottoms:
            painter.fillRect(QRectF(left, top + bottom - 1, box.width(), 1), self.theme.color("border"))
        self.draw_chips(painter)


class PlainWidget(TextWidget[Plain]):
    def margins(self, width: int) -> QMargins:
        row = self.row
        if row.look is Look.RECEIPT:
            return QMargins(0, 6, 0, 2)
        left, gap = PADDING, self._gap()
        if row.look is Look.BUBBLE:
            left += width // 7
            if row.first and row.last:  # a short message gets a bubble that just fits
                self.browser.setLineWrapColumnOrWidth(width - left - PADDING)
                self.document.setLayoutEnabled(True)
                left = max(left, width - PADDING - int(self.document.idealWidth()) - 2)
        return QMargins(left, gap + 9 if row.first else 0, PADDING, 9 + 4 if row.last else 0)

    def _gap(self) -> int:
        return {Look.BUBBLE: 2 * GAP, Look.COMMAND: 0}.get(self.row.look, GAP)

    def paint(self, painter: QPainter) -> None:
        row = self.row
        box = QRectF(self.rect()).adjusted(
            self.browser.x() - PADDING, self._gap() * row.first, 0, -4 * row.last
        )
        if row.look in _BOXES:
            self.draw_box(painter, box, *_BOXES[row.look], row.first, row.last)


class DiffWidget(TextWidget[Diff]):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._box = QCheckBox(self)
        self._box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._box.setCursor(Qt.CursorShape.PointingHandCursor)
        self._box.clicked.connect(self._ticked)

    def _ticked(self) -> None:
        if self.row.tick:
            ticks, index = self.row.tick
            ticks.skipped ^= {index}
            self.update()
            self.acted.emit(None)

    def _is_skipped(self) -> bool:
        return self.row.tick is not None and self.row.tick[1] in self.row.tick[0].skipped

    def is_stale(self) -> bool:
        return super().is_stale() or self._box.isChecked() == self._is_skipped()

    def fill(self) -> None:
        super().fill()
        self._box.setText(self.row.heading)
        self._box.setChecked(not self._is_skipped())
        self._box.setVisible(self.row.tick is not None)

    def fit(self, width: int) -> int:
        self._box.setGeometry(PADDING, 8 * self.row.first, self._box.sizeHint().width(), self._head())
        return super().fit(width)

    def controls(self) -> list[QWidget]:
        return [self._box] if self.row.tick else []

    def _head(self) -> int:
        return self.theme.line + 8 if self.row.tick else self.theme.mono_line + 2 if self.row.heading else 0

    def _cell(self) -> int:
        return QFontMetrics(self.theme.mono).horizontalAdvance("0")

    def margins(self, width: int) -> QMargins:
        row = self.row
        top = (4 + 7) * row.first + self._head()
        return QMargins(PADDING + (row.digits + 3) * self._cell(), top, PADDING, (7 + 4) * row.last)

    def paint(self, painter: QPainter) -> None:
        row, theme = self.row, self.theme
        box = QRectF(self.rect()).adjusted(0, 4 * row.first, 0, -4 * row.last)
        self.draw_box(painter, box, "background", "border", row.first, row.last)
        painter.setFont(theme.mono)
        painter.setPen(theme.color("muted"))
        height, y = theme.mono_line, self.browser.y()
        if not row.tick:
            painter.drawText(QRectF(PADDING, y - height - 1, self.width(), height), MIDDLE_LEFT, row.heading)
        old, new = row.hunk.old_start, row.hunk.new_start
        for index, (line, block) in enumerate(zip(row.hunk.lines, self.blocks(), strict=False)):
            sign, tall = line[:1], height * block.layout().lineCount()
            if sign in ("+", "-"):
                painter.fillRect(
                    1, y, self.width() - 2, tall, theme.color("added" if sign == "+" else "removed")
                )
            if index or row.lead:
                gutter = f"{old if sign == '-' else new:>{row.digits}} {sign}"
                painter.drawText(QPointF(PADDING, y + 0.8 * height), gutter)
            old, new, y = old + (sign != "+"), new + (sign != "-"), y + tall
