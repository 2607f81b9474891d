"""What a chat's commands have left running."""

from functools import partial

from PySide6.QtWidgets import QWidget

from tuppence.core.text import shortened
from tuppence.ui.kit.layouts import STRETCH, clear, column, frame, row
from tuppence.ui.kit.widgets import ElidedLabel, Remark, button, label, named, tooltip
from tuppence.ui.live.bridge import Bridge
from tuppence.ui.live.live_jobs import LiveJobs, ShownJob

_LONGEST_NAME = 80
_MOST_PORTS = 8  # for each job; the header's menu has them all


class JobsSection(QWidget):
    """Hidden while the chat has no jobs."""

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self._bridge, self._jobs = bridge, LiveJobs(bridge, self)
        self._rows, self._remark = column(spacing=6), Remark()
        self.setLayout(column(label("BACKGROUND JOBS", "heading"), self._rows, self._remark, spacing=6))
        self._jobs.changed.connect(self._show)
        self._jobs.failed.connect(self._remark.complain)
        self.hide()

    def _show(self) -> None:
        running, last_stop = self._jobs.running, self._bridge.current.chat.shell.last_stop
        clear(self._rows)
        for job in running:
            self._rows.addWidget(self._row(job))
        self._remark.say(last_stop)
        self.setVisible(bool(running or last_stop))

    def _row(self, job: ShownJob) -> QWidget:
        name = ElidedLabel(shortened(job.command, _LONGEST_NAME))
        name.setToolTip(tooltip(job.command))
        stop = named(button("Stop", partial(self._jobs.stop, job.number)), f"Stop {name.text()}")
        where = label(f"Job {job.number} · {'sandboxed' if job.sandboxed else 'no sandbox'}", tone="muted")
        chips = (
            row(
                button(f"localhost:{it}", partial(self._jobs.open, job.number, it), "chip", "accent"), STRETCH
            )
            for it in job.ports[:_MOST_PORTS]
        )
        return frame(column(row(column(name, where, spacing=0), STRETCH, stop), *chips, spacing=4))
