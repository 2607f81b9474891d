"""The widgets of rows that hold text. They only draw: the transcript handles the mouse for them all."""

from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QMargins, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QFontMetrics,
    QPainter,
    QPaintEvent,
    QTextBlock,
    QTextCursor,
    QTextOption,
    QTextTable,
)
from PySide6.QtWidgets import QFrame, QTextBrowser, QTextEdit, QWidget

from tuppence.ui.transcript.documents import GAP, Theme, Writer, gap_above, indent
from tuppence.ui.transcript.highlight import lexer_for
from tuppence.ui.transcript.rows import QUOTE, CardHead, Diff, Loading, Look, Plain, Prose, Row, Rule, Table

R = TypeVar("R", bound=Row)

PADDING = 13
END = 2**30  # an offset past the end of any row
MIDDLE_LEFT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft
MIDDLE_RIGHT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight


class RowWidget(QWidget, Generic[R]):
    """Shows one row after another of the same type."""

    acted = Signal(object)
    row: R
    theme: Theme

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._shown: tuple[R, Theme] | None = None
        self._fitted = 0
        self._selected: tuple[int, int] | None = None

    def present(self, row: R, theme: Theme, width: int) -> None:
        if self._shown != (row, theme) or self.is_stale():
            self._shown = self.row, self.theme = row, theme
            self._fitted = 0
            self.select(None)
            self.fill()
            self.update()
        if self._fitted != width:
            self._fitted = width
            self.resize(width, self.fit(width))

    def select(self, span: tuple[int, int] | None) -> None:
        if span != self._selected:
            self._selected = span
            self.show_selection(span)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.paint(painter)

    def fill(self) -> None:
        """Take on the content of `row`."""

    def fit(self, width: int) -> int:
        """Arrange the content for `width`, and return its height."""
        raise NotImplementedError

    def paint(self, painter: QPainter) -> None:
        """Draw what lies behind the children."""

    def show_selection(self, span: tuple[int, int] | None) -> None:
        pass

    def is_waiting(self) -> bool:
        return False

    def is_stale(self) -> bool:
        return False

    def offset_at(self, point: QPoint) -> int:
        return 0 if point.y() < self.height() / 2 else END

    def controls(self) -> list[QWidget]:
        """What the Tab key stops at, in reading order."""
        return []

    def draw_box(self, painter: QPainter, box: QRectF, fill: str, edge: str, first: bool, last: bool) -> None:
        """A rounded box. Where it goes on in the next row, its corners lie out of sight."""
        painter.setPen(self.theme.color(edge))
        painter.setBrush(self.theme.color(fill))
        painter.drawRoundedRect(box.adjusted(0.5, 0.5 if first else -20, -0.5, -0.5 if last else 20), 8, 8)

    def draw_quote_bars(self, painter: QPainter, nest: str, top: float, bottom: float) -> None:
        for depth, container in enumerate(nest):
            if container == QUOTE:
                painter.fillRect(
                    QRectF(indent(nest[:depth]) + 1, top, 2, bottom - top), self.theme.color("border")
                )


def counts_width(theme: Theme, counts: tuple[int, int]) -> int:
    return QFontMetrics(theme.font).horizontalAdvance(f"+{counts[0]:,}  −{counts[1]:,}")


def draw_counts(painter: QPainter, theme: Theme, area: QRectF, counts: tuple[int, int]) -> None:
    painter.setFont(theme.font)
    painter.setPen(theme.color("bad"))
    painter.drawText(area, MIDDLE_RIGHT, f"−{counts[1]:,}")
    painter.setPen(theme.color("good"))
    painter.drawText(
        area.adjusted(area.width() - counts_width(theme, counts), 0, 0, 0), MIDDLE_LEFT, f"+{counts[0]:,}"
    )


class RuleWidget(RowWidget[Rule]):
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


