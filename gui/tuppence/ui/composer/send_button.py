"""The button that sends the draft or, during a run with nothing to send, stops the run."""

from collections.abc import Callable

from PySide6.QtGui import QMouseEvent

from tuppence.ui.kit.icons import IconButton
from tuppence.ui.live.bridge import Bridge


class SendButton(IconButton):
    def __init__(self, bridge: Bridge, send: Callable[[], object]) -> None:
        super().__init__(
            "arrow-up", "", lambda: bridge.current.chat.stop() if self._stops else send(), "send", ""
        )
        self._bridge = bridge
        self._has_draft = self._stops = False
        bridge.status_changed.connect(self._show)
        bridge.switched.connect(self._show)

    def follow_draft(self, has_draft: bool) -> None:
        self._has_draft = has_draft
        self._show()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """Do nothing, or a double click would stop the run that it started."""

    def _show(self) -> None:
        self._stops = bool(self._bridge.current.spinner.status) and not self._has_draft
        icon, name, keys = (
            ("square-filled", "Stop the run", "(Esc)")
            if self._stops
            else ("arrow-up", "Send", "(Enter). Shift+Enter breaks the line.")
        )
        if name != self.accessibleName():
            self.show_icon(icon, name)
            self.setToolTip(f"{name} {keys}")
        self.setEnabled(self._stops or self._has_draft)
