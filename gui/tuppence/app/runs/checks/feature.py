"""Runs a chat's check before and after the model's work, and sends a failure back to the model."""

import asyncio
import time

from msgspec.structs import replace

from tuppence.agent.pipeline import CheckNotMet, Feature
from tuppence.app.runs.checks.runner import as_call, run_check
from tuppence.app.runs.checks.verifying import Verifier
from tuppence.app.runs.checks.work import CheckedWork
from tuppence.app.runs.direct import DirectApprovalFeature
from tuppence.app.runs.run import Run
from tuppence.app.services.services import Services
from tuppence.core.actions import Label, Mode
from tuppence.core.checks import CheckRun, CheckStage, CheckState, CheckVerdict
from tuppence.core.errors import Remedy, ToolError
from tuppence.core.events import ToolProgress, ToolStarted
from tuppence.core.messages import (
    AssistantMessage,
    Finish,
    Message,
    Notice,
    ToolCall,
    UserMessage,
    new_call_id,
)
from tuppence.core.usage import Receipt
from tuppence.store.messages import Landmark
from tuppence.tools.registry import PreparedCall, ToolRegistry
from tuppence.tools.tool import Context
from tuppence.workspace.permissions.permissions import Access

_FAILURE = (
    "The user's check, `{command}`, failed ({how}). Fix the cause. Do not weaken the tests or how they run.\n"
    "<check_output>\n{output}\n</check_output>"
)
_STOPPED = "It was stopped."


