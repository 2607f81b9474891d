"""Where the keyboard's focus goes, and how it shows."""

from collections.abc import Iterator
from typing import cast

from PySide6.QtCore import QEvent, QObject, QRectF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QCheckBox,
    QLayout,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QRadioButton,
    QScrollArea,
    QWidget,
)
from shiboken6 import isValid

from tuppence.ui.kit.theme import colors


def move_focus(window: QWidget, forward: bool) -> bool:
    """Move the focus in reading order. Qt uses creation order, and many widgets are created late."""
    widgets, current = list(_in_reading_order(window)), window.focusWidget()
    if not forward:
        widgets.reverse()
    after = widgets.index(current) + 1 if current in widgets else 0
    target = next(filter(_is_stop, widgets[after:] + widgets[:after]), None)
    if target and target is not current:
        target.setFocus(Qt.FocusReason.TabFocusReason if forward else Qt.FocusReason.BacktabFocusReason)
    return bool(target)


def _is_stop(widget: QWidget) -> bool:
    if isinstance(widget, QScrollArea) and not widget.verticalScrollBar().maximum():
        return False  # no key would do anything there
    return bool(widget.focusPolicy() & Qt.FocusPolicy.TabFocus) and not widget.focusProxy()


def _in_reading_order(widget: QWidget) -> Iterator[QWidget]:
    """The widget and its descendants: in layout order, then the rest from the top left."""
    yield widget
    children = [child for child in widget.children() if isinstance(child, QWidget)]
    children.sort(key=lambda child: (child.y(), child.x()))
    for child in dict.fromkeys([*_laid_out(widget.layout(), children), *children]):
        if child.isVisible() and child.isEnabled() and not child.isWindow():
            yield from _in_reading_order(child)


def _laid_out(layout: QLayout | None, children: list[QWidget]) -> list[QWidget]:
    """The children in layout order. Avoid `itemAt`: its Python wrappers can outlive their items."""
    if layout is None:
        return []
    places = {layout.indexOf(child): [child] for child in children}
    for inner in layout.children():
        if isinstance(inner, QLayout):
            places[layout.indexOf(inner)] = _laid_out(inner, children)
    return [child for place in sorted(places) if place >= 0 for child in places[place]]


class FocusKeeper(QObject):
    """Outlines the widget that has the keyboard focus, and makes Enter press a focused button."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._by_keys = False
        self._ring: _Ring | None = None
        cast(QApplication, QApplication.instance()).focusChanged.connect(self._follow)

    def _follow(self, _: QWidget | None, target: QWidget | None) -> None:
        if self._ring and isValid(self._ring):
            self._ring.hide()
            self._ring.deleteLater()
        self._ring = None
        if target is None:
            return
        tabbed = Qt.WidgetAttribute.WA_KeyboardFocusChange
        if QApplication.mouseButtons():
            self._by_keys = False
        elif target.window().testAttribute(tabbed) or QApplication.keyboardModifiers():
            self._by_keys = True
        target.window().setAttribute(tabbed, False)  # Qt sets it at each Tab, and never clears it
        if isinstance(target, QPushButton):
            target.installEventFilter(self)
        if _is_filled(target) or (self._by_keys and _is_stop(target) and not _marks_itself(target)):
            self._ring = _Ring(target)

    def eventFilter(self, button: QObject, event: QEvent) -> bool:
        if not (isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress):
            return False
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if is_enter and isinstance(button, QPushButton) and not event.isAutoRepeat():
            button.click()
        return is_enter


def _is_filled(widget: QWidget) -> bool:
    """Whether the widget has the outline's colour, so that the outline must be drawn inside it."""
    return bool(widget.property("kind") in ("primary", "send"))


def _marks_itself(widget: QWidget) -> bool:
    """Whether the widget shows its own focus, with a border or a caret."""
    if isinstance(widget, QPlainTextEdit):
        return not widget.isReadOnly()
    return isinstance(widget, QAbstractButton | QLineEdit) and not isinstance(
        widget, QCheckBox | QRadioButton
    )


class _Ring(QWidget):
    def __init__(self, target: QWidget) -> None:
        super().__init__(target)
        self._is_inside = _is_filled(target)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.resize(target.size())
        target.installEventFilter(self)
        self.show()

    def paintEvent(self, event: QPaintEvent) -> None:
        color, inset = (colors().on_accent, 3.5) if self._is_inside else (colors().accent, 0.5)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(color))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(inset, inset, -inset, -inset), 4, 4)

    def eventFilter(self, target: QObject, event: QEvent) -> bool:
        if isinstance(event, QResizeEvent):
            self.resize(event.size())
        return False
