"""Runs a command once for each combination of its values, several at a time, under one cap."""

import asyncio
import time
from collections.abc import Iterable
from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from tuppence.app.changes.undo import restore_notice
from tuppence.app.chats.chat import Chat
from tuppence.app.chats.registry import ChatRegistry
from tuppence.app.runs.options import RunOptions
from tuppence.app.services.services import Services
from tuppence.app.spending.caps import Allowance
from tuppence.core import events
from tuppence.core.actions import Mode
from tuppence.core.errors import TuppenceError
from tuppence.core.events import Asked, Event, Outcome, RunEnded, StatusChanged
from tuppence.core.ids import ChatId
from tuppence.core.listeners import Listeners
from tuppence.core.messages import Attachment, Invocation
from tuppence.core.requests import ApprovalRequest
from tuppence.core.usage import Purpose
from tuppence.store.chat_info import ChatInfo
from tuppence.store.keys import StateKey

if TYPE_CHECKING:
    from tuppence.workspace.undo.reports import RecordedRun, RestoreReport

_STAGGER_SECONDS = 0.006  # items that start together would all do their work in the same frame


class BatchPlan(Struct, frozen=True):
    """What a batch runs. It never changes: each item's progress is stored with the item's chat."""

    items: tuple[Invocation, ...] = ()
    parallel: int = 1
    cap: Decimal | None = None
    attachments: tuple[Attachment, ...] = ()  # every item gets them


class _Failures(Struct, frozen=True):
    """The stored form of `Batch.problems` and `Batch.errors`."""

    problems: dict[int, str] = {}
    errors: dict[int, str] = {}


BATCH_PLAN = StateKey("batch", BatchPlan, BatchPlan())
_FAILURES = StateKey("batch_failures", _Failures, _Failures())


