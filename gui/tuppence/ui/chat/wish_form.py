"""The choices offered when an untrusted project asks for more than the user's settings allow."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from tuppence.app.commands.batch import Batch
from tuppence.app.projects.approvals import Approvals
from tuppence.app.runs.run import Run
from tuppence.core.questions import ProjectAsks
from tuppence.ui.kit.folding_row import FoldingRow
from tuppence.ui.kit.layouts import STRETCH, column, row
from tuppence.ui.kit.widgets import button, label


class WishForm(QWidget):
    def __init__(self, approvals: Approvals, paused: Run | Batch, question: ProjectAsks) -> None:
        super().__init__()

        def answer(is_granted: bool) -> None:
            approvals.wishes |= {(question.chat, wish): is_granted for wish in question.wishes}
            paused.go_on()

        def trust() -> None:
            approvals.set_trust(Path(question.project), True, servers=())
            paused.go_on()

        keep = button("Keep my settings", lambda: answer(False), "primary")
        rules = f", such as {question.allows}" if question.allows else ""
        trusting = f"If you trust the project, its files are obeyed from now on, with what they allow{rules}."
        self.setFocusProxy(keep)
        self.setLayout(
            column(
                label(trusting, "small", "muted", wrap=True),
                FoldingRow(
                    row(keep, button("Allow in this chat", lambda: answer(True))),
                    row(button("Trust this project", trust), STRETCH, button("Stop", paused.stop)),
                ),
            )
        )
