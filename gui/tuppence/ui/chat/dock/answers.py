"""A card's buttons. The first is always at the bottom left, and the last at the bottom right."""

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QLineEdit, QSizePolicy, QWidget

from tuppence.ui.kit.widgets import button

_GAP = 8
_MOST_ABOVE = 1 / 8  # of the window's height


class Answers(QWidget):
    """The others stand between those two. Those that do not fit there go in lines above.

    In a low window, where those lines would crowd out what is asked, they wait behind a button.
    """

    def __init__(self) -> None:
        super().__init__()
        self._controls: tuple[QWidget, ...] = ()
        self._more = button("More…", self._arrange)
        self._more.setParent(self)
        self._more.setCheckable(True)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def offer(self, *controls: QWidget, focus: QWidget | None = None) -> None:
        """Show these in place of any others, and move the focus to `focus`."""
        before, self._controls = self._controls, controls
        for control in controls:
            control.setParent(self)
            control.show()
        if focus:
            focus.setFocus(Qt.FocusReason.OtherFocusReason)
        for control in before:
            control.setVisible(control in controls)
        self._arrange()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QResizeEvent) or event.type() == QEvent.Type.LayoutRequest:
            self._arrange()
        return super().event(event)

    def _arrange(self) -> None:
        if not self._controls:
            return
        height = max(it.sizeHint().height() for it in self._controls)
        first, *between, last = self._controls
        lines = self._lines(first, between, last)
        is_crowded = (len(lines) - 1) * (height + _GAP) > self.window().height() * _MOST_ABOVE
        if is_crowded and self._more.isChecked():
            lines = self._lines(first, [self._more, *between], last)
        elif is_crowded and not any(it.hasFocus() for it in between):
            lines = self._lines(first, [self._more], last)
        for control in (*self._controls, self._more):
            control.setVisible(any(control in line for line in lines))
        for number, line in enumerate(lines):
            x, slack = 0, self.width() - self._width_of(line)
            for control in line:
                width = min(control.sizeHint().width(), self.width())
                if isinstance(control, QLineEdit) and control.maximumWidth() > self.width():
                    width, slack = width + max(slack, 0), 0
                width = min(width, control.maximumWidth())
                if control is self._controls[-1]:
                    x = self.width() - width
                control.setGeometry(x, number * (height + _GAP), width, height)
                x += width + _GAP
        self.setFixedHeight(len(lines) * (height + _GAP) - _GAP)

    def _lines(self, first: QWidget, between: list[QWidget], last: QWidget) -> list[list[QWidget]]:
        bottom, between = [first], list(between)
        while between and self._width_of([*bottom, between[0], last]) <= self.width():
            if isinstance(between[0], QLineEdit) and self._width_of([*bottom, *between, last]) > self.width():
                break  # a field stays beside the button that follows it
            bottom.append(between.pop(0))
        if self._width_of([*bottom, last]) > self.width():
            between.append(bottom.pop())
        lines: list[list[QWidget]] = []
        for control in between:
            if not lines or self._width_of([*lines[-1], control]) > self.width():
                lines.append([])
            lines[-1].append(control)
        return [*lines, [*bottom, last]]

    @staticmethod
    def _width_of(line: list[QWidget]) -> int:
        return sum(min(it.sizeHint().width(), it.maximumWidth()) + _GAP for it in line) - _GAP
