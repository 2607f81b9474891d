"""Finds text in the file that is shown."""

from bisect import bisect_left
from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame

from tuppence.app.projects.paged_text import MOST_MATCHES
from tuppence.app.projects.viewing import matches_in
from tuppence.ui.files.text_view import TextView
from tuppence.ui.kit.icons import icon_button
from tuppence.ui.kit.layouts import Grow, row
from tuppence.ui.kit.tasks import Latest
from tuppence.ui.kit.theme import styled
from tuppence.ui.kit.widgets import field, label


class FileFindBar(QFrame):
    def __init__(self, view: TextView) -> None:
        super().__init__()
        self._view, self._finding = view, Latest(self)
        self._matches: Sequence[int] = ()
        self._length = 0
        self.box, self.count = field("Find in this file"), label(tone="muted")
        buttons = (
            icon_button("chevron-up", "Previous match", lambda: self.step(-1)),
            icon_button("chevron-down", "Next match", lambda: self.step(1)),
            icon_button("x", "Close find", self.dismiss),
        )
        self.setLayout(row(Grow(self.box), 6, self.count, *buttons, margins=(10, 6, 6, 7), spacing=2))
        styled(self, "tabs").hide()
        self.box.textChanged.connect(lambda: self._finding.start(self._find(jumps=True)))

    def begin(self) -> None:
        self.show()
        self.box.selectAll()
        self.box.setFocus()
        self.renew()

    def renew(self) -> None:
        self._matches = ()
        if not self.isHidden():
            self._finding.start(self._find(jumps=False))

    def dismiss(self) -> None:
        self._finding.cancel()
        self._matches = ()
        self._view.show_matches((), 0)
        self._view.setFocus()
        self.hide()

    def step(self, by: int) -> None:
        """A step of 0 goes to the first match that starts in or after the selection."""
        if self._matches:
            start, end = sorted((self._view.anchor, self._view.caret))
            at = (bisect_left(self._matches, end if by > 0 else start) + min(by, 0)) % len(self._matches)
            self._view.select(self._matches[at], self._matches[at] + self._length, centred=True)
            self.count.setText(f"{at + 1:,} of {self._total}")

    @property
    def _total(self) -> str:
        return f"{len(self._matches):,}{'+' * (len(self._matches) == MOST_MATCHES)}"

    async def _find(self, jumps: bool) -> None:
        wanted = self.box.text()
        self._matches, self._length = await matches_in(self._view.text, wanted), len(wanted)
        self._view.show_matches(self._matches, self._length)
        self.count.setText(f"{self._total} found" if self._matches else "No match" if wanted else "")
        if jumps:
            self.step(0)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.step(-1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)
        else:
            event.ignore()
