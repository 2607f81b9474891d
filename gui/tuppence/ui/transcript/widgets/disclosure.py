"""The one-line row that opens into thinking or a tool's result."""

from collections.abc import Iterator
from typing import NamedTuple

from PySide6.QtCore import QPoint, QRectF, Qt
from PySide6.QtGui import QFont, QFontMetrics, QKeyEvent, QPainter, QPaintEvent, QStaticText
from PySide6.QtWidgets import QAbstractButton, QWidget

from tuppence.ui.kit.icons import ICON_SIZE, draw_icon
from tuppence.ui.kit.theme import zoomed
from tuppence.ui.transcript.rows import Disclosure, Explored
from tuppence.ui.transcript.widgets.base import RowWidget
from tuppence.ui.transcript.widgets.controls import ENTER, SPACING
from tuppence.ui.transcript.widgets.documents import RowTheme, visible
from tuppence.ui.transcript.widgets.files import locate

_ICON_ROOM = ICON_SIZE + 7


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
        added, removed = row.counts
        if removed:
            yield place(f"−{removed:,}", theme.font, "bad", 1)
        if added or not removed:
            yield place(f"+{added:,}", theme.font, "good", 1)
        area.adjust(0, 0, -SPACING, 0)
    yield place(
        row.label.verb,
        theme.font,
        "" if row.quiet and not isinstance(row, Explored) else "text",
        0.6,
        on_left=True,
    )
    # Only the start of a summary has its tone, as in "exit 1 · sandboxed · 0.8 s".
    gist, dot, details = row.summary.partition(" · ")
    # Whole details are left out, so that the subject keeps its room.
    while " · " in details and usual.horizontalAdvance(f"· {details}") > area.width() * 0.35:
        details = details.rpartition(" · ")[0]
    if details:
        yield place(dot.lstrip() + details, theme.font, "muted", 0.4)
    if gist:
        yield place(gist, theme.font, row.tone, 0.5)
    area.adjust(0, 0, -zoomed(ICON_SIZE), 0)  # for the arrow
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
        owner = self._owner
        on_path = self.subject_box.contains(pos) and locate(owner.files.folder, owner.row.label.subject)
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
            self._draw_icons(painter, lit, is_pointed_at or is_outlined)
            for words in self.words:
                painter.setFont(words.font)
                painter.setPen(theme.color(words.colour or lit))
                painter.drawStaticText(words.box.topLeft(), words.text)
            if is_pointed_at and self._owner.files.among([row.label.subject]):
                painter.fillRect(
                    self.subject_box.adjusted(0, self.subject_box.height() - 1, 0, 0), theme.color(lit)
                )

    def _draw_icons(self, painter: QPainter, lit: str, is_singled_out: bool) -> None:
        """A row with a subject shows its arrow only when it matters, which keeps a list of them calm."""
        row = self._owner.row
        box = QRectF(zoomed(_ICON_ROOM) * row.is_nested, 0, zoomed(ICON_SIZE), self.height())
        tone = "accent" if row.is_open is None else "bad" if row.tone == "bad" else lit
        draw_icon(painter, box, row.icon or "dot", tone)
        if row.is_open is not None and (row.is_open or is_singled_out or not row.label.subject):
            box.moveLeft(self.subject_box.right() + zoomed(4) * bool(row.label.subject))
            draw_icon(painter, box, "chevron-down" if row.is_open else "chevron-right", lit, 13)


class DisclosureWidget(RowWidget[Disclosure]):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._button = _DisclosureButton(self)
        self._button.clicked.connect(lambda: self.acted.emit(None))

    def fill(self) -> None:
        self.files.among([self.row.label.subject])  # so that the answer is there before the pointer
        self._button.setAccessibleName(self.row.text)
        self._button.setEnabled(self.row.is_open is not None)
        self._button.setChecked(bool(self.row.is_open))

    def fit(self, width: int) -> int:
        self._button.setGeometry(0, 4, width, self.theme.line + 4)
        left = zoomed(_ICON_ROOM) * (1 + self.row.is_nested)
        area = QRectF(self._button.rect()).adjusted(left, 0, -4, 0)  # clear of icon and outline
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
