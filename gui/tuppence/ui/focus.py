"""Tab moves in reading order. Qt's own order is that of creation, and much here is made late."""

from collections.abc import Iterator

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QFrame, QLayout, QLineEdit, QPushButton, QWidget

from tuppence.ui.widgets import styled


def move_focus(window: QWidget, forward: bool) -> bool:
    widgets, current = list(_in_reading_order(window)), window.focusWidget()
    if not forward:
        widgets.reverse()
    after = widgets.index(current) + 1 if current in widgets else 0
    target = next(filter(_is_stop, widgets[after:] + widgets[:after]), None)
    if target and target is not current:
        target.setFocus(Qt.FocusReason.TabFocusReason if forward else Qt.FocusReason.BacktabFocusReason)
        if target.hasFocus() and not isinstance(target, QPushButton | QLineEdit):  # those mark it themselves
            _Ring(target).show()
    return bool(target)


def _is_stop(widget: QWidget) -> bool:
    return bool(widget.focusPolicy() & Qt.FocusPolicy.TabFocus) and not widget.focusProxy()


def _in_reading_order(widget: QWidget) -> Iterator[QWidget]:
    """As its layout lists them, and from the top left for those placed by hand."""
    yield widget
    children = [child for child in widget.children() if isinstance(child, QWidget)]
    children.sort(key=lambda child: (child.y(), child.x()))
    for child in dict.fromkeys([*_laid_out(widget.layout(), children), *children]):
        if child.isVisible() and child.isEnabled() and not child.isWindow():
            yield from _in_reading_order(child)


def _laid_out(layout: QLayout | None, children: list[QWidget]) -> list[QWidget]:
    """Without `itemAt`, whose Python objects can outlive the items that they stand for."""
    if layout is None:
        return []
    places = {layout.indexOf(child): [child] for child in children}
    for inner in layout.children():
        if isinstance(inner, QLayout):
            places[layout.indexOf(inner)] = _laid_out(inner, children)
    return [child for place in sorted(places) if place >= 0 for child in places[place]]


class _Ring(QFrame):
    """Outlines a widget until the focus leaves it."""

    def __init__(self, target: QWidget) -> None:
        super().__init__(target)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        styled(self, "ring").resize(target.size())
        target.installEventFilter(self)

    def eventFilter(self, target: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FocusOut:
            self.deleteLater()
        elif event.type() == QEvent.Type.Resize and isinstance(target, QWidget):
            self.resize(target.size())
        return False
