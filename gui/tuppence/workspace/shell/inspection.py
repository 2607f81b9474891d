"""Checks what sandboxed commands have done, while they run and when they end."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path

from tuppence.core.messages import Notice
from tuppence.workspace.shell.git_news import notices, worth_telling
from tuppence.workspace.shell.launcher import Launcher
from tuppence.workspace.shell.running import Job

_log = logging.getLogger(__name__)


class Inspector:
    def __init__(
        self,
        launcher: Launcher,
        on_set_aside: Callable[[list[Path]], object],
        tell: Callable[[Notice], object],
    ) -> None:
        self._launcher, self._on_set_aside = launcher, on_set_aside
        self._tell = tell
        self._lock = threading.Lock()

    def inspect(self, job: Job, is_last: bool) -> None:
        """Add to the job's findings. Called on the commands' threads."""
        if not (job.prepared and (watcher := job.prepared.watcher)):
            return
        found = job.findings
        try:
            with self._lock:
                if job.is_inspected:
                    return
                job.is_inspected = is_last
                for published in self._launcher.publish(job.prepared, is_last=is_last):
                    problems = [it for it in published.problems if it not in found.git_problems]
                    found.git_problems.extend(problems)
                    found.dropped.extend(dropped := worth_telling(published.dropped, job.command))
                    for notice in notices(dropped, problems):
                        self._tell(notice)
                if moved := self._launcher.set_aside_new(watcher, is_last=is_last):
                    found.set_aside.extend(moved)
                    self._on_set_aside(moved)
                if not (found.lost_guards or is_last) and (path := watcher.lost_guard()):
                    found.lost_guards.append(path)
                    job.execution.stop()
        except Exception:
            _log.exception("The project could not be checked for new settings")
