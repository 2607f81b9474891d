"""Keeps a running command from the secret files and hard links that arrive after its view was made."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from tuppence.core.secrets import mask_from_now_on
from tuppence.core.text import shortened, some_of
from tuppence.workspace.content.stand_ins import LARGEST_FILE
from tuppence.workspace.disk.files import own_content
from tuppence.workspace.disk.paths import shown
from tuppence.workspace.disk.protected import PACKAGE_FOLDERS
from tuppence.workspace.sandbox.arrivals import Arrivals, Arrived
from tuppence.workspace.sandbox.caches.hard_links import separate_all, separate_file
from tuppence.workspace.sandbox.secret_files import new_secrets
from tuppence.workspace.sandbox.view import Right
from tuppence.workspace.sandbox.view_builder import SandboxSetup
from tuppence.workspace.shell.running import Job

if sys.platform == "linux":
    from tuppence.workspace.processes.writing import WriteMeter, count_next_write

assert sys.platform == "linux"

_log = logging.getLogger(__name__)

_METER_SECONDS = 0.05
_QUIET_SECONDS = 0.5  # after which an install counts as done. If it goes on, the command is paused again


class Sentry:
    """Its thread only makes a stop prompt. What keeps a secret in is a `look` before anything leaves the command."""

    def __init__(
        self,
        job: Job,
        command: str,
        folder: Path,
        setup: SandboxSetup,
        say: Callable[[str], object],
        on_exposed: Callable[[set[str]], object],
    ) -> None:
        """Make it before the command starts. `command` is its text without masks."""
        self._job, self._command, self._folder, self._setup, self._say = job, command, folder, setup, say
        self._on_exposed = on_exposed
        self._name = f"“{shortened(job.command, 60)}”"
        self._arrivals = Arrivals(folder, setup)
        self._meter = WriteMeter(folder, job.execution.processes, setup.began_ns)
        self._judged: set[bytes] = set()  # the contents of the secret files that it was not stopped for
        self._linked: dict[str, os.stat_result] = {}
        self._installed_at, self._metered_at = 0.0, time.monotonic()
        self._glimpsed: Path | None = None  # the secret file that it was stopped for
        self._written: set[str] = set()  # since that file arrived
        self._lock, self._is_closed = threading.RLock(), False
        threading.Thread(target=self._run, name="command sentry", daemon=True).start()

    def look(self) -> None:
        """Deal with all that has arrived up to this moment. Any thread may call this."""
        with self._lock:
            if self._is_closed:
                return
            try:
                self._keep_from_secrets(arrived := self._arrivals.take())
            except Exception:
                _log.exception("The project could not be watched for new secret files")
                self._job.lose_guard(self._folder, "could not be watched")
                return
            self._linked |= arrived.linked
            self._written.update(arrived.others if self._glimpsed else ())
            if arrived.is_installing:
                self._installed_at = time.monotonic()

    def close(self) -> None:
        """Call it once the command has ended."""
        with self._lock:
            self.look()
            self._is_closed = True
        if self._glimpsed:
            files = some_of([shown(Path(it), self._folder) for it in sorted(self._written)])
            self._job.glimpse = (
                "It may have read the file just before it stopped, so its last output and traffic were dropped."
                + (files and f" Check for a copy in what changed in that moment: {files}.")
            )

    def _run(self) -> None:
        while self._keep_watch():
            with self._lock:
                linked, self._linked = self._linked, {}
            if linked:
                self._unlink(linked)

    def _keep_watch(self) -> bool:
        """Wait for the next arrival, or a moment. False once there is nothing left to do."""
        self._arrivals.wait(_METER_SECONDS)
        with self._lock:
            if not self._is_closed and time.monotonic() - self._metered_at >= _METER_SECONDS:
                self._meter.read()
                self._metered_at = time.monotonic()
            self.look()
            return not (self._is_closed or self._job.findings.lost_guards)

    def _keep_from_secrets(self, arrived: Arrived) -> None:
        values: dict[str, set[str]] = {}  # by file
        for path in arrived.replaced:
            self._stop(Path(path), "was replaced")
        for path in (*arrived.replaced, *arrived.secret, *arrived.vanished):
            content = own_content(file := Path(path), LARGEST_FILE)
            if content in self._judged:
                continue
            secrets = new_secrets(file, content, self._setup.view.replacements.values(), self._command)
            if secrets is not None and path not in arrived.replaced:
                if self._may_be_own(path, arrived.secret.get(path)):
                    self._job.findings.exposed.append(file)
                else:
                    self._stop(file, "was saved")
            if secrets:
                values[path] = secrets
            self._judged.update([content] * (0 < len(content) < LARGEST_FILE))
        for path in arrived.secret:
            count_next_write(path)
        if values:
            mask_from_now_on(every := set().union(*values.values()))
            self._job.output.hide(every)
            self._on_exposed({*values})

    def _may_be_own(self, path: str, status: os.stat_result | None) -> bool:
        # A job may write its log at any moment, so that says nothing about who saved this file.
        if self._job.is_background or self._setup.view.right_at(path) is not Right.WRITE:
            return False
        return not status or self._could_have_written(status)

    def _could_have_written(self, *files: os.stat_result) -> bool:
        with self._lock:
            self._meter.read()
            return all(map(self._meter.could_have_written, files))

    def _stop(self, file: Path, event: str) -> None:
        if not self._glimpsed:
            self._glimpsed = file
            self._job.execution.pause()
            self._job.lose_guard(file, event)

    def _unlink(self, files: dict[str, os.stat_result]) -> None:
        """Pause the command until these hard links are copies. Links that it made itself are not reported."""
        self._job.execution.pause()
        tops = {self._packages_around(it) for it in files}
        try:
            if self._could_have_written(*files.values()):
                for file in files:
                    separate_file(Path(file))
            else:
                self._outlast_install(tops)
        except OSError:
            self._job.lose_guard(min(tops), "got links to your cache")
        finally:
            if not self._job.findings.lost_guards:
                self._job.execution.resume()

    def _outlast_install(self, tops: set[Path]) -> None:
        while self._keep_watch() and time.monotonic() - self._installed_at < _QUIET_SECONDS:
            pass
        with self._lock:
            tops.update(map(self._packages_around, self._linked))
            self._linked = {}
        for top in tops:
            if os.path.isdir(top):
                separate_all(str(top))
        if (top := min(tops)) not in self._job.findings.paused_for:
            self._job.findings.paused_for.append(top)
            self._say(
                f"{self._name} was paused while packages were installed in {shown(top, self._folder)}, so that "
                "it could not change your cache through them. It runs again. Restart it if it needs them."
            )

    def _packages_around(self, file: str) -> Path:
        names = Path(file).relative_to(self._folder).parts
        depth = next(at for at, name in enumerate(names) if name in PACKAGE_FOLDERS)
        return self._folder.joinpath(*names[: depth + 1])
