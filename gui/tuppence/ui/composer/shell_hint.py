"""Says that Enter will run the text as a shell command, and offers to send it instead."""

from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QFrame

from tuppence.core.actions import Mode
from tuppence.ui.composer.composer import Composer
from tuppence.ui.kit.icons import Icon
from tuppence.ui.kit.layouts import Grow, row
from tuppence.ui.kit.theme import styled
from tuppence.ui.kit.widgets import ElidedLabel, button, label
from tuppence.ui.live.bridge import Bridge


class ShellHint(QFrame):
    def __init__(self, bridge: Bridge, composer: Composer) -> None:
        super().__init__(composer.parentWidget())
        self._bridge, self._editor = bridge, composer.editor
        self._words = ElidedLabel(tone="muted")
        styled(self, "card").hide()
        for change in (self._editor.textChanged, composer.choices_changed):
            change.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        if self._editor.is_shell_command:
            if not self.layout():
                self._lay_out()
            plans = self._bridge.current.chat.info.mode is Mode.PLAN
            self._words.setText("Enter runs it" + " read-only" * plans)
        self.setVisible(self._editor.is_shell_command)

    def _lay_out(self) -> None:
        as_text = button("Make it a message", self._escape, "flat")
        as_text.setToolTip("Put a space before the !")
        title = Icon("terminal", "accent"), label("Shell command", "strong")
        self.setLayout(row(*title, Grow(self._words), as_text, margins=(12, 2, 6, 2)))

    def _escape(self) -> None:
        QTextCursor(self._editor.document()).insertText(" ")
        self._editor.setFocus()
