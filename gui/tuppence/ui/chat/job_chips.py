"""A chip for each port of the chat's jobs, and a menu of all its jobs."""

from functools import partial
from pathlib import PurePath

from PySide6.QtWidgets import QWidget

from tuppence.core.text import counted, shortened
from tuppence.ui.kit.icons import IconButton
from tuppence.ui.kit.layouts import clear, row
from tuppence.ui.kit.pickers import Menu, Picker
from tuppence.ui.kit.widgets import named, tooltip
from tuppence.ui.live.bridge import Bridge
from tuppence.ui.live.live_jobs import LiveJobs

_MOST_CHIPS = 2  # the menu has every port


class JobChips(QWidget):
    """Hidden while the chat has no jobs."""

    def __init__(self, bridge: Bridge) -> None:
        super().__init__()
        self.jobs = LiveJobs(bridge, self)
        self._chips, self._all = row(spacing=6), Picker("Jobs", self._offer_all)
        self.setLayout(row(self._chips, self._all, spacing=6))
        self._is_brief = False
        self.jobs.changed.connect(self._show)
        self.hide()

    def set_brief(self, is_brief: bool) -> None:
        if is_brief != self._is_brief:
            self._is_brief = is_brief
            self._show()

    def _show(self) -> None:
        running = self.jobs.running
        clear(self._chips)
        ports = [(job, port) for job in running for port in job.ports]
        for job, port in ports[:_MOST_CHIPS]:
            program = PurePath(job.command.strip().partition(" ")[0]).name
            is_brief = self._is_brief or len(ports) > 1  # the title needs its room
            text = f":{port}" if is_brief else f"{shortened(program, 10)} · localhost:{port}"
            chip = IconButton("circle-play", text, partial(self.jobs.open, job.number, port), "chip", "blue")
            chip.setToolTip(tooltip(f"Open port {port} in your browser\n{job.command}"))
            self._chips.addWidget(named(chip, f"Open port {port}"))
        self._all.show_choice(counted(len(running), "job"))
        self.setVisible(bool(running))

    def _offer_all(self, menu: Menu) -> None:
        for job in self.jobs.running:
            menu.addSeparator()
            for port in job.ports:
                menu.add(f"Open localhost:{port}", partial(self.jobs.open, job.number, port))
            menu.add(
                f"Stop job {job.number}: {shortened(job.command, 50)}", partial(self.jobs.stop, job.number)
            )
