"""The commands of one chat, and what they leave running."""

import asyncio
import logging
import os
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from tuppence.core.errors import ToolError
from tuppence.core.listeners import Listeners
from tuppence.core.secrets import Fingerprint, masked
from tuppence.core.text import shortened, some_of, well_formed
from tuppence.workspace.disk.paths import shown
from tuppence.workspace.permissions.rulebook import SandboxPolicy
from tuppence.workspace.sandbox.set_aside import MARK, original

if TYPE_CHECKING:
    from tuppence.workspace.git.dropped import Dropped
    from tuppence.workspace.processes.processes import Launch
    from tuppence.workspace.shell.launcher import Launcher, Prepared
    from tuppence.workspace.shell.output import Capture

_log = logging.getLogger(__name__)

_PROGRESS_SECONDS = 1 / 30


class Job:
    """A command with all that it started. `ended` is set once none of that runs."""

    def __init__(
        self, command: str, sandboxed: bool, output: "Capture", inspect: Callable[["Job", bool], None]
    ) -> None:
        from tuppence.workspace.shell.execution import Execution

        self.command, self.sandboxed, self.output = command, sandboxed, output
        self.started = time.monotonic()
        self.prepared: Prepared | None = None
        self.set_aside: list[Path] = []
        self.git_problems: dict[str, None] = {}  # what git did that the real repository did not take
        self.dropped: list[Dropped] = []
        self.is_inspected = False  # for the last time
        self.lost_guard: Path | None = None  # why it was stopped
        self.execution = Execution(output, partial(inspect, self))
        self.exited = asyncio.wrap_future(self.execution.exited)
        self.ended = asyncio.wrap_future(self.execution.ended)

    async def stop(self) -> None:
        self.execution.stop()
        await asyncio.shield(self.ended)


class CommandResult(Struct, frozen=True):
    status: int | None  # None after a timeout
    seconds: float
    text: str
    is_job: bool
    saved: Path | None  # the output, when `text` is not all of it or more may come
    set_aside: list[Path]  # settings that it made, under their new names
    uncovered: Mapping[Path, str]  # read-only to it because undo has no copy, each with the reason
    lost_guard: Path | None  # it was stopped because somebody replaced this file
    git_problems: list[str]
    dropped: list["Dropped"]


