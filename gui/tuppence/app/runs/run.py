"""One run of a chat, from `RunStarted` to `RunEnded`."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal

from tuppence.agent.features.logging import LoggingFeature
from tuppence.agent.features.metrics import MetricsFeature
from tuppence.agent.features.secrets import SecretsFeature
from tuppence.agent.features.status import StatusFeature
from tuppence.agent.pipeline import Pipeline
from tuppence.agent.prefix import Prefix
from tuppence.app.runs import turns
from tuppence.app.runs.options import RunOptions
from tuppence.app.runs.saving import SavingFeature
from tuppence.app.services.services import Services
from tuppence.app.spending.caps import Allowance
from tuppence.core.cancelling import cancel_once
from tuppence.core.channel import Requests
from tuppence.core.errors import BudgetError, Remedy, StoreError, TuppenceError
from tuppence.core.events import Event, Outcome, RunEnded, RunEnding, RunStarted
from tuppence.core.messages import Message, Notice, is_direct
from tuppence.core.requests import CapReached
from tuppence.core.text import well_formed
from tuppence.store.chat_info import ChatInfo
from tuppence.store.keys import StateKey
from tuppence.store.messages import MessageLog
from tuppence.workspace.permissions.grants import RunAnswers

_log = logging.getLogger(__name__)

Work = Callable[["Run"], Awaitable[Outcome]]
RAISED_CAP = StateKey("raised_cap", Decimal, Decimal(0))  # by chat; a new message resets it
FACTS = StateKey("facts", str, "")  # by chat; see `facts.py`
DATES = StateKey("dates", dict[int, str], {})  # by chat: each later day, by the position of its first message
PREFIX = StateKey("prefix", Prefix, Prefix())  # by chat; see `steady_prefix.py`


class Run:
    def __init__(
        self,
        services: Services,
        info: ChatInfo,
        messages: MessageLog,
        options: RunOptions,
        requests: Requests,
        tell: Callable[[Event], None],
    ) -> None:
        """The caller holds the lock of `messages`. The run releases it when it ends."""
        self.info, self.messages, self.options = info, messages, options
        if not options.resumes and services.state.get(RAISED_CAP.of(info.id)):
            services.state.set(RAISED_CAP.of(info.id), Decimal(0))
        raised = services.state.get(RAISED_CAP.of(info.id)) or None
        self.allowance = options.allowance or Allowance.of(
            options.max_cost, raised, services.settings.config.budget.run
        )
        self.requests = (options.requests or requests) if options.can_ask else None
        self.answers = RunAnswers(options.allowed_hosts)
        self.started, self.is_over = time.monotonic(), False
        self.features = Pipeline(tell)
        self.features.install(
            SecretsFeature(services.masking.cleaner, services.credentials.known_secrets),
            SavingFeature(services, info, messages),
            StatusFeature(),
            MetricsFeature(info.last_counted, messages),
            LoggingFeature(info.id, services.settings.config.log_content),
        )
        self._services = services
        self._stopped = asyncio.Event()
        self._stop_listening = (options.requests or requests).listeners.listen(self.features.emit)

    def start(self, opening: list[Message], work: Work) -> None:
        self._is_direct = any(map(is_direct, opening))
        self._work = asyncio.ensure_future(self._after_masking(work) if self.info.exposed else work(self))
        self.task = asyncio.create_task(self._finish(len(self.messages)))
        self.features.emit(RunStarted())
        with self._noting_faults():
            for message in opening:
                self.features.add(message)

    def stop(self) -> None:
        self._stopped.set()
        cancel_once(self._work)

    def raise_cap(self, limit: Decimal) -> None:
        """The new cap holds for this run and its retries."""
        self.allowance.limit, self.allowance.follows_settings = limit, False
        self._services.state.set(RAISED_CAP.of(self.info.id), limit)

    def follow_settings(self) -> None:
        """Apply a changed cap at once, also to a run that is paused at the old one."""
        self.allowance.follow(self._services.settings.config.budget)
        if self.requests:
            self.requests.reconsider(lambda it: isinstance(it, CapReached))

    async def _after_masking(self, work: Work) -> Outcome:
        from tuppence.workspace.sandbox.secret_files import mask_again

        await asyncio.to_thread(mask_again, self.info.exposed)
        return await work(self)

    async def _finish(self, start: int) -> RunEnded:
        """Wait for the work, then save and end the run. Stop cancels the work and never this task."""
        await asyncio.wait([self._work])
        with self._noting_faults():
            if self._work.cancelled() and not self._is_direct:
                self.features.add(Notice("Stopped.", remedies=(Remedy.CONTINUE,)))
        error = None
        if not self._work.cancelled() and (cause := self._work.exception()):
            error = self._report(cause)
        self.features.emit(RunEnding())
        if not error and self.features.fault:
            error = self._report(self.features.fault)
        self.info.running, self.info.outcome = False, self._outcome(error)
        with self._noting_faults():
            self._services.index.save(self.info)
            self._services.key_uses.save()
        self._services.state.release(PREFIX.of(self.info.id))
        self._services.state.release(FACTS.of(self.info.id))
        try:
            await self.messages.save_and_unlock(hurry=self._stopped)
        except StoreError as unsaved:
            error = error if isinstance(error, StoreError) else self._report(unsaved)
        self.is_over = True
        self._stop_listening()
        ended = RunEnded(self._outcome(error), turns.last_answer(self.messages[start:]), error)
        self.features.emit(ended)
        self.features.close()
        return ended

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        """Record an exception as the run's failure, and go on ending the run."""
        try:
            yield
        except Exception as fault:
            _log.exception("A run broke")
            self.features.fault = self.features.fault or fault

    def _outcome(self, error: TuppenceError | None) -> Outcome:
        if error:
            return Outcome.BUDGET if isinstance(error, BudgetError) else Outcome.FAILED
        return Outcome.STOPPED if self._work.cancelled() else self._work.result()

    def _report(self, error: BaseException) -> TuppenceError:
        if not isinstance(error, TuppenceError):
            _log.error("A run broke", exc_info=error)
            fault = self._services.masking.clean(repr(error))
            error = TuppenceError(
                f"Tuppence itself had a fault: {fault}. Your chat is safe; retry.", Remedy.RETRY
            )
        with self._noting_faults():
            remedies = () if self._is_direct else error.remedies  # Retry would call the model
            self.features.add(Notice(well_formed(str(error)), is_error=True, remedies=remedies))
        return error
