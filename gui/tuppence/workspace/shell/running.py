"""One command, from its start until nothing that it started runs."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from tuppence.workspace.shell.findings import Findings

if TYPE_CHECKING:
    from tuppence.workspace.shell.launcher import Prepared
    from tuppence.workspace.shell.output import Capture


class CommandResult(Struct, frozen=True):
    status: int | None  # None after a timeout
    seconds: float
    text: str
    is_job: bool
    saved: Path | None  # the output, when `text` is not all of it or more may come
    findings: Findings


class Job:
    """A command with all that it started. `ended` is set once none of that runs."""

    def __init__(
        self, command: str, sandboxed: bool, output: "Capture", inspect: Callable[["Job", bool], None]
    ) -> None:
        from tuppence.workspace.shell.execution import Execution

        self.command, self.sandboxed, self.output = command, sandboxed, output
        self.started = time.monotonic()
        self.prepared: Prepared | None = None
        self.findings, self._reported = Findings(), Findings()
        self.is_inspected = False  # for the last time
        self.execution = Execution(output, partial(inspect, self))
        self.exited = asyncio.wrap_future(self.execution.exited)
        self.ended = asyncio.wrap_future(self.execution.ended)

    async def stop(self) -> None:
        self.execution.stop()
        await asyncio.shield(self.ended)

    def report(self, status: int | None, is_job: bool, most_bytes: int) -> CommandResult:
        """Each finding is reported once."""
        text, is_whole = self.output.excerpt(most_bytes)
        saved = self.output.path if is_job or not is_whole else None
        seconds = time.monotonic() - self.started
        return CommandResult(status, seconds, text, is_job, saved, self._reported.catch_up(self.findings))
