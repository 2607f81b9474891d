"""One command, from its start until nothing that it started runs."""

import asyncio
import time
from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from tuppence.workspace.shell.findings import Findings

if TYPE_CHECKING:
    from tuppence.workspace.network.gate import HostGate
    from tuppence.workspace.shell.launcher import Prepared
    from tuppence.workspace.shell.output import Capture


_PROGRESS_SECONDS = 1 / 30


class JobOutcome(Enum):
    EXITED = auto()
    TIMED_OUT = auto()
    RUNNING = auto()
    ENDED = auto()  # it outlived its shell, so its own status is unknown
    STOPPED = auto()


class CommandResult(Struct, frozen=True):
    """What has happened since the last result of the same command."""

    outcome: JobOutcome
    status: int | None  # of its shell, if that has exited by itself and the model has yet to hear so
    job: int  # its number, or 0 if it never became a job
    sandboxed: bool
    seconds: float
    text: str
    has_bad_bytes: bool
    saved: Path | None  # the output, when `text` is not all of it or more may come
    findings: Findings

    @property
    def failed(self) -> bool:
        return bool(self.status) or self.outcome is JobOutcome.TIMED_OUT


class Job:
    """A command with all that it started. `ended` is set once none of that runs."""

    def __init__(
        self, command: str, sandboxed: bool, output: "Capture", inspect: Callable[["Job", bool], None]
    ) -> None:
        from tuppence.workspace.shell.execution import Execution

        self.command, self.sandboxed, self.output = command, sandboxed, output
        self.number = 0  # given when it outlives its call
        self.ports: dict[int, str] = {}  # that it listens on, each with its address
        self.started = time.monotonic()
        self._ended_at: float | None = None
        self._was_stopped = self._is_status_told = False
        self.prepared: Prepared | None = None
        self.findings, self._reported = Findings(), Findings()
        self.gate: HostGate | None = None
        self.is_background = False  # from its start, if it was started as a job
        self.look: Callable[[], None] = lambda: None  # for new secret files
        self.glimpse = ""  # what it may have got of a secret file before it was stopped
        self.is_inspected = False  # for the last time
        self.execution = Execution(output, partial(inspect, self), self.may_send)
        self.began = asyncio.wrap_future(self.execution.began)
        self.exited = asyncio.wrap_future(self.execution.exited)
        self.ended = asyncio.wrap_future(self.execution.ended)
        self.ended.add_done_callback(lambda _: setattr(self, "_ended_at", time.monotonic()))

    async def stop(self) -> None:
        self._was_stopped |= not self.ended.done()
        if self.gate:
            self.gate.close()
        self.execution.stop()
        await asyncio.shield(self.ended)

    def lose_guard(self, file: Path, event: str) -> None:
        """Stop it, because its view does not cover this file. Any thread may call this."""
        if not self.findings.lost_guards:
            self.findings.lost_guards.append((file, event))
            self.execution.stop()

    def may_send(self) -> bool:
        """Whether what it has printed or sent so far may go on. Ask off the event loop, once that is in hand."""
        self.look()
        return not self.findings.lost_guards

    async def follow(
        self, goal: "asyncio.Future[Any]", timeout: float, progress: Callable[[str], None]
    ) -> None:
        """Pass its output to `progress` until `goal` is done or the time is up."""
        deadline = self._clock() + timeout
        while not goal.done() and self._clock() < deadline:
            await asyncio.wait([goal], timeout=_PROGRESS_SECONDS)
            if news := self.output.news():
                progress(news)
        await asyncio.sleep(0)  # if it has only just ended, its shell has yet to hear of that

    def report(self, most_bytes: int) -> CommandResult:
        """Its output and findings are each reported once."""
        outcome, status = self._state()
        text, is_whole = self.output.excerpt(most_bytes)
        return CommandResult(
            outcome,
            status,
            self.number,
            self.sandboxed,
            (self._ended_at or time.monotonic()) - self.started,
            text,
            self.output.had_bad_bytes(),
            self.output.path if outcome is JobOutcome.RUNNING or not is_whole else None,
            self._reported.catch_up(self.findings),
        )

    def _clock(self) -> float:
        """It stands still while the user is asked about a host."""
        return time.monotonic() - (self.gate.seconds_paused if self.gate else 0)

    def _state(self) -> tuple[JobOutcome, int | None]:
        if self._was_stopped and self.ended.done():
            return JobOutcome.STOPPED if self.number else JobOutcome.TIMED_OUT, None
        if not self.exited.done():
            return JobOutcome.RUNNING, None
        status, runs_on = self.exited.result()
        if not runs_on:
            return JobOutcome.EXITED, status
        is_known, self._is_status_told = self._is_status_told, True
        return JobOutcome.ENDED if self.ended.done() else JobOutcome.RUNNING, None if is_known else status
