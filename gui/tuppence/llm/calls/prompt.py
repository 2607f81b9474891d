"""One request to a model, before any protocol has shaped it."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import msgspec
from msgspec import Struct

from tuppence.core.actions import ToolSpec
from tuppence.core.messages import Message, ToolCall
from tuppence.core.usage import ModelCall, PromptSize, Purpose
from tuppence.llm.calls.history import EncodedHistory
from tuppence.llm.models.model import Model
from tuppence.llm.models.providers import SearchTerms
from tuppence.llm.wire.limits import is_too_deep

IMAGES = "images"  # in `Prompt.omitted` when the model has refused images


class Prompt(Struct, frozen=True):
    model: Model
    system: str
    messages: Sequence[Message] = ()
    tools: Sequence[ToolSpec] = ()
    must_call: bool = False  # the answer has to be a tool call; only local servers' protocols honour it
    temperature: float | None = None
    effort: str | None = None
    later_efforts: tuple[tuple[int, str], ...] = ()  # each holds from the answer at that position
    max_output: int | None = None
    max_images: int | None = None  # the newest are sent
    cache_key: str = ""
    purpose: Purpose = Purpose.ANSWER
    size: PromptSize = PromptSize()
    likely_tokens: int = 0  # estimated from the provider's last count
    previous: ModelCall | None = None  # the chat's last call that the provider counted
    omitted: frozenset[str] = frozenset()  # request fields that this model has refused
    search: SearchTerms | None = None  # set to have the provider search the web
    history: EncodedHistory = msgspec.field(default_factory=EncodedHistory)  # shared by a chat's requests
    start: int = 0  # the first message's position in the chat

    @property
    def end(self) -> int:
        return self.start + len(self.messages)

    def since(self, position: int) -> Sequence[Message]:
        return self.messages[max(position - self.start, 0) :]

    @property
    def position(self) -> int:
        """Of its answer in the chat. The message that asks for a summary is not part of the chat."""
        return self.end - (self.purpose is Purpose.SUMMARY)

    @property
    def most_search_fees(self) -> Decimal:
        return self.search.fee * self.search.most if self.search else Decimal(0)

    @property
    def shows_images(self) -> bool:
        return self.model.sees and IMAGES not in self.omitted


def arguments_of(call: ToolCall) -> dict[str, Any] | None:
    """None when the model did not write a JSON object."""
    try:
        arguments = msgspec.json.decode(call.arguments or "{}", type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        return None
    return None if is_too_deep(arguments) else arguments
