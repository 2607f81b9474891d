"""The job tool."""

from functools import partial
from typing import Annotated

from msgspec import Meta

from tuppence.core.errors import ToolError
from tuppence.tools.builtin.shell import LONGEST_TIMEOUT, SHOWN_BYTES, USUAL_TIMEOUT
from tuppence.tools.tool import Context, Count, LivePlan, Progress, Tool, ToolOutput
from tuppence.workspace.permissions.permissions import Access, Use

_ACTIONS = ["output", "wait", "stop"]


class ManageJob(Tool, frozen=True):
    name = "job"
    verb = "Job"
    description = "Get a job's new output, wait for its end (timeout: seconds) or stop it."

    id: int
    action: Annotated[str, Meta(extra_json_schema={"enum": _ACTIONS})]
    timeout: Count = USUAL_TIMEOUT

    def subject(self) -> str:
        return f"{self.id}: {self.action}"

    def accesses(self, context: Context) -> tuple[Access, ...]:
        folder, awaits_job = context.permissions.folder, self.action == "wait"
        return (Access(folder, Use.INVOKE, subject=self.action, awaits_job=awaits_job),)

    def plan(self, context: Context, accesses: tuple[Access, ...]) -> LivePlan:
        if self.action not in _ACTIONS:
            raise ToolError(f"action is one of: {', '.join(_ACTIONS)}.")
        if self.timeout > LONGEST_TIMEOUT:
            raise ToolError(f"timeout is in seconds, {LONGEST_TIMEOUT} at most.")
        return LivePlan(partial(self._run, context))

    async def _run(self, context: Context, progress: Progress) -> ToolOutput:
        from tuppence.tools.builtin.shell_notes import described

        job = context.shell.job(self.id)
        if self.action == "wait":
            await job.follow(job.ended, self.timeout or USUAL_TIMEOUT, progress)
        elif self.action == "stop":
            await job.stop()
        return described(job.report(min(SHOWN_BYTES, context.output_bytes)), context.shell, is_start=False)
