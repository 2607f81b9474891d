"""Pop-up menus, and the button that opens one."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtGui import QAction, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from tuppence.core.text import clipped
from tuppence.ui.kit.icons import draw_icon
from tuppence.ui.kit.theme import styled, zoomed
from tuppence.ui.kit.widgets import LONGEST_CAPTION, literal, tooltip

T = TypeVar("T")
_WIDEST_CHOICE = 260
_CHEVRON = 14


class Menu(QMenu):
    """A pop-up menu that deletes itself on closing, and never blocks the event loop."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setToolTipsVisible(True)

    def add(self, text: str, on_choose: Callable[[], object], checked: bool | None = None) -> QAction:
        action = self.addAction(literal(text))
        action.setCheckable(checked is not None)
        action.setChecked(bool(checked))
        action.triggered.connect(lambda: on_choose())
        return action


def beside(anchor: QWidget, size: QSize) -> QPoint:
    """Where a popup goes: under its button, or over it in the lower part of the window."""
    corner, window = anchor.mapToGlobal(QPoint()), anchor.window().geometry()
    screen = anchor.screen().availableGeometry()
    below = corner.y() + anchor.height() + 4
    y = below if below + size.height() <= window.bottom() else corner.y() - size.height() - 4
    x = min(corner.x(), min(window.right(), screen.right()) - size.width())
    return QPoint(max(screen.left(), x), max(screen.top(), y))


def open_menu(anchor: QWidget, fill: Callable[[Menu], object]) -> None:
    menu = Menu(anchor)
    fill(menu)
    menu.popup(beside(anchor, menu.sizeHint()))


class Picker(QPushButton):
    """A button that shows a choice, and opens the others."""

    def __init__(
        self, name: str, fill: Callable[[Menu], object] | None = None, kind: str = "flat", choice: str = ""
    ) -> None:
        super().__init__(autoDefault=False)
        self._name, self._fill = name, fill
        self.choice = ""
        self.setAccessibleName(name)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        styled(self, kind)
        if choice:
            self.show_choice(choice)
        if fill:
            self.clicked.connect(self._open)

    @classmethod
    def among(
        cls,
        name: str,
        choices: Iterable[T],
        chosen: T,
        on_choose: Callable[[T], object] = str,
        text_of: Callable[[T], str] = str,
    ) -> "Picker":
        """A picker for a fixed list of values."""

        def choose(choice: T) -> None:
            picker.show_choice(text_of(choice))
            on_choose(choice)

        def fill(menu: Menu) -> None:
            for choice in choices:
                menu.add(text_of(choice), partial(choose, choice), text_of(choice) == picker.choice)

        picker = cls(name, fill, "", text_of(chosen))
        return picker

    def show_choice(self, choice: str, detail: str = "") -> None:
        self.choice = clipped(choice, LONGEST_CAPTION)
        self._fit_text()
        self.updateGeometry()
        self.setToolTip(tooltip(f"{self._name}: {detail or choice}"))
        self.setAccessibleName(f"{self._name}: {choice}")

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint().boundedTo(QSize(zoomed(64), zoomed(100)))

    def sizeHint(self) -> QSize:
        """The size for the whole choice, even while it is elided."""
        measure = self.fontMetrics().horizontalAdvance
        wanted = min(measure(self.choice), zoomed(_WIDEST_CHOICE)) + zoomed(_CHEVRON)
        return super().sizeHint() + QSize(wanted - measure(self.text()) if self.choice else 0, 0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_text()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        side, margin = zoomed(_CHEVRON), 3 if self.property("kind") == "flat" else 7
        with QPainter(self) as painter:
            box = QRect(self.width() - side - margin, 1, side, self.height())
            draw_icon(painter, box, "chevron-down", size=_CHEVRON)

    def _fit_text(self) -> None:
        if self.choice:
            metrics = self.fontMetrics()
            room = self.width() - super().sizeHint().width() + metrics.horizontalAdvance(self.text())
            room -= zoomed(_CHEVRON)
            fitted = metrics.elidedText(self.choice, Qt.TextElideMode.ElideMiddle, room + 2)
            self.setText(literal(fitted))

    def _open(self) -> None:
        assert self._fill
        open_menu(self, self._fill)
