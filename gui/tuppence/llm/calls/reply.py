"""A model's answer while it arrives."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from tuppence.core.events import Event, TextDelta, ThinkingDelta, ToolCallDelta
from tuppence.core.ids import CallId
from tuppence.core.messages import AssistantMessage, Finish, ToolCall, new_call_id
from tuppence.core.text import well_formed
from tuppence.core.usage import Usage
from tuppence.llm.calls.pace import Pace
from tuppence.llm.calls.prompt import Prompt
from tuppence.llm.calls.think_tags import ThinkTags, split_at_lone_tag
from tuppence.llm.models.providers import Protocol

if TYPE_CHECKING:
    from tuppence.core.sources import Found


@dataclass
class PartialCall:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)


class _Text:
    def __init__(self) -> None:
        self.pieces: list[str] = []
        self._taken = 0

    def take_new(self) -> str:
        new = "".join(self.pieces[self._taken :])
        self._taken = len(self.pieces)
        return well_formed(new)

    def __str__(self) -> str:
        return well_formed("".join(self.pieces))


class Reply:
    """Clients fill it in. Whatever has arrived survives a failure or a Stop."""

    def __init__(self, prompt: Prompt, emit: Callable[[Event], None]) -> None:
        self.prompt = prompt
        self.model = model = prompt.model
        self.emit = emit
        self.calls: list[PartialCall] = []
        self.native: Any = None
        self.finish: Finish | None = None  # None until the provider says why it stopped
        self.ended = False  # the stream's end marker has come
        self.answered_by = model.id
        self.service_tier: str | None = None
        self.is_regional = False
        self.usage: Usage | None = None
        self.reported_usd: Decimal | None = None
        self.found: Found | None = None  # by a web search
        self.is_billed = False  # a refused request is not billed
        self.first_token_at: float | None = None
        self.writing_seconds = 0.0  # if the server reports it
        self._thinking_seconds = 0.0
        self._text, self._thinking = _Text(), _Text()
        self._calls_grew = False
        self._new_arguments = 0  # characters
        self.pace, self.pace_after_thinking = Pace(), Pace()
        self._publishing: asyncio.Handle | None = None
        self.add_thinking = self._thinking.pieces.append
        self._tags = ThinkTags(self.add_thinking, self._text.pieces.append)
        # Only these two protocols carry open models' raw output.
        is_raw = model.provider.protocol in (Protocol.OPENAI_CHAT, Protocol.OLLAMA)
        self._may_have_lone_tag = is_raw and not model.provider.needs_key
        self.add_text: Callable[[str], None] = self._tags.feed if is_raw else self._text.pieces.append

    @property
    def is_over(self) -> bool:
        return bool(self.finish or self.ended)

    def add_call(self, id: str, name: str) -> PartialCall:
        self.calls.append(PartialCall(id, name))
        self._calls_grew = True
        return self.calls[-1]

    def add_arguments(self, call: PartialCall, arguments: str | dict[str, Any]) -> None:
        """A piece of JSON text, or all the arguments as an object."""
        text = arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode()
        call.arguments.append(text)
        self._new_arguments += len(text)
        self._calls_grew = True

    def publish_soon(self) -> None:
        """One network read can hold hundreds of deltas. They go out as one, when the reader next waits."""
        self._publishing = self._publishing or asyncio.get_running_loop().call_soon(self.publish)

    def publish(self) -> None:
        self._publishing = None
        thinking, text = self._thinking.take_new(), self._text.take_new()
        if not (thinking or text or self._calls_grew):
            return
        now = time.monotonic()
        self.first_token_at = self.first_token_at or now
        written, self._new_arguments = len(text) + self._new_arguments, 0
        self.pace.add(len(thinking) + written, now)
        self.pace_after_thinking.add(written, now)
        if thinking:
            self._thinking_seconds = now - self.first_token_at
            self.emit(ThinkingDelta(thinking))
        if text:
            self.emit(TextDelta(text))
        if self._calls_grew:
            self._calls_grew = False
            self.emit(ToolCallDelta())

    def count(self, usage: Usage) -> None:
        """Ignore all-zero usage, which servers that do not count send."""
        if usage.input or usage.output:
            self.usage = usage

    def received(self) -> str:
        parts = [self._text.pieces, self._thinking.pieces, *(call.arguments for call in self.calls)]
        return "".join(map("".join, parts))

    def message(self) -> AssistantMessage:
        native = {self.model.provider.protocol.value: self.native} if self.native else None
        # With no reason given for the end, a call without arguments may be one that was cut off.
        unsaid = Finish.COMPLETE if all(any(call.arguments) for call in self.calls) else Finish.LENGTH
        finish, calls = self.finish or unsaid, self._tool_calls()
        return replace(self.partial_message(), tool_calls=calls, finish=finish, native=native)

    def partial_message(self) -> AssistantMessage:
        """Only the text and thinking: a tool call or signature that was cut off is useless."""
        self._tags.close()
        text, thinking, seconds = str(self._text), str(self._thinking), round(self._thinking_seconds, 1)
        if self._may_have_lone_tag and not thinking:
            thinking, text = split_at_lone_tag(text)
        return AssistantMessage(self.model.ref, text, thinking, seconds, finish=Finish.INTERRUPTED)

    def _tool_calls(self) -> tuple[ToolCall, ...]:
        calls: dict[str, ToolCall] = {}
        for call in self.calls:
            # Some servers give no ids, or the same one to every call.
            id = CallId(call.id) if call.id and call.id not in calls else new_call_id()
            calls[id] = ToolCall(id, call.name, well_formed("".join(call.arguments)) or "{}")
        return tuple(calls.values())