class TextWidget(RowWidget[R]):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setMouseTracking(True)
        self.browser = QTextBrowser(self)
        self.browser.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.browser.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.browser.setTextInteractionFlags(Qt.TextInteractionFlag.NoTextInteraction)
        self.browser.setFrameShape(QFrame.Shape.NoFrame)
        self.browser.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.browser.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.browser.setLineWrapMode(QTextEdit.LineWrapMode.FixedPixelWidth)
        self.browser.setWordWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        self.browser.viewport().setAutoFillBackground(False)
        self.document = self.browser.document()
        self.document.setDocumentMargin(0)
        self.document.setUndoRedoEnabled(False)

    def margins(self, width: int) -> QMargins:
        raise NotImplementedError

    def fill(self) -> None:
        tab = 4 * QFontMetrics(self.theme.mono).horizontalAdvance(" ")
        self.browser.setTabStopDistance(tab)
        self.document.setLayoutEnabled(False)  # `fit` lays it out, once the width is known
        self._written = Writer(self.document, self.theme, self.row)

    def fit(self, width: int) -> int:
        margins = self.margins(width)
        inner = max(40, width - margins.left() - margins.right())
        self.browser.setLineWrapColumnOrWidth(inner)
        self.document.setLayoutEnabled(True)
        height = self.text_height()
        # A little taller than its text, so that it never has anything to scroll.
        self.browser.setGeometry(
            margins.left(), margins.top(), inner, round(self.document.size().height()) + 2
        )
        return margins.top() + height + margins.bottom()

    def text_height(self) -> int:
        return round(self.document.size().height())

    def is_waiting(self) -> bool:
        return bool(self._written.awaited)

    def is_stale(self) -> bool:
        return self.is_waiting() and lexer_for(self._written.awaited).done()

    def blocks(self) -> Iterator[QTextBlock]:
        block = self.document.begin()
        while block.isValid():
            yield block
            block = block.next()

    def bounds(self, block: QTextBlock) -> QRectF:
        return self.document.documentLayout().blockBoundingRect(block).translated(self.browser.pos())

    def offset_at(self, point: QPoint) -> int:
        inside = point - self.browser.pos()
        if inside.y() < 0:
            return 0
        return (
            END if inside.y() > self.browser.height() else self.browser.cursorForPosition(inside).position()
        )

    def link_at(self, point: QPoint) -> str:
        return self.document.documentLayout().anchorAt(QPointF(point - self.browser.pos()))

    def span_around(self, offset: int, unit: QTextCursor.SelectionType) -> tuple[int, int]:
        cursor = QTextCursor(self.document)
        cursor.setPosition(min(offset, self.document.characterCount() - 1))
        start = cursor.block().position()
        cursor.select(unit)
        return max(start, cursor.selectionStart()), cursor.selectionEnd()

    def show_selection(self, span: tuple[int, int] | None) -> None:
        selections = []
        # Block by block, as Qt would select a rectangle of a table's cells.
        for block in self.blocks() if span else ():
            assert span
            start, end = max(span[0], block.position()), min(span[1], block.position() + block.length() - 1)
            if start < end:
                cursor = QTextCursor(self.document)
                cursor.setPosition(start)
                cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
                selection: Any = QTextEdit.ExtraSelection()
                selection.cursor = cursor
                selection.format.setBackground(self.theme.color("selection"))
                selections.append(selection)
        self.browser.setExtraSelections(selections)

    def draw_chips(self, painter: QPainter) -> None:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(self.theme.color("selected"))
        painter.setOpacity(0.6)
        for start, end in self._written.chips:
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
                painter.drawRoundedRect(
                    QRectF(left, origin.y() + line.y(), right + 2.5 - left, line.height() + 1), 4, 4
                )


class ProseWidget(TextWidget[Prose]):
    def margins(self, width: int) -> QMargins:
        return QMargins(0, gap_above(self.row.paragraphs[0]), 0, 0)

    def paint(self, painter: QPainter) -> None:
        top, before = 0, None
        for paragraph, block in zip(self.row.paragraphs, self.blocks(), strict=False):
            gap = gap_above(paragraph)
            bottom = top + gap + block.layout().lineCount() * round(block.blockFormat().lineHeight())
            opens = before is not None and QUOTE not in before
            self.draw_quote_bars(painter, paragraph.nest, top + gap if opens else top, bottom)
            top, before = bottom, paragraph.nest
        self.draw_chips(painter)


