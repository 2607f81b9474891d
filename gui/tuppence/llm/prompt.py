"""One request to a model, before any protocol has shaped it."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from tuppence.core.actions import Label, ToolSpec
from tuppence.core.messages import AssistantMessage, Message, ToolCall, ToolResult, ToolStatus, UserMessage
from tuppence.llm.models import Model

Turn = UserMessage | AssistantMessage | ToolResult


class Prompt(Struct, frozen=True):
    model: Model
    system: str
    messages: Sequence[Message] = ()
    tools: Sequence[ToolSpec] = ()
    temperature: float | None = None
    effort: str | None = None
    max_output: int | None = None
    cache_key: str = ""

    def turns(self) -> Iterator[Turn]:
        """The history as providers accept it: each call followed by one result, and nothing empty."""
        waiting: dict[str, ToolCall] = {}
        for message in self.messages:
            if isinstance(message, ToolResult):
                if waiting.pop(message.call_id, None):
                    yield message
            elif isinstance(message, UserMessage | AssistantMessage):
                if waiting:
                    yield from map(interrupted_result, waiting.values())
                    waiting = {}
                if isinstance(message, UserMessage):
                    yield message
                elif message.tool_calls or message.text.strip():
                    waiting = {call.id: call for call in message.tool_calls}
                    yield message
        yield from map(interrupted_result, waiting.values())

    def native(self, message: AssistantMessage) -> Any:
        """The provider's own form of a message, if this very model wrote it."""
        if message.native and message.model == self.model.ref:
            return message.native.get(self.model.provider.protocol)
        return None


def interrupted_result(call: ToolCall) -> ToolResult:
    output = "This call was interrupted and may or may not have taken effect. Check before repeating it."
    return ToolResult(call.id, call.name, output, Label(call.name), ToolStatus.INTERRUPTED, "interrupted")


def arguments_of(call: ToolCall) -> dict[str, Any] | None:
    """None when the model did not write a JSON object."""
    try:
        return msgspec.json.decode(call.arguments or "{}", type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        return None
