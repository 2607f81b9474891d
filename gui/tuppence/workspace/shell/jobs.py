"""The commands of one chat, and what they leave running."""

import asyncio
import os
import sys
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tuppence.core.errors import ToolError
from tuppence.core.listeners import Listeners
from tuppence.core.messages import Notice
from tuppence.core.secrets import Fingerprint, masked
from tuppence.core.text import shortened, some_of, well_formed
from tuppence.workspace.disk.paths import shown
from tuppence.workspace.disk.temp_folder import TempFolder
from tuppence.workspace.permissions.rulebook import SandboxPolicy
from tuppence.workspace.sandbox.set_aside import MARK, original
from tuppence.workspace.shell.running import CommandResult, Job

if TYPE_CHECKING:
    from tuppence.workspace.network.chat_network import ChatNetwork
    from tuppence.workspace.network.gate import HostGate
    from tuppence.workspace.processes.processes import Launch
    from tuppence.workspace.shell.inspection import Inspector
    from tuppence.workspace.shell.launcher import Launcher
    from tuppence.workspace.shell.ports import PortWatch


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
        on_exposed: Callable[[set[str]], object] = lambda _: None,
        caches: Path | None = None,
        project: Path | None = None,
    ) -> None:
        """Apart from `sandbox_problem` and `temp`, use it on the event loop.

        `hidden` are Tuppence's own folders. `secrets` and `saved_keys` are masked in output.
        `uncovered` gives the paths that undo has no copy of, each with the reason; they are read-only.
        `on_set_aside` is told of configuration files that a command made and the sandbox renamed.
        `on_exposed` is told of secret files that arrived in a command's sight, and are masked since.
        `project` is what `folder` is a copy of, if it is one.
        """
        self.folder = Path(os.path.realpath(folder))
        self._project = Path(os.path.realpath(project or folder))
        self.temp = TempFolder(self.folder, self._made_temp)
        self.jobs: list[Job] = []  # still running after their command returned
        self.news: list[str | Notice] = []  # what the sandbox did that the user has not been told yet
        self.last_stop = ""  # why the sandbox stopped a job, until the next command
        self._hidden, self._secrets, self._saved_keys = hidden, secrets, saved_keys
        self._uncovered, self._on_set_aside, self._caches = uncovered, on_set_aside, caches
        self._on_exposed = on_exposed
        self._listeners: Listeners[[]] = Listeners()
        self._numbered: list[Job] = []
        self._running: set[Job] = set()
        self._launcher: Launcher | None = None
        self._making = threading.Lock()
        self._inspector: Inspector | None = None
        self._ports: PortWatch | None = None

    @property
    def network(self) -> "ChatNetwork | None":
        """None until the first command."""
        return self._launcher.network if self._launcher else None

    def listen(self, listener: Callable[[], object]) -> Callable[[], None]:
        """Call `listener` whenever `jobs` or their ports change, until the returned function is called."""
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
        background: bool = False,
        gate: "HostGate | None" = None,
    ) -> CommandResult:
        """Returns when the command's shell exits or, with `background`, once it has started.

        Cancelling ends all that it started.
        """
        job = self._start(command, (policy or SandboxPolicy()) if sandboxed else None, gate, background)
        try:
            if background:
                await asyncio.wait([job.began, job.ended], return_when=asyncio.FIRST_COMPLETED)
            else:
                await job.follow(job.exited, timeout, progress)
                if not job.exited.done():
                    await job.stop()
            runs_on = job.exited.done() and job.exited.result()[1]  # raises if it could not start
            if gate and job.exited.done() and not runs_on:
                await gate.outlast_questions()
        except BaseException:
            await job.stop()
            raise
        if background or runs_on:
            self._numbered.append(job)
            job.number, job.is_background = len(self._numbered), True
            if not job.ended.done():
                self.jobs.append(job)
                self._jobs_changed()
        return job.report(most_bytes)

    def job(self, number: int) -> Job:
        """A job that runs or has ended."""
        if not 0 < number <= len(self._numbered):
            running = some_of([f"{it.number} ({shortened(it.command, 40)})" for it in self.jobs])
            others = f"Running: {running}." if running else "None is running; jobs end when Tuppence closes."
            raise ToolError(f"There is no job {number}. {others}")
        return self._numbered[number - 1]

    async def address(self, job: Job, port: int) -> str:
        """Where the user's browser finds one of a job's `ports`."""
        assert self._ports
        return await self._ports.address(job, port)

    async def close(self) -> None:
        """End every job, and remove the temp folder and the saved output."""
        await asyncio.gather(*(job.stop() for job in list(self._running)))
        if self._ports and self._ports.task:
            await self._ports.task
        if launcher := self._launcher:
            self._launcher = self._inspector = self._ports = None
            await asyncio.to_thread(launcher.network.close)
            await asyncio.to_thread(launcher.scratch.remove)

    def _made_launcher(self) -> "Launcher":
        from tuppence.workspace.shell.launcher import Launcher

        with self._making:
            self._launcher = self._launcher or Launcher(
                self.folder, self._hidden, self._uncovered, self._caches, self._project
            )
            return self._launcher

    def _made_temp(self) -> Path | None:
        if sys.platform != "linux" or self.sandbox_problem():
            return None
        scratch = self._made_launcher().scratch
        scratch.make()
        return scratch.temp

    def _jobs_changed(self) -> None:
        from tuppence.workspace.shell.ports import PortWatch

        if sys.platform == "linux" and (network := self.network):
            self._ports = self._ports or PortWatch(self.jobs, network, self._listeners.tell)
            self._ports.follow_jobs()
        self._listeners.tell()

    def _start(
        self, command: str, policy: SandboxPolicy | None, gate: "HostGate | None", background: bool
    ) -> Job:
        from tuppence.workspace.shell.inspection import Inspector
        from tuppence.workspace.shell.output import Capture

        if not self.folder.is_dir():
            raise ToolError(f"The project folder {self.folder} is gone.")
        launcher = self._made_launcher()
        secrets = tuple(self._secrets())
        unread = set(self._saved_keys()).difference(map(Fingerprint.of, secrets))
        path = launcher.scratch.next_output(in_use={job.output.path for job in self._running})
        soon = asyncio.get_running_loop().call_soon_threadsafe
        self._inspector = self._inspector or Inspector(
            launcher,
            lambda it: soon(self._report_set_aside, it),
            lambda it: soon(self.news.append, it),
            lambda it: soon(self._on_exposed, it),
        )
        inspect, watch = self._inspector.inspect, self._inspector.watch
        job = Job(masked(command, secrets), bool(policy), Capture(path, secrets, unread), inspect)
        job.is_background = background
        if gate:
            job.gate = gate
            gate.record_in(job.findings.network)
            gate.guard(job.may_send, job.findings.exposed, partial(self._gates_beside, job))

        def prepare() -> "Launch":
            # Check the jobs first, or their new settings would count as the user's own.
            for other in others:
                other.look()
                inspect(other, False)
            job.prepared = launcher.prepare(command, policy, secrets, gate, job.execution.held)
            job.output.hide(job.prepared.secrets)
            job.findings.uncovered.extend(job.prepared.uncovered.items())
            job.findings.stand_ins.extend(job.prepared.stand_ins)
            watch(job, command)
            return job.prepared.launch

        others, self.last_stop = list(self._running), ""
        job.execution.start(prepare)
        self._running.add(job)
        job.ended.add_done_callback(lambda _: self._forget(job))
        return job

    def _gates_beside(self, job: Job) -> list["HostGate"]:
        """Any thread may call this."""
        return [it.gate for it in tuple(self._running) if it.gate and it is not job]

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
        for guard, event in job.findings.lost_guards:
            self._report_stop(job, f"{self.shown(guard)} {event}")
        if job in self.jobs:
            self.jobs.remove(job)
            if job.gate:
                job.gate.close()
            self._jobs_changed()

    def _report_stop(self, job: Job, cause: str) -> None:
        why = f"“{shortened(job.command, 60)}” was stopped: {cause}"
        if job in self.jobs:
            why += ", and the sandbox cannot guard the new file from a job that already runs."
            advice = "Start the job again."
            self.last_stop = f"{why} {advice}"
            self.news.append(well_formed(" ".join(filter(None, (why, job.glimpse, advice)))))
        elif job.glimpse:  # otherwise the call's row says it all
            self.news.append(well_formed(f"{why}. {job.glimpse}"))
