"""Keeps secrets out of the chat, and so out of the database, the fronts and requests."""

from collections.abc import Callable, Collection
from enum import Enum
from typing import TypeVar, cast

from msgspec import Struct
from msgspec.structs import asdict, replace

from tuppence.agent.pipeline import Feature, Listener
from tuppence.core import events
from tuppence.core.actions import Hunk
from tuppence.core.messages import AssistantMessage, Message, ToolResult, UserMessage
from tuppence.core.secrets import Masker
from tuppence.core.usage import Receipt

T = TypeVar("T")
Clean = Callable[[str], str]
Words = events.TextDelta | events.ThinkingDelta

_ENDS_WORDS = (
    Words | events.ToolCallDelta | events.ModelCallEnded | events.ModelCallStarted | events.MessageAdded
)
_SENT = UserMessage | ToolResult
_IDS = ("id", "call_id", "model")


class SecretsFeature(Feature):
    """Models are sent no credentials, so one that a model writes is made up (for a test, say) and is not masked.

    The user's keys are masked even in a model's text, since the provider knows one of them.
    """

    def __init__(self, cleaner: Callable[[], Clean], known_secrets: Callable[[], Collection[str]]) -> None:
        self._cleaner = cleaner
        self._known_secrets = known_secrets
        self._held: Words | None = None

    def before_adding(self, message: Message) -> Message:
        if not (isinstance(message, AssistantMessage) and message.model):
            return cleaned(message, self._cleaner())
        clean = cleaned(replace(message, native=None), Masker(self._known_secrets()).without_keys)
        # The provider's own blocks are signed, so they are kept whole or not at all.
        return message if replace(clean, native=message.native) == message else clean

    def around(self, listener: Listener) -> Listener:
        def tell(event: events.Event) -> None:
            if self._held and type(event) is not type(self._held) and isinstance(event, _ENDS_WORDS):
                held, self._held = self._held, None
                listener(held)
            if isinstance(event, Words):
                if (delta := self._without_keys(event)).text:
                    listener(delta)
            else:
                listener(cleaned(event, self._cleaner()) if isinstance(event, events.ToolStarted) else event)

        return tell

    def _without_keys(self, delta: Words) -> Words:
        """Hold back text that could be the start of a key until the next delta."""
        masker = Masker(self._known_secrets())
        text = masker.without_keys((self._held.text if self._held else "") + delta.text)
        end = masker.key_may_start(text)
        self._held = replace(delta, text=text[end:]) if end < len(text) else None
        return replace(delta, text=text[:end])


def masked_history(messages: list[Message], masker: Masker) -> list[Message]:
    """A chat may have been stored before a key was saved, or by a release that knew fewer shapes."""
    sent = (it for it in messages if isinstance(it, _SENT))
    text = "\n".join(it.content if isinstance(it, UserMessage) else it.output for it in sent)
    if not masker.originals(text):
        return messages
    return [cleaned(it, masker.masked) if isinstance(it, _SENT) else it for it in messages]


def cleaned(value: T, clean: Clean) -> T:
    """Mask each string in `value`, before any escaping. Skips images, ids and hunks, which are masked when made."""
    result: object = value
    if isinstance(value, str) and not isinstance(value, Enum):
        result = value and clean(value)
    elif isinstance(value, tuple):
        result = tuple(cleaned(item, clean) for item in value)
    elif isinstance(value, dict):
        result = {name: cleaned(item, clean) for name, item in value.items()}
    elif isinstance(value, Struct) and not isinstance(value, Hunk | Receipt):
        fields = ((name, it) for name, it in asdict(value).items() if it and name not in _IDS)
        result = replace(value, **{name: cleaned(it, clean) for name, it in fields})
    return cast(T, result)
