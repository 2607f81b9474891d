"""Messages typed during a run, which are sent with its next step."""

from collections.abc import Callable

from msgspec.structs import replace

from tuppence.agent.pipeline import Feature
from tuppence.app.runs import turns
from tuppence.app.services.services import Services
from tuppence.core.ids import ChatId
from tuppence.core.messages import AssistantMessage, UserMessage
from tuppence.store.keys import StateKey

QUEUED = StateKey("queued", list[UserMessage], [])  # by chat


class Queue:
    """The waiting messages. They are stored, so that a crash loses none."""

    def __init__(self, services: Services, chat_id: ChatId) -> None:
        self._services, self._key = services, QUEUED.of(chat_id)

    @property
    def messages(self) -> list[UserMessage]:
        return self._services.state.get(self._key)

    def add(self, message: UserMessage) -> None:
        text = turns.checked(message.text, message.attachments)
        message = replace(message, text=self._services.masking.clean(text))
        self._services.state.set(self._key, [*self.messages, message])

    def take(self, message: UserMessage) -> bool:
        """Remove a message from the queue. False if it has already been sent."""
        rest = self.messages.copy()
        if found := message in rest:
            rest.remove(message)
            self._services.state.set(self._key, rest)
        return found


class SteeringFeature(Feature):
    def __init__(self, queue: Queue, note: Callable[[], str]) -> None:
        self._queue, self._note = queue, note

    async def after_step(self, answer: AssistantMessage) -> bool:
        waiting = self._queue.messages
        for message in waiting:
            self._queue.take(message)
            self.add(replace(message, note=self._note()))
        return bool(waiting)
