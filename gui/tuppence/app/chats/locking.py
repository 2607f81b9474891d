"""Lets one run or restore at a time change a chat, across windows and terminals."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from tuppence.app.runs import turns
from tuppence.app.services.services import Services
from tuppence.core.errors import StoreError, TuppenceError
from tuppence.core.events import Outcome
from tuppence.core.messages import (
    Message,
)
from tuppence.store.chat_info import ChatInfo
from tuppence.store.messages import MessageLog

if TYPE_CHECKING:
    pass


class ChatLock:
    def __init__(
        self,
        services: Services,
        info: ChatInfo,
        messages: MessageLog,
        note: Callable[[Message], None],
        is_running: Callable[[], bool],
    ) -> None:
        self._services, self._info, self._messages = services, info, messages
        self._note, self._is_running = note, is_running
        self._is_restoring, self._was_stored = False, bool(messages)

    @property
    def is_deleted(self) -> bool:
        return self._was_stored and not self._services.index.find(self._info.id)

    def note_if_stored(self) -> None:
        if not self._was_stored:
            with suppress(StoreError):
                self._was_stored = bool(self._services.index.find(self._info.id))

    def sync(self) -> None:
        is_idle = not (self._is_running() or self._is_restoring)
        if is_idle and (self._info.running or self._messages.is_behind) and self._messages.lock.acquire():
            self._catch_up()
            self._messages.lock.release()

    def take(self, is_for_attempts: bool = False) -> None:
        """Take it for a run, which releases it. Raises `TuppenceError` if the chat cannot run now."""
        self._acquire()
        if self._info.has_attempts != is_for_attempts:
            self._messages.lock.release()
            raise TuppenceError(
                "This chat's attempts wait for your choice. Use one, or discard them."
                if self._info.has_attempts
                else "This chat has gone on since these attempts."
            )

    def _acquire(self) -> None:
        if self._info.is_subagent:
            raise TuppenceError("This is a sub-agent's chat. Go on in the chat that it worked for.")
        if self._is_restoring:
            raise TuppenceError("This chat's files are being restored. Wait a moment.")
        if self._is_running():
            raise TuppenceError("This chat is running already. Wait for it to end, or stop it.")
        is_free = self._messages.lock.acquire()
        if self.is_deleted:
            self._messages.lock.release()
            raise TuppenceError(
                "This chat was deleted in another window. Undo that there, or start a new chat."
            )
        if not is_free:
            raise TuppenceError(
                "This chat is running in another window or terminal. Wait for it to end, or stop it."
            )
        self._catch_up()

    @contextmanager
    def restoring(self) -> Iterator[None]:
        """Hold it while files or messages change outside a run."""
        self._acquire()
        self._is_restoring = True
        try:
            yield
        finally:
            self._is_restoring = False
            self._messages.lock.release()

    def _catch_up(self) -> None:
        """Load what another process added, and close a run whose process died. Needs the lock."""
        stored = self._services.index.find(self._info.id)
        if (added := self._messages.added_elsewhere()) and stored:
            self._info.last_counted, self._info.last_run = stored.last_counted, stored.last_run
            self._info.has_attempts = stored.has_attempts
        if stored:
            self._info.exposed = tuple(dict.fromkeys((*self._info.exposed, *stored.exposed)))
        for message in added:
            self._note(message)
        if stored and stored.running and (added or self._info.running):
            for message in turns.after_crash(self._messages):
                self._note(message)
            self._services.index.change(self._info, running=False, outcome=Outcome.STOPPED)
