"""A conversation. Commands go in, and events come out."""

from tuppence.workspace.shell import Shell
import asyncio
import importlib
import logging
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from tuppence.agent.features.logging import LoggingFeature
from tuppence.agent.features.metrics import MetricsFeature
from tuppence.agent.features.secrets import SecretsFeature
from tuppence.agent.features.status import StatusFeature
from tuppence.agent.pipeline import Pipeline
from tuppence.app import turns
from tuppence.app.run_options import RunOptions
from tuppence.app.saving import SavingFeature
from tuppence.app.services import Services
from tuppence.app.spending.budget import BudgetFeature
from tuppence.app.spending.caps import Allowance
from tuppence.app.undo import UndoFeature, note_for_model, summary
from tuppence.core.actions import Approval, Mode
from tuppence.core.errors import BudgetError, Remedy, TuppenceError
from tuppence.core.events import Event, MessageAdded, Outcome, QuestionAsked, RunEnded, RunEnding, RunStarted
from tuppence.core.messages import Message, Notice
from tuppence.core.questions import Cap, Question
from tuppence.core.secrets import masked
from tuppence.core.text import well_formed
from tuppence.llm.failures import Failure, ModelError
from tuppence.store.chats import ChatInfo
from tuppence.store.database import StoreError
from tuppence.store.messages import MessageLog
from tuppence.workspace.permissions import Permissions

if TYPE_CHECKING:
    from tuppence.app.agent_factory import AgentFactory
    from tuppence.workspace.undo.history import Report
    from tuppence.workspace.undo.journal import Run

_log = logging.getLogger(__name__)


