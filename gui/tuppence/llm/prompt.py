"""One request to a model, before any protocol has shaped it."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tuppence.core.actions import Label, ToolSpec
from tuppence.core.messages import (
    AssistantMessage,
    Message,
    Notice,
    ToolCall,
    ToolResult,
    ToolStatus,
    UserMessage,
)
from tuppence.llm.models import Model

Turn = UserMessage | AssistantMessage | list[ToolResult]

_SAFE_ID = re.compile(r"[\w-]{1,40}", re.ASCII)


class Prompt(Struct, frozen=True):
    model: Model
    system: str
    messages: Sequence[Message] = ()
    tools: Sequence[ToolSpec] = ()
    temperature: float | None = None
    effort: str | None = None
    max_output: int | None = None
    cache_key: str = ""
    omitted: frozenset[str] = frozenset()  # request fields that this model has refused

    def turns(self) -> Iterator[Turn]:
        """The history as providers accept it: an answer's calls followed by all their results."""
        ref, used_ids = self.model.ref, set[str]()
        signed_from = max((at for at, it in enumerate(self.messages) if _resets_reasoning(it)), default=0)
        calls: tuple[ToolCall, ...] = ()
        sent_ids: list[str] = []
        results: dict[str, ToolResult] = {}
        for position, message in enumerate(self.messages):
            if isinstance(message, ToolResult):
                results.setdefault(message.call_id, message)
                continue
            if isinstance(message, Notice):
                continue
            if calls:
                yield _paired(calls, sent_ids, results)
            calls, results = (), {}
            if isinstance(message, UserMessage):
                yield message
            elif message.tool_calls or message.text.strip():
                calls = message.tool_calls
                if message.model != ref or position < signed_from:
                    message = _portable(message, position, used_ids)
                sent_ids = [call.id for call in message.tool_calls]
                used_ids.update(sent_ids)
                yield message
        if calls:
            yield _paired(calls, sent_ids, results)

    def native(self, turn: AssistantMessage) -> Any:
        """The provider's own form of a turn, which only turns of this very model still have."""
        return turn.native and turn.native.get(self.model.provider.protocol)


def _resets_reasoning(message: Message) -> bool:
    return isinstance(message, Notice) and message.resets_reasoning


def _portable(message: AssistantMessage, position: int, used_ids: set[str]) -> AssistantMessage:
    """Without its reasoning, and with call ids and names that every provider accepts."""
    calls = tuple(
        ToolCall(
            call.id
            if _SAFE_ID.fullmatch(call.id) and call.id not in used_ids
            else f"call_{position}_{index}",
            re.sub(r"[^\w-]", "_", call.name[:64], flags=re.ASCII) or "unnamed",
            call.arguments,
        )
        for index, call in enumerate(message.tool_calls)
    )
    return AssistantMessage(message.model, message.text, tool_calls=calls)


def _paired(
    calls: Sequence[ToolCall], sent_ids: list[str], results: dict[str, ToolResult]
) -> list[ToolResult]:
    found = (results.get(call.id) or interrupted_result(call) for call in calls)
    return [
        it if it.call_id == id else replace(it, call_id=id) for it, id in zip(found, sent_ids, strict=True)
    ]


def interrupted_result(call: ToolCall) -> ToolResult:
    output = "This call was interrupted and may or may not have taken effect. Check before repeating it."
    return ToolResult(call.id, call.name, output, Label(call.name), ToolStatus.INTERRUPTED, "interrupted")


def arguments_of(call: ToolCall) -> dict[str, Any] | None:
    """None when the model did not write a JSON object."""
    try:
        return msgspec.json.decode(call.arguments or "{}", type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        return None
