"""Checks what sandboxed commands have done, while they run and when they end."""

import logging
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from tuppence.core.messages import Notice
from tuppence.core.text import some_of, well_formed
from tuppence.workspace.disk.paths import shown
from tuppence.workspace.sandbox import env_copies
from tuppence.workspace.sandbox.watcher import SettingsWatcher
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
        on_exposed: Callable[[set[str]], object],
    ) -> None:
        self._launcher, self._on_set_aside = launcher, on_set_aside
        self._tell, self._on_exposed = tell, on_exposed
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
                if is_last:
                    found.env_copies.extend(self._mend_env_copies(watcher))
                elif path := watcher.lost_guard():
                    job.lose_guard(path, "was replaced")
        except Exception:
            _log.exception("The project could not be checked for new settings")

    def watch(self, job: Job, command: str) -> None:
        """Give the job a sentry, before it starts."""
        if sys.platform == "linux" and job.prepared and (watcher := job.prepared.watcher):
            from tuppence.workspace.shell.sentry import Sentry

            sentry = Sentry(job, command, watcher.folder, watcher.setup, self._say, self._on_exposed)
            job.look = sentry.look
            job.execution.held.callback(sentry.close)

    def _mend_env_copies(self, watcher: SettingsWatcher) -> list[Path]:
        """Returns the `.env` files that this command made."""
        folder, secret = watcher.folder, watcher.setup.scanner.latest.secret
        new, mended = env_copies.new_copies(folder, watcher.setup, secret), env_copies.mend(folder, secret)
        for file, unset in mended.items():
            outcome = f"Fill in {some_of(unset)} there." if unset else "It now holds your real values."
            self._say(
                f"A command copied stand-ins into {shown(file, folder)}, and they were taken out. {outcome}"
            )
        for file in set(new).difference(mended):
            self._say(
                f"A command copied stand-ins into {shown(file, folder)}. They are taken out once no job runs. "
                "Stop the jobs before you use that file."
            )
        return new

    def _say(self, text: str) -> None:
        self._tell(Notice(well_formed(text)))
