"""The base of the two ways to print a run: for a terminal, and as JSON lines."""

from abc import ABC, abstractmethod

from tuppence.app.chats.chat import Chat
from tuppence.core.events import Event, MetricsChanged
from tuppence.core.usage import Metrics


class Printer(ABC):
    """If printing fails, stop the run and keep the error: a listener's exception would not end the run."""

    def __init__(self) -> None:
        self._chat: Chat | None = None
        self._fault: OSError | None = None
        self._metrics = Metrics()

    def follow(self, chat: Chat) -> None:
        def show(event: Event) -> None:
            if isinstance(event, MetricsChanged):
                self._metrics = event.metrics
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
