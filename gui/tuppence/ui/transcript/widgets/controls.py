"""The widgets of rows that can be pressed."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QMargins, QRectF, Qt, QTimer
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QPushButton, QWidget

from tuppence.core.errors import Remedy
from tuppence.ui.transcript.rows import Code, Fold, Remedies
from tuppence.ui.transcript.widgets.base import MIDDLE_LEFT, PADDING, RowWidget, TextWidget
from tuppence.ui.transcript.widgets.documents import GAP, indent

SPACING = 8
ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)


class Button(QPushButton):
    def __init__(self, parent: QWidget, text: str, action: Callable[[], object], kind: str = "") -> None:
        super().__init__(text.replace("&", "&&"), parent)
        self.setProperty("kind", kind)
        if kind == "flat":
            self.setProperty("tone", "muted")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.clicked.connect(lambda: action())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER and not event.isAutoRepeat():
            self.click()
        else:
            super().keyPressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """The second click must not press a button that has just taken the place of the first."""


class CodeWidget(TextWidget[Code]):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._copy = Button(self, "Copy", self._copied, "flat")

    def _copied(self) -> None:
        self.acted.emit(None)
        self._set_caption("Copied")
        QTimer.singleShot(1500, self, lambda: self._set_caption("Copy"))

    def _set_caption(self, caption: str) -> None:
        self._copy.setText(caption)
        self._place_button(self.width())

    def _place_button(self, width: int) -> None:
        self._copy.adjustSize()
        self._copy.move(width - self._copy.width() - 5, GAP + (self._head() - self._copy.height()) // 2)

    def _head(self) -> int:
        return self.theme.line + 13

    def margins(self, width: int) -> QMargins:
        top = GAP + self._head() + 8 if self.row.first else 0
        return QMargins(indent(self.row.nest) + PADDING, top, PADDING, 10 if self.row.last else 0)

    def fit(self, width: int) -> int:
        self._copy.setVisible(self.row.first)
        self._place_button(width)
        return super().fit(width)

    def controls(self) -> list[QWidget]:
        return [self._copy] if self.row.first else []

    def paint(self, painter: QPainter) -> None:
        row, left = self.row, indent(self.row.nest)
        self.draw_quote_bars(painter, row.nest, 0, self.height())
        box = QRectF(self.rect()).adjusted(left, GAP * row.first, 0, 0)
        self.draw_box(painter, box, "tint", "border", row.first, row.last)
        if row.first:
            painter.fillRect(QRectF(left, GAP + self._head(), box.width(), 1), self.theme.color("border"))
            painter.setFont(self.theme.mono)
            painter.setPen(self.theme.color("muted"))
            area = QRectF(left + PADDING, GAP + 1, self._copy.x() - left - PADDING, self._head())
            painter.drawText(area, MIDDLE_LEFT, row.language or "text")


class FoldWidget(RowWidget[Fold]):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._button = Button(self, "", lambda: self.acted.emit(None), "flat")

    def fit(self, width: int) -> int:
        self._button.setText(self.row.caption)
        self._button.adjustSize()
        self._button.move(width - self._button.width() if self.row.on_right else 0, 2)
        return self._button.height() + 2

    def controls(self) -> list[QWidget]:
        return [self._button]


class RemediesWidget(RowWidget[Remedies]):
    """Makes new buttons for each row, so that no focus or half-made click passes from one to the next."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._controls: list[QWidget] = []

    def controls(self) -> list[QWidget]:
        return self._controls

    def _replace(self, controls: list[QWidget]) -> None:
        for control in self._controls:
            if control.hasFocus() and (viewport := self.parentWidget()):
                viewport.setFocus()
            control.hide()
            control.deleteLater()
        self._controls = controls
        for control in controls:
            control.show()

    def fit(self, width: int) -> int:
        """Set the buttons side by side, wrapping where they do not fit."""
        x, y = 0, 4
        height = max(control.sizeHint().height() for control in self._controls)
        for control in self._controls:
            wide = min(control.sizeHint().width(), width)
            if x + wide > width:
                x, y = 0, y + height + SPACING
            control.setGeometry(x, y, wide, height)
            x += wide + SPACING
        return y + height

    def fill(self) -> None:
        self._replace(
            [
                Button(
                    self,
                    remedy.label,
                    partial(self.acted.emit, remedy),
                    "primary" if not index and remedy is not Remedy.SHOW_ITS_TRANSCRIPT else "",
                )
                for index, remedy in enumerate(self.row.remedies)
            ]
        )
