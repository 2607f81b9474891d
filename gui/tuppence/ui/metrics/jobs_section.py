"""What a chat's commands have left running."""

from contextlib import ExitStack
from functools import partial

from PySide6.QtWidgets import QWidget

from tuppence.core.text import shortened, well_formed
from tuppence.ui.kit.layouts import STRETCH, clear, column, frame, row
from tuppence.ui.kit.tasks import spawn
from tuppence.ui.kit.widgets import ElidedLabel, Remark, button, label, tooltip
from tuppence.workspace.shell import Job, Shell

_LONGEST_NAME = 80
_LONGEST_TOOLTIP = 2_000


class JobsSection(QWidget):
    """Hidden while the chat has no jobs."""

    def __init__(self) -> None:
        super().__init__()
        self._shell: Shell | None = None
        self._rows, self._stopped = column(spacing=6), Remark()
        self._listening = listening = ExitStack()
        self.destroyed.connect(lambda: listening.close())
        self.setLayout(column(label("BACKGROUND JOBS", "heading"), self._rows, self._stopped, spacing=6))
        self.hide()

    def show_shell(self, shell: Shell) -> None:
        if shell is not self._shell:
            self._shell = shell
            self._listening.close()
            self._listening.callback(shell.listen(partial(self._show_jobs, shell)))
            self._show_jobs(shell)

    def _show_jobs(self, shell: Shell) -> None:
        clear(self._rows)
        for job in shell.jobs:
            self._rows.addWidget(self._row(job))
        self._stopped.say(shell.last_stop)
        self.setVisible(bool(shell.jobs or shell.last_stop))

    def _row(self, job: Job) -> QWidget:
        command = well_formed(job.command)
        name = ElidedLabel(shortened(command, _LONGEST_NAME))
        name.setToolTip(tooltip(command[:_LONGEST_TOOLTIP]))
        stop = button("Stop", lambda: spawn(self, job.stop()))
        stop.setAccessibleName(f"Stop {name.text()}")
        where = label("sandboxed" if job.sandboxed else "no sandbox", tone="muted")
        return frame(row(column(name, where, spacing=0), STRETCH, stop))
