"""The model's to-do list, which stays above the message box while the transcript scrolls."""

from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QFrame, QWidget

from tuppence.core.messages import Checklist, StepStatus, UserMessage, checklist_in
from tuppence.ui.kit.fitted_area import FittedArea
from tuppence.ui.kit.layouts import Grow, clear, column, frame, row
from tuppence.ui.kit.tasks import Latest, Timer
from tuppence.ui.kit.theme import colors, styled, zoomed
from tuppence.ui.kit.widgets import ElidedLabel, button, label, named
from tuppence.ui.live.bridge import Bridge

_NO_STEPS = Checklist(())
_SHORT_WINDOW, _SHORT_WITH_CARD = 620, 820
_LOOKS = {StepStatus.PENDING: ("", ""), StepStatus.DOING: ("strong", ""), StepStatus.DONE: ("", "muted")}


class _Mark(QWidget):
    """A ring that is empty, or holds a dot or a tick."""

    def __init__(self, status: StepStatus) -> None:
        super().__init__()
        self._status = status
        named(self, status.capitalize())

    def sizeHint(self) -> QSize:
        return QSize(zoomed(16), self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        shades = {StepStatus.DONE: colors().good, StepStatus.DOING: colors().accent}
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.translate(self.width() / 2, self.height() / 2)
            painter.scale(self.width() / 16, self.width() / 16)
            painter.setPen(QPen(QColor(shades.get(self._status, colors().muted)), 1.3))
            painter.drawEllipse(QPointF(), 6.2, 6.2)
            if self._status is StepStatus.DONE:
                painter.drawPolyline([QPointF(-2.8, 0), QPointF(-0.8, 2), QPointF(2.8, -2)])
            elif self._status is StepStatus.DOING:
                painter.setBrush(painter.pen().color())
                painter.drawEllipse(QPointF(), 1.8, 1.8)


class TodoPanel(QFrame):
    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge, self._steps = bridge, _NO_STEPS
        self._finding = Latest(self, lambda _: None)  # the transcript reports a chat that cannot be read
        self._area: FittedArea | None = None
        self._next: QWidget | None = None  # the row of the step that is under way, or else comes next
        self._is_wanted: bool | None = None  # None until the user shows or hides the steps
        styled(self, "card").hide()
        bridge.switched.connect(self.load)
        bridge.message_added.connect(self._follow)
        bridge.requests_changed.connect(self._fit)

    def load(self) -> None:
        self._show(_NO_STEPS)
        self._finding.start(self._find())

    async def _find(self) -> None:
        messages = self._bridge.current.chat.messages
        if (position := messages.latest_checklist()) is None:
            return
        steps = checklist_in(messages[position]) or _NO_STEPS
        since = (messages[at] for at in reversed(range(position, len(messages))))
        if not (_is_finished(steps) and any(isinstance(it, UserMessage) for it in since)):
            self._show(steps)

    def _follow(self) -> None:
        """A finished list goes with the user's next message."""
        message = self._bridge.current.chat.messages[-1]
        if steps := checklist_in(message):
            self._finding.cancel()
            self._show(steps)
        elif isinstance(message, UserMessage) and _is_finished(self._steps):
            self._show(_NO_STEPS)

    def _show(self, steps: Checklist) -> None:
        self._steps = steps
        if steps.items:
            self._area = self._area or self._lay_out()
            clear(self._rows)
            rows = [_row(text, status) for text, status in steps.items]
            for line in rows:
                self._rows.addWidget(line)
            statuses = [status for _, status in steps.items]
            at = next(
                (statuses.index(it) for it in (StepStatus.DOING, StepStatus.PENDING) if it in statuses), -1
            )
            self._next = rows[at]
            self._count.setText(steps.progress)
            self._fit()
            self._scrolling.start()
        self.setVisible(bool(steps.items))

    def _lay_out(self) -> FittedArea:
        """Most chats have no list, so nothing is built until one arrives."""
        self._rows = column(margins=(0, 0, 8, 6), spacing=5)
        area = named(FittedArea(self._rows, share=0.22), "To-do list")
        area.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._doing, self._count = ElidedLabel(), label(tone="muted")
        self._fold = button("Hide", self._toggle, "flat", "muted")
        heading = row(label("To do", "strong"), Grow(self._doing), self._count, self._fold)
        self.setLayout(column(heading, area, margins=(14, 5, 6, 5), spacing=2))
        self._scrolling = Timer(self, 50, self._scroll_to_next)  # once the rows have their places
        return area

    def _scroll_to_next(self) -> None:
        if self._area and self._next:
            self._area.ensureWidgetVisible(self._next, 0, self._area.height() // 3)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _toggle(self) -> None:
        self._is_wanted = not self._is_open
        self._fit()
        self._scrolling.start()

    @property
    def _is_open(self) -> bool:
        """The list folds by itself once it is finished, and where it would crowd out the chat."""
        if self._is_wanted is not None:
            return self._is_wanted
        needed = _SHORT_WITH_CARD if self._bridge.current.is_waiting else _SHORT_WINDOW
        return self.window().height() >= zoomed(needed) and not _is_finished(self._steps)

    def _fit(self) -> None:
        if self._area:
            doing = (text for text, status in self._steps.items if status is StepStatus.DOING)
            self._area.setVisible(self._is_open)
            self._doing.setText("" if self._is_open else next(doing, ""))
            self._fold.setText("Hide" if self._is_open else "Show")


def _row(text: str, status: StepStatus) -> QWidget:
    line = row(mark := _Mark(status), Grow(label(text, *_LOOKS[status], wrap=True)))
    line.setAlignment(mark, Qt.AlignmentFlag.AlignTop)
    return frame(line)


def _is_finished(steps: Checklist) -> bool:
    return steps.done == len(steps.items)
