"""What the widgets of all rows share. The transcript handles the mouse for their text."""

from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QMargins, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QFontMetrics, QPainter, QPaintEvent, QTextBlock, QTextCursor, QTextOption
from PySide6.QtWidgets import QFrame, QTextBrowser, QTextEdit, QWidget

from tuppence.ui.kit.viewports import replace_viewport
from tuppence.ui.transcript.rows import QUOTE, Row
from tuppence.ui.transcript.widgets.documents import RowTheme, Writer, indent
from tuppence.ui.transcript.widgets.files import KnownFiles, names_at

R = TypeVar("R", bound=Row)

PADDING = 13
Span = tuple[int, int]

END = 2**30  # an offset past the end of any row
MIDDLE_LEFT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft


class RowWidget(QWidget, Generic[R]):
    """Shows one row, and is reused for other rows of the same type."""

    acted = Signal(object)
    row: R
    theme: RowTheme
    files: KnownFiles

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._shown: tuple[R, RowTheme] | None = None
        self._fitted = 0
        self._selected: Span | None = None
        self._hits: tuple[Span, ...] = ()
        self._current_hit: Span | None = None

    def present(self, row: R, theme: RowTheme, width: int) -> None:
        if self._shown != (row, theme) or self.is_stale():
            self._shown = self.row, self.theme = row, theme
            self._fitted = 0
            self.select(None)
            self.mark((), None)
            self.fill()
            self.update()
        if self._fitted != width:
            self._fitted = width
            self.resize(width, self.fit(width))

    def select(self, span: tuple[int, int] | None) -> None:
        if span != self._selected:
            self._selected = span
            self.show_marks()

    def mark(self, hits: tuple[Span, ...], current: Span | None) -> None:
        if (hits, current) != (self._hits, self._current_hit):
            self._hits, self._current_hit = hits, current
            self.show_marks()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.paint(painter)

    def fill(self) -> None:
        """Show the content of `row`."""

    def fit(self, width: int) -> int:
        """Arrange the content for `width`, and return its height."""
        raise NotImplementedError

    def paint(self, painter: QPainter) -> None:
        """Draw what lies behind the children."""

    def show_marks(self) -> None:
        """The selection or the hits have changed."""

    def y_of(self, offset: int) -> int:
        return 0

    def names_at(self, point: QPoint) -> list[str]:
        """The texts at `point` that may be paths."""
        return []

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
        """Draw a rounded box. Where it continues in another row, its corners fall outside this one."""
        painter.setPen(self.theme.color(edge))
        painter.setBrush(self.theme.color(fill))
        painter.drawRoundedRect(box.adjusted(0.5, 0.5 if first else -20, -0.5, -0.5 if last else 20), 8, 8)

    def draw_quote_bars(self, painter: QPainter, nest: str, top: float, bottom: float) -> None:
        for depth, container in enumerate(nest):
            if container == QUOTE:
                painter.fillRect(
                    QRectF(indent(nest[:depth]) + 1, top, 2, bottom - top), self.theme.color("border")
                )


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
        replace_viewport(self.browser).setAutoFillBackground(False)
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
        for block in self.blocks():
            block.layout().setCacheEnabled(True)  # or Qt shapes the text again to paint it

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
        return self._written.awaited is not None

    def is_stale(self) -> bool:
        return self._written.awaited is not None and self._written.awaited.done()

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

    def y_of(self, offset: int) -> int:
        return self.browser.y() + self.browser.cursorRect(self._cursor(offset, offset)).top()

    def names_at(self, point: QPoint) -> list[str]:
        inside = QPointF(point - self.browser.pos())
        offset = self.document.documentLayout().hitTest(inside, Qt.HitTestAccuracy.ExactHit)
        return names_at(self.row, offset) if offset >= 0 else []

    def _cursor(self, start: int, end: int) -> QTextCursor:
        cursor, last = QTextCursor(self.document), self.document.characterCount() - 1
        cursor.setPosition(min(start, last))
        cursor.setPosition(min(end, last), QTextCursor.MoveMode.KeepAnchor)
        return cursor

    def _highlight(self, span: Span, fill: str, ink: str = "") -> Any:
        selection: Any = QTextEdit.ExtraSelection()
        selection.cursor = self._cursor(*span)
        selection.format.setBackground(self.theme.color(fill))
        if ink:
            selection.format.setForeground(self.theme.color(ink))
        return selection

    def show_marks(self) -> None:
        selections = [self._highlight(span, "selection") for span in self._hits if span != self._current_hit]
        first, last = self._selected or (0, 0)
        # Block by block, as Qt would select a rectangle of a table's cells.
        for block in self.blocks():
            start, end = max(first, block.position()), min(last, block.position() + block.length() - 1)
            if start < end:
                selections.append(self._highlight((start, end), "selection"))
        if self._current_hit:
            selections.append(self._highlight(self._current_hit, "accent", "on_accent"))
        self.browser.setExtraSelections(selections)