class Batch:
    def __init__(
        self,
        services: Services,
        chats: ChatRegistry,
        info: ChatInfo,
        plan: BatchPlan,
        stored: Iterable[ChatInfo] = (),
    ) -> None:
        self.info, self.plan = info, plan
        self.items: dict[int, ChatInfo] = {_index(it): it for it in stored}  # the items that have begun
        self.active: dict[int, Chat] = {}
        self.waiting: set[int] = set()
        self.statuses: dict[int, StatusChanged] = {}  # the latest of each active item
        failures = services.state.get(_FAILURES.of(info.id))
        self.problems = self._of_unfinished(failures.problems)  # why an item could not begin
        self.errors = self._of_unfinished(failures.errors)  # why one that began ended early
        # Listeners get the index of the item that changed, or -1 for all items.
        self.listeners: Listeners[int] = Listeners()
        self.on_begin: Listeners[int, Chat] = Listeners()
        self.run: asyncio.Task[None] | None = None
        self.allowance = Allowance.of(plan.cap, services.settings.config.budget.run)
        self.allowance.name = "this batch"
        self._services, self._chats = services, chats
        self._have_asked: set[int] = set()

    @property
    def asked(self) -> list[Asked]:
        """The open requests of all items."""
        return [asked for chat in self.active.values() for asked in chat.asked]

    @property
    def is_waiting(self) -> bool:
        return bool(self.asked)

    def needs_answer(self, index: int) -> bool:
        return index in self.active and bool(self.active[index].asked)

    def outcome(self, index: int) -> Outcome | None:
        if index in self.problems:
            return Outcome.FAILED
        return self.items[index].outcome if index in self.items else None

    def unfinished(self) -> list[int]:
        done = self._done() - self.problems.keys()
        return [index for index in range(len(self.plan.items)) if index not in done]

    def start(self, options: RunOptions, spent: Decimal = Decimal(0)) -> asyncio.Task[None]:
        """Run every item that is not done. `spent` is what earlier tries took from the cap."""
        indices = self.unfinished()
        self.waiting, self.problems, self.errors = set(indices), {}, {}
        self.allowance.spent = spent
        self.allowance.ways = min(self.plan.parallel, len(indices)) or 1
        self.info.updated = time.time()
        self._services.index.save(self.info)
        options = replace(options, allowance=self.allowance, purpose=Purpose.BATCH)
        self.run = asyncio.create_task(self._run_all(indices, options))
        self.listeners.tell(-1)
        return self.run

    def stop(self) -> None:
        self.waiting.clear()
        for chat in self.active.values():
            chat.stop()
        self.listeners.tell(-1)

    def choose_mode(self, mode: Mode) -> None:
        """The mode applies at once, also to items that wait for an approval."""
        self._services.index.change(self.info, mode=mode)
        for chat in self.active.values():
            chat.choose(mode=mode)

    def update_item(self, item: ChatInfo) -> None:
        """Update an item that the user has continued in its own chat."""
        if (index := _index(item)) not in self.active:
            self.items[index] = item
            if item.running:
                self.problems.pop(index, None)
                self.errors.pop(index, None)
                self._save_failures()
            self.listeners.tell(index)

    def answer(self, id: int, reply: object) -> None:
        """Items usually pause for the same reason, so the others with this kind of request then check again."""
        kinds = {type(it.request) for it in self.asked if it.id == id} - {ApprovalRequest}
        for chat in self.active.values():
            chat.answer(id, reply)
        # Wait until the asker has acted on the reply, since another item may still ask before that.
        asyncio.get_running_loop().call_soon(self._reconsider, kinds)

    def _reconsider(self, kinds: set[type]) -> None:
        for chat in self.active.values():
            chat.requests.reconsider(lambda request: type(request) in kinds)

    async def undo(self, runs: dict[ChatId, list["RecordedRun"]]) -> "RestoreReport":
        """Undo the runs, given by chat, in one step: parallel items may have changed the same files."""
        chats = [self._chats.open(id) for id, its in runs.items() if its]
        if any(chat.run for chat in chats):
            raise TuppenceError("An item is still running. Stop it first.")
        report = await self._services.undo.restore(
            self.info.id, [run for its in runs.values() for run in its]
        )
        for chat in chats:
            if report.changed:
                chat.note(restore_notice(report, runs[chat.info.id]))
            self._chats.release(chat)
        await self._services.database.committed()
        return report

    def _done(self) -> set[int]:
        return {index for index, item in self.items.items() if item.outcome is Outcome.DONE}

    def _of_unfinished(self, reasons: dict[int, str]) -> dict[int, str]:
        """Drop the reasons of items that another process has finished since."""
        done = self._done()
        return {index: reason for index, reason in reasons.items() if index not in done}

    def _save_failures(self) -> None:
        failures = _Failures(dict(self.problems), dict(self.errors))
        self._services.state.set(_FAILURES.of(self.info.id), failures)

    async def _run_all(self, indices: list[int], options: RunOptions) -> None:
        queue = iter(indices)

        async def work(way: int) -> None:
            await asyncio.sleep(way * _STAGGER_SECONDS)
            for index in queue:
                if index in self.waiting:
                    await self._run_item(index, options)

        try:
            await asyncio.gather(*(work(way) for way in range(self.allowance.ways)))
        finally:
            self.run = None
            self._save_failures()
            self.listeners.tell(-1)

    async def _run_item(self, index: int, options: RunOptions) -> None:
        self.waiting.discard(index)
        chat = self._chats.child(self.info, str(index))
        self.items[index], self.active[index] = chat.info, chat
        if chat.info.mode is not self.info.mode:
            chat.choose(mode=self.info.mode)
        unfollow = chat.listeners.listen(partial(self._follow, index))
        try:
            self.on_begin.tell(index, chat)
            item, attachments = self.plan.items[index], self.plan.attachments
            await (chat.resume(options) if chat.messages else chat.invoke(item, options, attachments))
        except TuppenceError as error:
            self.problems[index] = self._services.masking.clean(str(error))
        finally:
            unfollow()
            del self.active[index]
            self._chats.release(chat)
            self.listeners.tell(index)

    def _follow(self, index: int, event: Event) -> None:
        match event.event if isinstance(event, events.InSubagent) else event:
            case Asked(request=ApprovalRequest()):
                self._have_asked.add(index)
            case events.ToolStarted() if index in self._have_asked:
                # "Allow in this chat" covers the whole batch. Choosing a mode again reconsiders what waits.
                self._have_asked.remove(index)
                for chat in self.active.values():
                    chat.choose(mode=chat.info.mode)
            case StatusChanged() as status:
                self.statuses[index] = status
            case RunEnded():
                self.statuses.pop(index, None)
        if isinstance(event, RunEnded) and event.error:
            self.errors[index] = self._services.masking.clean(str(event.error))
        if isinstance(event, StatusChanged | events.MetricsChanged | events.Answered | RunEnded):
            self.listeners.tell(index)


def _index(item: ChatInfo) -> int:
    return int(item.id.rpartition(".")[2])