class Chat:
    def __init__(self, services: Services, info: ChatInfo) -> None:
        self.info = info
        self.messages = MessageLog(services.database, info.id)
        self.listeners: list[Callable[[Event], None]] = []
        self.run: asyncio.Task[RunEnded] | None = None  # while one is under way
        self.question: Question | None = None
        self.allowance: Allowance | None = None  # of the latest run
        self._answered = asyncio.Event()
        self._services = services
        self._work: asyncio.Task[Outcome] | None = None
        self._permissions: Permissions | None = None
        self._factory: AgentFactory | None = None
        self._is_restoring = False
        self._answers: dict[str, asyncio.Future[Approval]] = {}
        if info.running:
            self.sync()

    @property
    def project(self) -> Path | None:
        return Path(self.info.project) if self.info.project else None

    @cached_property
    def shell(self) -> Shell:
        folders = self._services.folders
        return Shell(Path(self.info.project), (folders.config, folders.data), self._services.credentials.known_secrets)

    @property
    def unanswered(self) -> str:
        return turns.failed_unanswered(self.messages)

    def sync(self) -> None:
        """Take in what happened elsewhere, unless the chat is running."""
        is_idle = not (self.run or self._is_restoring)
        if is_idle and (self.info.running or self.messages.is_behind) and self.messages.lock.acquire():
            self._catch_up()
            self.messages.lock.release()

    def choose(self, model: str | None = None, mode: Mode | None = None, effort: str | None = None) -> None:
        """A mode holds at once; a model or an effort ("" for the model's own) from the next run."""
        choices = {"model": model, "mode": mode, "effort": effort}
        self._services.index.change(self.info, **{name: it for name, it in choices.items() if it is not None})
        if self._permissions:
            self._permissions.mode = self.info.mode

    def send(self, text: str, options: RunOptions, replacing: bool = False) -> asyncio.Task[RunEnded]:
        """Raises `TuppenceError` if the message was not taken. Any later failure is the run's outcome."""
        text = turns.checked(text)
        return self._start(lambda: turns.to_send(self.messages, text, self.info.mode, replacing), options)

    def resume(self, options: RunOptions) -> asyncio.Task[RunEnded]:
        """Go on after a failure, a limit or a Stop."""
        return self._start(lambda: turns.to_resume(self.messages, self.info.mode), options)

    async def restore(self, runs: Sequence["Run"], *, redo: bool = False) -> "Report":
        """Undo or redo these runs' file changes, and say so in the chat. Once begun it ends."""
        return await asyncio.shield(self._restore(runs, redo))

    def stop(self) -> None:
        if self._work and not self._work.cancelling():
            self._work.cancel()

    def answer(self, call_id: str, approval: Approval) -> None:
        if (question := self._answers.get(call_id)) and not question.done():
            question.set_result(approval)

    def go_on(self) -> None:
        """The open question has been dealt with. If its cause remains, it is asked again."""
        self.question = None
        self._answered.set()

    async def raise_cap(self, cap: Cap, limit: Decimal) -> None:
        """A run's cap is raised for this run, and any other in the settings."""
        if cap.setting:
            await self._services.settings.change({cap.setting: float(limit)})
        elif self.allowance:
            self.allowance.limit = limit
        self.go_on()

    async def _ask(self, features: Pipeline, question: Question) -> None:
        self.question = question
        self._answered.clear()
        try:
            features.emit(QuestionAsked(question))
            await self._answered.wait()
        finally:
            self.question = None

    async def _restore(self, runs: Sequence["Run"], redo: bool) -> "Report":
        self._take_lock()
        self._is_restoring = True
        try:
            report = await self._services.undo.restore(self.info.id, runs, redo=redo)
            if report.changed:
                self.messages.append(notice := Notice(summary(report), note=note_for_model(report, runs)))
                self._tell(MessageAdded(notice))
                await self._services.database.committed()
            return report
        finally:
            self._is_restoring = False
            self.messages.lock.release()

    def _take_lock(self) -> None:
        if self._is_restoring:
            raise TuppenceError("This chat's files are being restored. Wait a moment.")
        if self.run or not self.messages.lock.acquire():
            where = "already" if self.run else "in another window or terminal"
            raise TuppenceError(f"This chat is running {where}. Wait for it to end, or stop it.")
        self._catch_up()

    def _start(self, opening: Callable[[], list[Message]], options: RunOptions) -> asyncio.Task[RunEnded]:
        self._take_lock()
        features = Pipeline(self._tell)
        features.install(
            SecretsFeature(self._services.checks.secrets_in),
            SavingFeature(self._services, self.info, self.messages),
            StatusFeature(),
            MetricsFeature(self.info.last_counted),
            LoggingFeature(self.info.id, self._services.settings.config.log_content),
        )
        self._work = asyncio.create_task(self._run_agent(features, options))
        self.run = asyncio.create_task(self._see_through(self._work, features, len(self.messages)))
        features.emit(RunStarted())
        for message in opening():
            features.add(message)
        return self.run

    async def _run_agent(self, features: Pipeline, options: RunOptions) -> Outcome:
        if self._factory is None:
            await asyncio.to_thread(importlib.import_module, "tuppence.app.agent_factory")
            from tuppence.app.agent_factory import AgentFactory

            project, folders = Path(self.info.project), self._services.folders
            grants = self._services.approvals.of_chat(self.info.id, project)
            self._permissions = Permissions(project, self.info.mode, (folders.config, folders.data), grants)
            self._permissions.cannot_undo = partial(self._services.undo.cannot_undo, project)
            self._factory = AgentFactory(self._services, project, self._permissions, self.shell)
        features.history[:] = turns.for_the_model(await self.messages.load())
        agent = await self._factory.create(self.info, options, features, self._answers)
        from tuppence.tools.registry import changing

        features.install(UndoFeature(self._services.undo, self.info, self.messages, changing))
        self.allowance = Allowance.of(options.max_cost, self._services.settings.config.budget.run)
        ask = partial(self._ask, features) if options.can_ask else None
        features.install(BudgetFeature(self._services, self.info, self.allowance, ask))
        return await agent.run()

    async def _see_through(self, work: asyncio.Task[Outcome], features: Pipeline, start: int) -> RunEnded:
        """Never cancelled itself, so that a run ends properly however its work does."""
        await asyncio.wait([work])
        error = None
        if work.cancelled():
            features.add(Notice("Stopped.", remedies=(Remedy.CONTINUE,)))
        elif cause := work.exception():
            error = self._report(cause, features)
        features.emit(RunEnding())
        self.info.running = False
        self._services.index.save(self.info)
        try:
            await self._services.database.committed()
            self.messages.lock.release()
        except StoreError as unsaved:
            error = error if isinstance(error, StoreError) else self._report(unsaved, features)
        outcome = Outcome.FAILED if error else Outcome.STOPPED if work.cancelled() else work.result()
        outcome = Outcome.BUDGET if isinstance(error, BudgetError) else outcome
        ended = RunEnded(outcome, turns.last_answer(self.messages[start:]), error)
        self.run = self._work = None
        features.emit(ended)
        return ended

    def _report(self, error: BaseException, features: Pipeline) -> TuppenceError:
        if not isinstance(error, TuppenceError):
            _log.error("A run broke", exc_info=error)
            fault = masked(well_formed(repr(error)), self._services.credentials.known_secrets())
            error = TuppenceError(
                f"Tuppence itself had a fault: {fault}. Your chat is safe; retry.", Remedy.RETRY
            )
        if isinstance(error, ModelError) and error.failure is Failure.BAD_KEY:
            self._services.checks.note_rejection(error, self.project)
        features.add(Notice(well_formed(str(error)), is_error=True, remedies=error.remedies))
        return error

    def _catch_up(self) -> None:
        """Take in what another process added, and close a run whose process died. Needs the lock."""
        stored = self._services.index.find(self.info.id)
        if (added := self.messages.added_elsewhere()) and stored:
            self.info.last_counted, self.info.last_run = stored.last_counted, stored.last_run
        for message in added:
            self.messages.append(message)
            self._tell(MessageAdded(message))
        if stored and stored.running and (added or self.info.running):
            for message in turns.after_crash(self.messages):
                self.messages.append(message)
                self._tell(MessageAdded(message))
            self._services.index.change(self.info, running=False)

    def _tell(self, event: Event) -> None:
        for listener in self.listeners:
            listener(event)
