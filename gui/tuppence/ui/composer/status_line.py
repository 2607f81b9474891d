"""The spinner, what the agent is doing, and for how long."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from tuppence.app.display.figures import clock
from tuppence.core.events import Status
from tuppence.ui.kit.layouts import STRETCH, row
from tuppence.ui.kit.menus import key_text
from tuppence.ui.kit.tasks import PacedTimer, Timer
from tuppence.ui.kit.theme import follow_zoom, zoomed
from tuppence.ui.kit.widgets import ElidedLabel, button, label
from tuppence.ui.live.bridge import Bridge

_ROOM_FOR_KEYS = 440


class StatusLine(QWidget):
    retry_wanted = Signal()
    answer_wanted = Signal()

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge = bridge
        self.frame = label(tone="accent")
        self.status = ElidedLabel()
        self.elapsed = label(tone="muted")
        self._retry = button("Retry", self.retry_wanted.emit, "flat", "accent")
        self._answer = button("Answer", self.answer_wanted.emit, "flat", "muted")
        self._stop = button("Stop", lambda: bridge.current.chat.stop(), "flat", "muted")
        buttons = self._retry, self._answer, self._stop
        self.setLayout(row(self.frame, self.status, self.elapsed, STRETCH, *buttons))
        follow_zoom(self, self._fit)
        self._clock = Timer(self, 250, self._show, repeats=True)  # moves the time alone, never the spinner
        self._soon = PacedTimer(self, 16, 50, self._show)  # one step changes the status several times
        bridge.status_changed.connect(self._follow)
        bridge.switched.connect(self._show)
        self._show()

    def _follow(self) -> None:
        if not (self._bridge.current.spinner.status and self._clock.isActive()):  # a run starts or ends
            self._show()
        else:
            self._soon.schedule()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        """Where room is short, the keys' names give way to the status."""
        has_room = self.width() >= zoomed(_ROOM_FOR_KEYS)
        self._answer.setText("Answer" + f"  {key_text('Ctrl+R')}" * has_room)
        self._stop.setText("Stop" + "  Esc" * has_room)
        self.setFixedHeight(self.fontMetrics().height() + 14)

    def _show(self) -> None:
        spinner = self._bridge.current.spinner
        status = spinner.status
        self.frame.setText(spinner.frame if status else "")
        self.status.setText(spinner.label)
        self.elapsed.setText(clock(spinner.seconds) if status else "")
        self._stop.setVisible(bool(status))
        self._answer.setVisible(self._bridge.current.is_waiting)
        self._retry.setVisible(bool(status and status.status is Status.STALLED))
        if not status:
            self._clock.stop()
        else:
            self._clock.schedule()
