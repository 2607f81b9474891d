"""One conversation. Fronts call its methods and listen to its events."""

import asyncio
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tuppence.app.chats.locking import ChatLock
from tuppence.app.chats.restoring import Restorer
from tuppence.app.chats.steering import Queue, SteeringFeature
from tuppence.app.runs import turns
from tuppence.app.runs.options import RunOptions
from tuppence.app.services.services import Services
from tuppence.core.actions import Mode
from tuppence.core.channel import Requests
from tuppence.core.errors import SettingsError, TuppenceError
from tuppence.core.events import Asked, Event, MessageAdded, Outcome, RunEnded, RunStarted, ToolProgress
from tuppence.core.listeners import Listeners
from tuppence.core.messages import (
    Attachment,
    Invocation,
    Message,
    Notice,
    ToolCall,
    UserMessage,
    shell_command,
)
from tuppence.core.text import shortened, well_formed
from tuppence.llm import pricing
from tuppence.startup import import_in_thread
from tuppence.store.chat_info import ChatInfo
from tuppence.store.keys import StateKey
from tuppence.store.messages import MessageLog

if TYPE_CHECKING:
    from tuppence.app.runs.agent_factory import AgentFactory, Delegate
    from tuppence.app.runs.run import Run, Work
    from tuppence.core.changes import ChangedFile, FileWrite
    from tuppence.workspace.shell.jobs import Shell
    from tuppence.workspace.undo.reports import RecordedRun, RestoreReport


_FACTORY_MODULE = "tuppence.app.runs.agent_factory"
_SUMMARY_ASKED_AT = StateKey("summary_asked_at", int, 0)  # by chat: how many messages it had then


