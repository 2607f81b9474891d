"""The right pane's Changes tab."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea

from tuppence.app.changes.undo import UndoService
from tuppence.ui.changes.section import ChangesSection
from tuppence.ui.kit.layouts import STRETCH, column, frame
from tuppence.ui.kit.theme import styled
from tuppence.ui.kit.widgets import named
from tuppence.ui.live.bridge import Bridge


class ChangesTab(QScrollArea):
    def __init__(self, undo: UndoService, bridge: Bridge) -> None:
        super().__init__(widgetResizable=True)
        self.section = ChangesSection(undo, bridge)
        self.open_review, self.open_undo = self.section.open_review, self.section.open_undo
        self.setWidget(
            frame(column(self.section, self.section.placeholder, STRETCH, margins=(18, 16, 18, 16)), "panel")
        )
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        named(styled(self, "bare"), "Changed files")