class Shell:
    def __init__(
        self,
        folder: Path,
        hidden: Sequence[Path] = (),
        *,
        secrets: Callable[[], Collection[str]] = tuple,
        saved_keys: Callable[[], Collection[Fingerprint]] = tuple,
        uncovered: Callable[[], Mapping[Path, str]] = dict,
        on_set_aside: Callable[[list[Path]], object] = lambda _: None,
    ) -> None:
        """Apart from `sandbox_problem`, use it on the event loop.

        `hidden` are Tuppence's own folders. `secrets` and `saved_keys` are masked in output.
        `uncovered` gives the paths that undo has no copy of, each with the reason; they are read-only.
        `on_set_aside` is told of configuration files that a command made and the sandbox renamed.
        """
        self.folder = Path(os.path.realpath(folder))
        self.jobs: list[Job] = []  # still running after their command returned
        self.news: list[str] = []  # what the sandbox did that the user has not been told yet
        self.last_stop = ""  # why the sandbox stopped a job, until the next command
        self._hidden, self._secrets, self._saved_keys = hidden, secrets, saved_keys
        self._uncovered, self._on_set_aside = uncovered, on_set_aside
        self._listeners: Listeners[[]] = Listeners()
        self._running: set[Job] = set()
        self._launcher: Launcher | None = None
        self._inspecting = threading.Lock()

    def listen(self, listener: Callable[[], object]) -> Callable[[], None]:
        """Call `listener` whenever `jobs` changes, until the returned function is called."""
        return self._listeners.listen(listener)

    def sandbox_problem(self) -> str:
        """Why commands in this folder have no sandbox, and what to do. Empty when they have one."""
        from tuppence.workspace.sandbox.choice import sandbox_problem

        if Path.home().resolve().is_relative_to(self.folder):
            return "Open a smaller folder to get a sandbox: this one holds your whole home folder."
        return sandbox_problem()

    def shown(self, path: Path) -> str:
        return well_formed(shown(path, self.folder))

    def saved_output(self, path: Path) -> bool:
        """Whether this resolved path holds the output of one of the chat's commands."""
        return self._launcher is not None and path.parent == self._launcher.scratch.outputs

    async def run(
        self,
        command: str,
        *,
        sandboxed: bool,
        timeout: float,
        most_bytes: int,
        progress: Callable[[str], None],
        policy: SandboxPolicy | None = None,
    ) -> CommandResult:
        """Returns when the command's shell exits. Cancelling ends all that it started."""
        job = self._start(command, (policy or SandboxPolicy()) if sandboxed else None)
        deadline = job.started + timeout
        try:
            while not job.exited.done() and time.monotonic() < deadline:
                await asyncio.wait([job.exited], timeout=_PROGRESS_SECONDS)
                if news := job.output.news():
                    progress(news)
            if not job.exited.done():
                await job.stop()
                status, is_job = None, False
            else:
                status, is_job = job.exited.result()
        except BaseException:
            await job.stop()
            raise
        if is_job and not job.ended.done():
            self.jobs.append(job)
            self._listeners.tell()
        text, is_whole = job.output.excerpt(most_bytes)
        saved = job.output.path if is_job or not is_whole else None
        seconds = time.monotonic() - job.started
        uncovered = job.prepared.uncovered if job.prepared else {}
        return CommandResult(
            status,
            seconds,
            text,
            is_job,
            saved,
            job.set_aside.copy(),
            uncovered,
            job.lost_guard,
            [*job.git_problems],
            job.dropped.copy(),
        )

    async def close(self) -> None:
        """End every job, and remove the temp folder and the saved output."""
        await asyncio.gather(*(job.stop() for job in list(self._running)))
        if launcher := self._launcher:
            self._launcher = None
            await asyncio.to_thread(launcher.scratch.remove)

    def _start(self, command: str, policy: SandboxPolicy | None) -> Job:
        from tuppence.workspace.shell.launcher import Launcher
        from tuppence.workspace.shell.output import Capture

        if not self.folder.is_dir():
            raise ToolError(f"The project folder {self.folder} is gone.")
        launcher = self._launcher = self._launcher or Launcher(self.folder, self._hidden, self._uncovered)
        secrets = tuple(self._secrets())
        unread = set(self._saved_keys()).difference(map(Fingerprint.of, secrets))
        path = launcher.scratch.next_output(in_use={job.output.path for job in self._running})
        inspect = partial(self._inspect, launcher, asyncio.get_running_loop())
        job = Job(masked(command, secrets), bool(policy), Capture(path, secrets, unread), inspect)

        def prepare() -> "Launch":
            # Check the jobs first, or their new settings would count as the user's own.
            for other in others:
                inspect(other, False)
            job.prepared = launcher.prepare(command, policy, secrets)
            job.output.hide(job.prepared.secrets)
            return job.prepared.launch

        others, self.last_stop = list(self._running), ""
        job.execution.start(prepare)
        self._running.add(job)
        job.ended.add_done_callback(lambda _: self._forget(job))
        return job

    def _inspect(
        self, launcher: "Launcher", loop: asyncio.AbstractEventLoop, job: Job, is_last: bool
    ) -> None:
        """Called on the command's threads."""
        if not (job.prepared and (watcher := job.prepared.watcher)):
            return
        try:
            with self._inspecting:
                if job.is_inspected:
                    return
                job.is_inspected = is_last
                for published in launcher.publish(job.prepared, is_last=is_last):
                    job.git_problems.update(dict.fromkeys(published.problems))
                    job.dropped += published.dropped
                if moved := launcher.set_aside_new(watcher, is_last=is_last):
                    job.set_aside += moved
                    loop.call_soon_threadsafe(self._report_set_aside, moved)
                if not (job.lost_guard or is_last) and (path := watcher.lost_guard()):
                    job.lost_guard = path
                    job.execution.stop()
        except Exception:
            _log.exception("The project could not be checked for new settings")

    def _report_set_aside(self, paths: list[Path]) -> None:
        names = some_of([self.shown(original(path)) for path in paths])
        each = "It" if len(paths) == 1 else "Each"
        self.news.append(
            f"A command made {names}, which git or an agent would obey. {each} is set aside, under a name that ends "
            f"in {MARK}, until you accept it or rename it back."
        )
        self._on_set_aside(paths)

    def _forget(self, job: Job) -> None:
        self._running.discard(job)
        if job in self.jobs:
            self.jobs.remove(job)
            if job.lost_guard:
                self.last_stop = (
                    f"“{shortened(job.command, 60)}” was stopped: {self.shown(job.lost_guard)} was replaced, and "
                    "the sandbox cannot guard the new file from a job that already runs. Start the job again."
                )
                self.news.append(self.last_stop)
            self._listeners.tell()
