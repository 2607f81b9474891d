"""The one-line row that opens into thinking or a tool's result."""

from collections.abc import Iterator
from typing import NamedTuple

from PySide6.QtCore import QPoint, QPointF, QRectF, Qt
from PySide6.QtGui import QFont, QFontMetrics, QKeyEvent, QPainter, QPaintEvent, QPen, QStaticText
from PySide6.QtWidgets import QAbstractButton, QWidget

from tuppence.ui.kit.theme import zoomed
from tuppence.ui.transcript.rows import Disclosure
from tuppence.ui.transcript.widgets.base import RowWidget
from tuppence.ui.transcript.widgets.controls import ENTER, SPACING
from tuppence.ui.transcript.widgets.documents import RowTheme, visible


class _Words(NamedTuple):
    """Text that is shaped once, since each scroll repaints a screenful of these rows."""

    text: QStaticText
    box: QRectF
    font: QFont
    colour: str  # empty for one that lights up under the pointer


def _words_of(row: Disclosure, theme: RowTheme, area: QRectF) -> Iterator[_Words]:
    """Place the row's texts. The subject is placed last, in the space that is left."""
    usual = QFontMetrics(theme.font)
    baseline = (area.height() - usual.height()) // 2 + usual.ascent()

    def place(text: str, font: QFont, colour: str, share: float, on_left: bool = False) -> _Words:
        metrics = QFontMetrics(font)
        cut = Qt.TextElideMode.ElideMiddle if font is theme.mono else Qt.TextElideMode.ElideRight
        shaped = QStaticText(metrics.elidedText(visible(text), cut, int(area.width() * share)))
        shaped.setTextFormat(Qt.TextFormat.PlainText)
        width = metrics.horizontalAdvance(shaped.text())
        left = area.left() if on_left else area.right() - width
        box = QRectF(left, baseline - metrics.ascent(), width, metrics.height())
        taken = width + zoomed(SPACING) * bool(text)
        area.adjust(*((taken, 0, 0, 0) if on_left else (0, 0, -taken, 0)))
        return _Words(shaped, box, font, colour)

    if row.counts:
        yield place(f"−{row.counts[1]:,}", theme.font, "bad", 1)
        yield place(f"+{row.counts[0]:,}", theme.font, "good", 1)
        area.adjust(0, 0, -SPACING, 0)
    yield place(row.label.verb, theme.font, "" if row.quiet else "text", 0.6, on_left=True)
    # Only the start of a summary has its tone, as in "exit 1 · sandboxed · 0.8 s".
    gist, dot, details = row.summary.partition(" · ")
    if details:
        yield place(dot.lstrip() + details, theme.font, "muted", 0.4)
    if gist:
        yield place(gist, theme.font, row.tone, 0.5)
    yield place(row.label.subject, theme.mono, "", 1, on_left=True)


class _DisclosureButton(QAbstractButton):
    def __init__(self, owner: "DisclosureWidget") -> None:
        super().__init__(owner)
        self._owner = owner
        self.is_selected = self.is_hit = False
        self.words: list[_Words] = []
        self.setCheckable(True)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    @property
    def subject_box(self) -> QRectF:
        return self.words[-1].box

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER:
            self.click()
        else:
            super().keyPressEvent(event)

    def hitButton(self, pos: QPoint) -> bool:
        """A click on a file's path is left to the transcript."""
        on_path = self.subject_box.contains(pos) and self._owner.is_file(self._owner.row.label.subject)
        return not on_path and super().hitButton(pos)

    def paintEvent(self, event: QPaintEvent) -> None:
        row, theme = self._owner.row, self._owner.theme
        is_pointed_at = self.underMouse()
        lit = "text" if is_pointed_at and self.isEnabled() else "muted"
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if (is_outlined := self.hasFocus() or self.is_hit) or self.is_selected:
                painter.setPen(theme.color("accent") if is_outlined else Qt.PenStyle.NoPen)
                painter.setBrush(theme.color("selection") if self.is_selected else Qt.BrushStyle.NoBrush)
                painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 2.5, -0.5, -2.5), 4, 4)
            self._draw_mark(painter, lit)
            for words in self.words:
                painter.setFont(words.font)
                painter.setPen(theme.color(words.colour or lit))
                painter.drawStaticText(words.box.topLeft(), words.text)
            if is_pointed_at and self._owner.is_file(row.label.subject):
                painter.fillRect(
                    self.subject_box.adjusted(0, self.subject_box.height() - 1, 0, 0), theme.color(lit)
                )

    def _draw_mark(self, painter: QPainter, colour: str) -> None:
        row, theme = self._owner.row, self._owner.theme
        scale = zoomed(100) / 100
        centre = QPointF(4.5 * scale, self.height() / 2 + 0.5)
        if row.is_open is None:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.color("accent"))
            painter.drawEllipse(centre, 3 * scale, 3 * scale)
            return
        painter.setPen(QPen(theme.color(colour), 1.2 * scale))
        corners = ((-3, -1.5), (0, 1.5), (3, -1.5)) if row.is_open else ((-1.5, -3), (1.5, 0), (-1.5, 3))
        painter.drawPolyline([centre + QPointF(*corner) * scale for corner in corners])


class DisclosureWidget(RowWidget[Disclosure]):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._button = _DisclosureButton(self)
        self._button.clicked.connect(lambda: self.acted.emit(None))

    def fill(self) -> None:
        self._button.setAccessibleName(self.row.text)
        self._button.setEnabled(self.row.is_open is not None)
        self._button.setChecked(bool(self.row.is_open))

    def fit(self, width: int) -> int:
        self._button.setGeometry(0, 4, width, self.theme.line + 4)
        area = QRectF(self._button.rect()).adjusted(zoomed(14), 0, -4, 0)  # clear of mark and outline
        self._button.words = list(_words_of(self.row, self.theme, area))
        return self.theme.line + 8

    def names_at(self, point: QPoint) -> list[str]:
        return (
            [self.row.label.subject] if self._button.subject_box.contains(point - self._button.pos()) else []
        )

    def show_marks(self) -> None:
        self._button.is_selected = bool(self._selected or self._hits)
        self._button.is_hit = self._current_hit is not None
        self._button.update()

    def controls(self) -> list[QWidget]:
        return [self._button]
