"""A chat's messages as providers accept them, each encoded only once."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from tuppence.core.ids import CallId
from tuppence.core.messages import AssistantMessage, Message, Notice, ToolCall, ToolResult, UserMessage
from tuppence.llm.calls.images import images_in, shown_from, surplus, without_first_images, without_images

Turn = UserMessage | AssistantMessage | list[ToolResult]
Shape = Callable[[Turn, Turn | None], Iterable[dict[str, Any]]]
"""A protocol's messages for a turn, given the turn before it."""

_SAFE_ID = re.compile(r"[\w-]{1,40}", re.ASCII)


class EncodedHistory:
    """Remembers what it has encoded, so that each step encodes only its new messages."""

    def __init__(self) -> None:
        self._last: Turn | None
        self._start((), "", True, 0, 0)

    def backlog(self, messages: Sequence[Message]) -> int:
        return len(messages) - (self._done if self._is_continued_by(messages) else 0)

    def encode(
        self,
        messages: Sequence[Message],
        model: str,
        shape: Shape,
        sees: bool,
        most_images: int | None = None,
        start: int = 0,
    ) -> list[msgspec.Raw]:
        """The protocol's messages, each already JSON. `start` is the first's position. Do not change the list."""
        left_out = surplus(messages, sees, most_images)
        is_alike = (model, sees, left_out) == (self._model, self._sees, self._left_out)
        if not (is_alike and self._is_continued_by(messages)):
            self._start(messages, model, sees, left_out, start)
        for turn in self._new_turns(messages):
            self._encoded += (msgspec.Raw(msgspec.json.encode(shaped)) for shaped in shape(turn, self._last))
            self._last = turn
        return self._encoded

    def index_of_answer(self, position: int) -> int:
        """The index in the encoded list of the first answer at or after `position`, or the list's length."""
        found = bisect_left(self._answers, (position - self._offset, 0))
        return self._answers[found][1] if found < len(self._answers) else len(self._encoded)

    def _is_continued_by(self, messages: Sequence[Message]) -> bool:
        return goes_on_from(messages, self._done, self._latest) and not any(
            map(_resets, messages[self._done :])
        )

    def _start(self, messages: Sequence[Message], model: str, sees: bool, left_out: int, offset: int) -> None:
        self._model, self._sees, self._offset = model, sees, offset
        self._shown_from = shown_from(messages, sees)
        self._left_out = self._yet_to_leave_out = left_out  # the oldest images
        self._done = 0
        self._latest: Message | None = None
        self._encoded: list[msgspec.Raw] = []
        self._answers: list[tuple[int, int]] = []  # each one's position, and its index in `_encoded`
        self._last = None
        self._used_ids: set[str] = set()
        self._signed_from = max((at for at, message in enumerate(messages) if _resets(message)), default=0)

    def _new_turns(self, messages: Sequence[Message]) -> Iterator[Turn]:
        """The turns not yet encoded. Every call gets a result, and empty answers are left out."""
        calls: list[tuple[ToolCall, str]] = []  # each with the id that it is sent under
        results: dict[str, ToolResult] = {}
        start, self._done = self._done, len(messages)
        for position, message in enumerate(messages[start : self._done], start):
            self._latest = message
            if position < self._shown_from:
                message = without_images(message)
            elif self._yet_to_leave_out:
                count = min(self._yet_to_leave_out, len(images_in(message)))
                message = without_first_images(message, count)
                self._yet_to_leave_out -= count
            if isinstance(message, Notice) and message.reminder:
                message = UserMessage(message.reminder)
            if isinstance(message, ToolResult):
                results.setdefault(message.call_id, message)
            elif not isinstance(message, Notice):
                yield from _paired(calls, results)
                calls, results = [], {}
                if isinstance(message, UserMessage):
                    yield message
                elif (message.tool_calls or message.text.strip()) and not _is_retracted(messages, position):
                    is_own = message.model == self._model and position >= self._signed_from
                    sent = message if is_own else self._portable(message, self._offset + position)
                    calls = list(zip(message.tool_calls, [it.id for it in sent.tool_calls], strict=True))
                    self._used_ids.update(id for _, id in calls)
                    self._answers.append((position, len(self._encoded)))
                    yield sent
        yield from _paired(calls, results)

    def _portable(self, message: AssistantMessage, position: int) -> AssistantMessage:
        """The message without its reasoning, and with call ids and names that every provider accepts."""
        calls = []
        for index, call in enumerate(message.tool_calls):
            is_safe = _SAFE_ID.fullmatch(call.id) and call.id not in self._used_ids
            id = call.id if is_safe else CallId(f"call_{position}_{index}")
            name = re.sub(r"[^\w-]", "_", call.name[:64], flags=re.ASCII) or "unnamed"
            calls.append(ToolCall(id, name, call.arguments))
        return AssistantMessage(message.model, message.text, tool_calls=tuple(calls))


def goes_on_from(messages: Sequence[Message], count: int, latest: Message | None) -> bool:
    """Whether the first `count` are those that were handled, the last of which was `latest`."""
    return 0 < count <= len(messages) and messages[count - 1] is latest


def _is_retracted(messages: Sequence[Message], position: int) -> bool:
    return any(isinstance(it, Notice) and it.retracts for it in messages[position + 1 : position + 2])


def _paired(calls: list[tuple[ToolCall, str]], results: dict[str, ToolResult]) -> Iterator[Turn]:
    if calls:
        yield [replace(results.get(it.id) or ToolResult.interrupted(it), call_id=id) for it, id in calls]


def _resets(message: Message) -> bool:
    """Whether earlier reasoning must be dropped. Its signature covers all before it, images too."""
    return isinstance(message, Notice) and (message.resets_reasoning or message.drops_images)
