"""A row of buttons that goes on in the next line where it does not fit."""

from itertools import pairwise

from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QPushButton, QSizePolicy, QWidget

_GAP = 8


class FlowRow(QWidget):
    def __init__(self, *widgets: QWidget) -> None:
        super().__init__()
        self._widgets: list[QWidget] = []
        self._at_the_right: QWidget | None = None
        self._wordings: dict[QPushButton, tuple[str, str]] = {}
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        for widget in widgets:
            self.add(widget)

    def add(self, widget: QWidget, before: QWidget | None = None, at_the_right: bool = False) -> None:
        is_hidden = widget.isHidden() and widget.testAttribute(Qt.WidgetAttribute.WA_WState_ExplicitShowHide)
        widget.setParent(self)
        widget.setVisible(not is_hidden)
        self._widgets.insert(self._widgets.index(before) if before else len(self._widgets), widget)
        self._at_the_right = widget if at_the_right else self._at_the_right
        for first, second in pairwise(self._widgets):
            self.setTabOrder(first, second)
        self._arrange()

    def allow_shorter(self, button: QPushButton, text: str) -> None:
        """The button shows this text where the row would not fit in one line otherwise."""
        self._wordings[button] = button.text(), text
        button.setAccessibleName(button.text())
        button.setToolTip(button.text())

    def clear(self) -> None:
        for widget in self._widgets:
            widget.hide()
            widget.deleteLater()
        self._widgets, self._at_the_right = [], None
        self._arrange()

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Resize, QEvent.Type.Show):
            self._arrange()
        return super().event(event)

    def _arrange(self) -> None:
        shown = [it for it in self._widgets if not it.isHidden()]
        self._choose_wordings(shown)
        height = max((it.sizeHint().height() for it in shown), default=0)
        x = y = 0
        for widget in shown:
            width = min(widget.sizeHint().width(), self.width())
            # The button at the right is not left alone in a line, if its neighbour can go along.
            is_paired = shown[-2:] == [widget, self._at_the_right] and _width_of(shown[-2:]) <= self.width()
            if x and x + (_width_of(shown[-2:]) if is_paired else width) > self.width():
                x, y = 0, y + height + _GAP
            widget.setGeometry(self.width() - width if widget is self._at_the_right else x, y, width, height)
            x += width + _GAP
        self.setFixedHeight(y + height)

    def _choose_wordings(self, shown: list[QWidget]) -> None:
        for button, (full, short) in self._wordings.items():
            advance = button.fontMetrics().horizontalAdvance
            # The two measures can differ by a pixel, which must not make the text flip back and forth.
            growth = 0 if button.text() == full else advance(full) - advance(short) + _GAP
            button.setText(full if _width_of(shown) + growth <= self.width() else short)


def _width_of(widgets: list[QWidget]) -> int:
    return sum(it.sizeHint().width() + _GAP for it in widgets) - _GAP