class CheckFeature(Feature):
    def __init__(self, services: Services, run: Run, context: Context, undo: Feature) -> None:
        self._services, self._run, self._context, self._undo = services, run, context, undo
        self._command, options = run.info.check, run.options
        self._seconds = options.check_timeout or services.settings.config.check_timeout
        self._approval = DirectApprovalFeature(context.permissions, run.requests)
        self._work = CheckedWork(services, run, self._command)
        checks = (it for _, it in run.messages.landmarks(Landmark.CHECK) if isinstance(it, Notice))
        earlier = next((it.verdict for it in checks if it.verdict), None)
        # After a marked pass the changed tests are still there, so the earlier first run is kept.
        self._before = self._work.first_run if options.resumes or (earlier and earlier.is_marked) else None
        # In the window, a later message is often a question, which should not wait for the check.
        self._is_follow_up = bool(
            options.can_ask and not options.resumes and earlier and earlier.last.command == self._command
        )
        self._verifier = Verifier(services, run.info, context, self._command, self._seconds)
        self._access: Access | None = None  # of the latest run
        self._has_begun = False
        self._rounds = 0
        self._refusal = ""
        self._receipt: Receipt | None = None  # held back for the verdict

    @property
    def _plans(self) -> bool:
        return self._context.permissions.mode is Mode.PLAN

    async def before_work(self) -> None:
        if not self._is_follow_up:
            await self._begin()

    async def before_tool_call(self, call: ToolCall, label: Label, prepared: PreparedCall) -> None:
        if call.name == "task" or any(it.use.changes and not it.read_only for it in prepared.accesses):
            await self._begin()

    def before_adding(self, message: Message) -> Message:
        """All rounds share one receipt, on whatever ends them, so that one row reviews and undoes them."""
        if isinstance(message, UserMessage) and self._receipt:
            self.add(Notice("", receipt=self._receipt))
        if not isinstance(message, AssistantMessage | Notice):
            return message
        held, receipt = self._receipt, message.receipt
        if held and receipt:
            receipt = replace(receipt, start=held.start, has_acted=held.has_acted or receipt.has_acted)
        if isinstance(message, Notice):
            if not (receipt or message.verdict or message.is_error or Remedy.CONTINUE in message.remedies):
                return message
            self._receipt = None
            if held and not receipt:
                receipt = replace(held, seconds=round(time.monotonic() - self._run.started, 1))
            return replace(message, receipt=receipt)
        if not receipt:
            return message
        is_checked_next = self._has_begun and message.finish is Finish.COMPLETE
        self._receipt = receipt if is_checked_next else None
        return replace(message, receipt=None if is_checked_next else receipt)

    async def before_ending(self) -> bool:
        if not self._has_begun:
            return False
        has_worked = await self._work.note_models_changes()
        if self._plans or (self._is_follow_up and not has_worked and not self._rounds):
            if self._receipt:
                self.add(Notice("", receipt=self._receipt))
            return False
        has_changes, has_jobs = bool(self._work.changes), bool(self._context.shell.jobs)
        last = await self._check(CheckStage.AFTER)
        if has_jobs:  # a job may have changed a test while the check ran
            await self._work.note_models_changes()
        if last.status and last.problem and self._before and self._before.state is not CheckState.NOT_RUN:
            last = replace(last, state=CheckState.FAILED, problem="")  # it ran before the model's work
        if self._goes_back(last):
            self._rounds += 1
            how = "timed out" if last.status is None else f"exit {last.status}"
            self._add(last, _FAILURE.format(command=self._command, how=how, output=last.output))
            await self._work.skip_checks_changes()
            return True
        self._add(last)
        verdict = CheckVerdict(last, self._before, self._rounds, has_changes)
        if last.state is CheckState.PASSED:
            verdict = await self._verified(verdict)
        self.add(Notice(verdict.text, verdict=verdict))
        if verdict.state is not CheckState.PASSED or verdict.is_marked:
            raise CheckNotMet
        return False

    async def _begin(self) -> None:
        if self._has_begun or self._plans:
            return
        self._has_begun = True
        await self._work.note_models_changes()  # those of the task's earlier runs
        if not self._before:
            self._before = self._run.options.check_before or await self._check(CheckStage.BEFORE)
            self._add(self._before)
            await self._work.skip_checks_changes()
        await self._verifier.note_start(is_new_task=not self._work.first_run)

    def _goes_back(self, last: CheckRun) -> bool:
        """A model is not paid to mend a check that could not run, or never ended, before it began."""
        is_stuck = bool(last.problem and self._before and self._before.problem)
        return (
            last.state is CheckState.FAILED and not is_stuck and self._rounds < self._run.options.check_rounds
        )

    async def _verified(self, verdict: CheckVerdict) -> CheckVerdict:
        async def with_originals(context: Context, command: str) -> CheckRun:
            self._add(run := await self._check(CheckStage.ORIGINAL, context, command))
            return run

        assert self._access
        return await self._verifier.verified(
            verdict, self._work.changes, self._access, with_originals, self.emit
        )

    async def _check(self, stage: CheckStage, in_copy: Context | None = None, command: str = "") -> CheckRun:
        """`command` is the check as it reads in a trial copy, where undo has nothing to record."""
        run = CheckRun(new_call_id(), self._command, stage)
        call, undo = as_call(run), Feature() if in_copy else self._undo
        if self._refusal:
            return replace(run, problem=self._refusal)
        try:
            prepared = await ToolRegistry(self._context).prepare(call)
            await self._approval.before_tool_call(call, run.label, prepared)
        except ToolError as error:
            self._refusal = self._context.shell.sandbox_problem() or str(error)
            return replace(run, problem=self._refusal)
        self._access = prepared.accesses[0]
        await self._services.database.committed()  # a crash then leaves a record of the run
        try:
            await undo.before_tool_call(call, run.label, prepared)
            self.emit(ToolStarted(replace(call, name="check"), run.label))
            return await run_check(
                replace(run, command=command or self._command),
                in_copy or self._context,
                self._access,
                self._seconds,
                lambda text: self.emit(ToolProgress(call.id, text)),
            )
        except ToolError as error:
            return replace(run, problem=str(error))
        except asyncio.CancelledError:
            self._add(replace(run, problem=_STOPPED))
            raise
        finally:
            await undo.after_tool_call(call, prepared)

    def _add(self, run: CheckRun, reminder: str = "") -> None:
        self.add(Notice("", reminder=reminder, check=run))