class Chat:
    def __init__(self, services: Services, info: ChatInfo, delegate: "Delegate") -> None:
        self.info = info
        self.messages = MessageLog(services.database, info.id)
        self.queue = Queue(services, info.id)
        self.listeners: Listeners[Event] = Listeners()
        self.live: list[Event] = []  # the current step's events, for a listener that joins late
        self.is_shown = False
        self._services, self._delegate = services, delegate
        self._run: Run | None = None
        self._factory: AgentFactory | None = None
        self._lock = ChatLock(services, info, self.messages, self.note, lambda: bool(self.run))
        self._restorer = Restorer(services, info, self.messages, self._lock, self.note, self.title_once)
        self._requests = Requests()
        self._requests.listeners.listen(self._tell_outside_a_run)
        self._summary_mark = _SUMMARY_ASKED_AT.of(info.id)
        if info.running:
            self.sync()

    @property
    def project(self) -> Path | None:
        return Path(self.info.project) if self.info.project else None

    @property
    def folder(self) -> Path | None:
        """Where its files are. None until a project is chosen."""
        return self.info.path if self.info.project else None

    @property
    def run(self) -> "Run | None":
        """The run that is under way, if any."""
        return None if self._run is None or self._run.is_over else self._run

    @property
    def draft_owner(self) -> str:
        """A chat is stored with its first message. Until then its draft belongs to the project."""
        return self.info.id if self.messages else self.info.project

    @property
    def requests(self) -> Requests:
        """A running sub-agent uses its parent's."""
        return (self.run and self.run.requests) or self._requests

    @property
    def asked(self) -> list[Asked]:
        """The open requests, oldest first."""
        return self.requests.open

    @property
    def is_deleted(self) -> bool:
        return self._lock.is_deleted

    @cached_property
    def shell(self) -> "Shell":
        from tuppence.workspace.shell.jobs import Shell

        services = self._services
        return Shell(
            self.info.path,
            services.folders.own,
            secrets=services.credentials.known_secrets,
            saved_keys=lambda: services.masking.fingerprints().values(),
            uncovered=partial(services.undo.uncovered, self.info.path),
            on_set_aside=services.set_aside.add,
            on_exposed=self._keep_masking,
            caches=services.caches.folder_for(Path(self.info.project)),
            project=self.project,
        )

    @property
    def unanswered(self) -> UserMessage | None:
        return None if self.info.command else turns.failed_unanswered(self.messages)

    def sync(self) -> None:
        """Load what other processes added, unless the chat is running."""
        self._lock.sync()

    def choose(
        self,
        model: str | None = None,
        mode: Mode | None = None,
        effort: str | None = None,
        agent: str | None = None,
        check: str | None = None,
    ) -> None:
        """A mode applies at once, and the other choices from the next run.

        The effort "" is the model's default, and the check "" is none.
        """
        if mode is Mode.PLAN and self.info.mode is not Mode.PLAN:
            self._services.index.change(self.info, mode_before_plan=self.info.mode)
        chosen = bool(model) or None
        choices = {
            "model": model,
            "model_is_chosen": chosen,
            "mode": mode,
            "effort": effort,
            "agent": agent,
            "check": check,
        }
        self._services.index.change(self.info, **{name: it for name, it in choices.items() if it is not None})
        if self._factory and mode:
            self._factory.permissions.change_mode(mode)

    def send(
        self,
        text: str,
        options: RunOptions,
        replacing: bool = False,
        attachments: tuple[Attachment, ...] = (),
    ) -> asyncio.Task[RunEnded]:
        """Raises `TuppenceError` if the message is refused. Any later failure is the run's outcome."""
        message = UserMessage(turns.checked(text, attachments), attachments=attachments)
        self._take_lock()
        self.info.command = ""
        if not text.strip():
            self.title_once(attachments[0].name)
        opening = turns.to_send(self.messages, message, self.info.mode, replacing)
        return self.begin(opening, self._respond, options)

    def invoke(
        self, invocation: Invocation, options: RunOptions, attachments: tuple[Attachment, ...] = ()
    ) -> asyncio.Task[RunEnded]:
        """Run a command. Its agent, rules and tools hold until the next message."""
        slash = f"/{invocation.command}" if invocation.values else well_formed(invocation.title)
        attachments += invocation.images
        message = UserMessage(turns.checked(invocation.text), attachments=attachments, slash=slash)
        self._take_lock()
        self.info.command = invocation.command
        self.title_once(invocation.title)
        opening = turns.to_send(self.messages, message, self.info.mode, replacing=False)
        return self.begin(opening, partial(self._respond, first_calls=invocation.calls), options)

    def run_command(self, typed: str, options: RunOptions) -> asyncio.Task[RunEnded]:
        """Run the shell command after "!". The model gets its output with the next message."""
        message = UserMessage(turns.checked(typed), is_direct=True)
        self._take_lock()
        return self.begin([message], partial(self._run_command, shell_command(message.text)), options)

    async def earlier_prompts(self) -> list[str]:
        from tuppence.store.prompts import earlier_prompts

        return await earlier_prompts(self._services.database, self.info)

    def resume(self, options: RunOptions, after: Notice | None = None) -> asyncio.Task[RunEnded]:
        """Go on after a failure, a limit or a Stop."""
        options = replace(options, resumes=True)
        if turns.owes_summary(self.messages, self._services.state.get(self._summary_mark)):
            return self.compact(options)
        self._take_lock()
        opening = turns.to_resume(self.messages, self.info.mode)
        return self.begin([after, *opening] if after else opening, self._respond, options)

    def compact(self, options: RunOptions) -> asyncio.Task[RunEnded]:
        """From now on the model gets a summary in place of the chat so far."""
        self._take_lock()
        self._services.state.set(self._summary_mark, len(self.messages))
        return self.begin([], self._summarise, options)

    def begin(self, opening: list[Message], work: "Work", options: RunOptions) -> asyncio.Task[RunEnded]:
        from tuppence.app.runs.run import Run

        self._run = Run(self._services, self.info, self.messages, options, self._requests, self._tell)
        self._run.start(opening, work)
        return self._run.task

    def answer(self, id: int, reply: object) -> None:
        """`reply` has the request's reply type, or is None for "check again". A late one is ignored."""
        self.requests.answer(id, reply)

    def stop(self) -> None:
        if self.run:
            self.run.stop()

    async def restore(
        self, runs: Sequence["RecordedRun"], *, redo: bool = False, paths: Collection[str] = ()
    ) -> "RestoreReport":
        """Undo or redo these runs' changes, to `paths` if given, and note it in the chat. It cannot be cancelled."""
        return await asyncio.shield(self._restorer.restore(runs, redo, paths))

    async def revert(self, file: "ChangedFile", hunk: int | None = None) -> "RecordedRun":
        """Revert a file, or only that hunk of it, as a run that `restore` takes back."""
        from tuppence.app.changes.reverts import planned_revert

        return await self.write_files(*await asyncio.to_thread(planned_revert, file, hunk))

    async def write_files(
        self,
        writes: Sequence["FileWrite"],
        title: str,
        notice: Notice,
        folder: Path | None = None,
        attempt: Sequence[Message] = (),
    ) -> "RecordedRun":
        """Write all or none, as a run that `restore` takes back. It cannot be cancelled.

        With the messages of the `attempt` that did this work, the chat takes both as its own.
        """
        return await asyncio.shield(
            self._restorer.write(writes, title, notice, folder or self.info.path, attempt)
        )

    def lock_for_attempts(self, are_new: bool = True) -> None:
        """Raises unless attempts may run now. The caller then calls `begin`."""
        self._take_lock(is_for_attempts=not are_new)

    async def end_attempts(self, messages: Sequence[Message]) -> None:
        """Go on from these messages, with no change to a file."""
        await self._restorer.end_attempts(messages)

    async def move_to(self, folder: Path | None, notice: Notice) -> None:
        """Work there, or with None in the project. Its jobs stop. A chat that has begun gets the notice."""
        self._services.index.change(self.info, folder=str(folder or ""))
        if self.messages and not self.info.is_subagent:
            with self._lock.restoring():
                self.note(notice)
                await self._services.database.committed()
        self._factory = None
        if shell := vars(self).pop("shell", None):
            await shell.close()

    def let_go(self) -> None:
        """Free what is large. A chat refers to itself, so the rest waits for the cycle collector."""
        if self._factory:
            self._factory.history.forget()
        self._factory = self._run = None
        self.listeners.clear()
        self.messages.forget_pages()

    async def warm_up(self) -> None:
        """Load the code and prices that a run needs, ahead of it. This makes no request."""
        await asyncio.gather(self._load_prices(), self._load_code())

    async def prepare(self) -> None:
        """Read the history while the user types, so that sending need not. This makes no request."""
        if self.messages and self.info.project:
            factory = await self.factory()
            if not self.run:
                with suppress(TuppenceError):  # the run will report it
                    await factory.history.prepare(self.messages)

    async def factory(self) -> "AgentFactory":
        if self._factory is None:
            factory = await self.new_factory()
            self._factory = self._factory or factory  # another caller may have been quicker
        return self._factory

    async def new_factory(self) -> "AgentFactory":
        await import_in_thread(_FACTORY_MODULE)  # the tools take several frames to import
        from tuppence.app.runs.agent_factory import AgentFactory

        return AgentFactory(self._services, self.info, self.shell, self._delegate)

    async def _load_prices(self) -> None:
        with suppress(TuppenceError):  # the run will report it
            if pricing.needs_table(self._services.catalog.model(self.info.model)):
                await self._services.prices.load()

    async def _load_code(self) -> None:
        await import_in_thread(_FACTORY_MODULE)
        with suppress(SettingsError):  # the run will report it
            await self._services.connections.pool()

    async def _respond(self, run: "Run", first_calls: tuple[ToolCall, ...] = ()) -> Outcome:
        factory = await self.factory()
        agent = await factory.create(run)
        if run.options.can_ask:
            steering = SteeringFeature(self.queue, lambda: turns.note(self.messages, self.info.mode))
            run.features.install(steering)
        outcome = await agent.run(first_calls)
        factory.history.keep(run.features.history, self.messages)
        return outcome

    async def _run_command(self, command: str, run: "Run") -> Outcome:
        await (await self.factory()).run_command(run, command)
        return Outcome.DONE

    async def _summarise(self, run: "Run") -> Outcome:
        await (await self.factory()).compact(run)
        return Outcome.DONE

    def title_once(self, text: str) -> None:
        self.info.title = self.info.title or shortened(self._services.masking.clean(text), 60)

    def _take_lock(self, is_for_attempts: bool = False) -> None:
        self._check_folder()
        self._lock.take(is_for_attempts)

    def _check_folder(self) -> None:
        if not self.info.folder or self.info.path.is_dir():
            return
        if (stored := self._services.index.find(self.info.id)) and stored.folder != self.info.folder:
            self.info.folder, self._factory = stored.folder, None  # another process removed its copy
            vars(self).pop("shell", None)
        else:
            raise TuppenceError(
                f"This chat's own copy is no longer at {self.info.path}. Any commits are still on its branch. "
                "Put it back, or discard it to go on in the project."
            )

    def note(self, message: Message) -> None:
        """Add a message outside a run."""
        self.messages.append(message)
        self._tell(MessageAdded(message))

    def _keep_masking(self, files: set[str]) -> None:
        if not files.issubset(self.info.exposed):
            self._services.index.change(self.info, exposed=tuple(files.union(self.info.exposed)))

    def _tell_outside_a_run(self, event: Event) -> None:
        """During a run, requests reach the listeners through the run's features."""
        if not self.run:
            self._tell(event)

    def _tell(self, event: Event) -> None:
        if isinstance(event, RunEnded):
            self._lock.note_if_stored()
        if isinstance(event, MessageAdded | RunStarted | RunEnded):
            self.live = [RunStarted(), *self.asked] if self.run else [*self.asked]
        elif not isinstance(event, ToolProgress):
            self.live.append(event)
        self.listeners.tell(event)
