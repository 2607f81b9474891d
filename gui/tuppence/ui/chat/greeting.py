"""What an empty chat shows: a question, and the bundled commands as ways to begin."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QWidget

from tuppence.ui.kit.layouts import STRETCH, column, row
from tuppence.ui.kit.widgets import button, label

_STARTERS = {
    "explain": "Explain this project",
    "review": "Review my changes",
    "write-tests": "Write tests",
    "doc-comments": "Add doc comments",
    "write-agents-md": "Write AGENTS.md",
    "": "All commands…",
}


class Greeting(QWidget):
    command_wanted = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._question = label(kind="headline", tone="muted", wrap=True)
        self._question.setAlignment(Qt.AlignmentFlag.AlignCenter)
        starters = QGridLayout()
        for place, (command, text) in enumerate(_STARTERS.items()):
            starters.addWidget(button(text, partial(self.command_wanted.emit, command)), *divmod(place, 2))
        self.setLayout(column(STRETCH, self._question, row(STRETCH, starters, STRETCH), STRETCH, spacing=20))
        # While a transcript covers it, its size must not squeeze a card below.
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def show_project(self, project: Path | None) -> None:
        self._question.setText(f"What shall we do{f' in {project.name}' if project else ''}?")
