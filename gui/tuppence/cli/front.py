"""What both ways of printing a run share."""

from abc import ABC, abstractmethod

from tuppence.app.chats.chat import Chat
from tuppence.core.events import Event


class Front(ABC):
    """A listener's error does not end a run, so one that cannot print stops the run and keeps the cause."""

    def __init__(self) -> None:
        self._chat: Chat | None = None
        self._fault: OSError | None = None

    def follow(self, chat: Chat) -> None:
        def show(event: Event) -> None:
            try:
                self.on_event(event)
            except OSError as error:
                self._fault = error
                chat.stop()

        self._chat = chat
        chat.listeners.listen(show)

    def raise_any_fault(self) -> None:
        if self._fault:
            raise self._fault

    @abstractmethod
    def on_event(self, event: Event) -> None: ...