class TableWidget(TextWidget[Table]):
    def margins(self, width: int) -> QMargins:
        return QMargins(indent(self.row.nest), GAP if self.row.first else 0, 0, 0)

    def _table(self) -> QTextTable:
        table = self.document.rootFrame().childFrames()[0]
        assert isinstance(table, QTextTable)
        return table

    def text_height(self) -> int:
        return round(self.document.documentLayout().frameBoundingRect(self._table()).bottom()) + 1

    def paint(self, painter: QPainter) -> None:
        row, table, left, top = self.row, self._table(), self.browser.x(), self.browser.y()
        box = QRectF(left, top, self.width() - left, self.height() - top)
        self.draw_quote_bars(painter, row.nest, 0, self.height())
        self.draw_box(painter, box, "background", "border", row.first, row.last)
        for line in range(len(row.cells) - 1, -1, -1):
            cells = (table.cellAt(line, column) for column in range(table.columns()))
            lines = max(cell.firstCursorPosition().block().layout().lineCount() for cell in cells)
            bottom = round(box.bottom())
            box.setBottom(bottom - lines * self.theme.line - 10)
            if row.first and line == 0:
                painter.setClipRect(0, 0, self.width(), bottom)
                head = QRectF(left, top, box.width(), bottom - top)
                self.draw_box(painter, head, "tint", "border", True, row.last and len(row.cells) == 1)
            if not (row.last and line == len(row.cells) - 1):
                painter.fillRect(left, bottom - 1, round(box.width()), 1, self.theme.color("border"))
        painter.setClipping(False)
        self.draw_chips(painter)


class PlainWidget(TextWidget[Plain]):
    _BOXES = {  # noqa: RUF012
        Look.BUBBLE: ("tint", "tint"),
        Look.NOTICE: ("tint", "border"),
        Look.ERROR: ("removed", "removed"),
        Look.APPROVAL: ("background", "accent"),
    }

    def margins(self, width: int) -> QMargins:
        row = self.row
        if row.look is Look.APPROVAL:
            return QMargins(PADDING, 8, PADDING, 8)
        left, gap = PADDING, self._gap()
        if row.look is Look.BUBBLE:
            left += width // 7
            if row.first and row.last:  # a short message gets a bubble that just fits
                self.browser.setLineWrapColumnOrWidth(width - left - PADDING)
                self.document.setLayoutEnabled(True)
                left = max(left, width - PADDING - int(self.document.idealWidth()) - 2)
        return QMargins(left, gap + 9 if row.first else 0, PADDING, 9 + 4 if row.last else 0)

    def _gap(self) -> int:
        return 2 * GAP if self.row.look is Look.BUBBLE else GAP

    def paint(self, painter: QPainter) -> None:
        row = self.row
        box = QRectF(self.rect()).adjusted(
            self.browser.x() - PADDING, self._gap() * row.first, 0, -4 * row.last
        )
        self.draw_box(painter, box, *self._BOXES[row.look], row.first, row.last)


class CardHeadWidget(TextWidget[CardHead]):
    def margins(self, width: int) -> QMargins:
        counts = counts_width(self.theme, self.row.counts) + PADDING if self.row.counts else 0
        return QMargins(PADDING, GAP + 8, PADDING + counts, 9)

    def paint(self, painter: QPainter) -> None:
        self.draw_box(painter, QRectF(self.rect()).adjusted(0, GAP, 0, 0), "raised", "accent", True, False)
        painter.fillRect(1, self.height() - 1, self.width() - 2, 1, self.theme.color("border"))
        if self.row.counts:
            area = QRectF(0, self.browser.y(), self.width() - PADDING, self.theme.line)
            draw_counts(painter, self.theme, area, self.row.counts)


class DiffWidget(TextWidget[Diff]):
    def _cell(self) -> int:
        return QFontMetrics(self.theme.mono).horizontalAdvance("0")

    def margins(self, width: int) -> QMargins:
        row = self.row
        top = (4 + 7) * row.first + (self.theme.mono_line + 2 if row.heading else 0)
        return QMargins(PADDING + (row.digits + 3) * self._cell(), top, PADDING, (7 + 4) * row.last)

    def paint(self, painter: QPainter) -> None:
        row, theme = self.row, self.theme
        box = QRectF(self.rect()).adjusted(0, 4 * row.first, 0, -4 * row.last)
        self.draw_box(painter, box, "background", "accent" if row.asking else "border", row.first, row.last)
        painter.setFont(theme.mono)
        painter.setPen(theme.color("muted"))
        height, y = theme.mono_line, self.browser.y()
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
