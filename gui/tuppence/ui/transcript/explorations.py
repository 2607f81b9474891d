"""Finds what folds into one row: reads and searches that follow one another, and a to-do list's updates."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from tuppence.core.actions import Label
from tuppence.core.messages import AssistantMessage, Checklist, Message, ToolResult, ToolStatus, UserMessage
from tuppence.core.text import counted

_SEARCHES = ("Find", "Search")
_VERBS = ("Read", "List", *_SEARCHES)


class Exploration(NamedTuple):
    entries: range
    failures: frozenset[int]  # these show even while it is folded
    title: str


class _Stretch:
    """Neighbouring messages that can fold. It keeps a tally, so that one more costs the same however long it is."""

    def __init__(self) -> None:
        self.exploration: Exploration | None = None
        self._first: int | None = None
        self._failures: frozenset[int] = frozenset()
        self._labels: dict[str, set[Label]] = {"Read": set(), "List": set()}
        self._done = self._searches = 0

    def add(self, index: int, result: ToolResult) -> None:
        self._first = index if self._first is None else self._first
        if result.status is not ToolStatus.DONE:
            self._failures |= {index}
        elif result.label.verb in _SEARCHES:
            self._searches += 1
        else:
            self._labels[result.label.verb].add(result.label)
        self._done += result.status is ToolStatus.DONE
        if self._done > 1:
            self.exploration = Exploration(range(self._first, index + 1), self._failures, self._title())

    def _title(self) -> str:
        files, folders = map(len, self._labels.values())
        counts = (files, "file"), (folders, "folder"), (self._searches, "search", "searches")
        return "Explored " + ", ".join(counted(*it) for it in counts if it[0])


class Explorations:
    """Reads only the messages around those that it is asked about, and each of them once."""

    def __init__(self, messages: Sequence[Message]) -> None:
        self._messages = messages
        self._known: dict[int, _Stretch | None] = {}

    def at(self, index: int) -> Exploration | None:
        """Asking about a new message also lengthens the exploration that it joins."""
        if index not in self._known and 0 <= index < len(self._messages):
            self._scan(index)
        found = (stretch := self._known.get(index)) and stretch.exploration
        return found if found and index in found.entries else None

    def _scan(self, index: int) -> None:
        if not self._can_fold(index):
            self._known[index] = None
            return
        while index > 0 and index - 1 not in self._known and self._can_fold(index - 1):
            index -= 1
        stretch = self._known.get(index - 1) or _Stretch()
        for at in takewhile(self._can_fold, range(index, len(self._messages))):
            self._known[at] = stretch
            if isinstance(message := self._messages[at], ToolResult):
                stretch.add(at, message)

    def _can_fold(self, index: int) -> bool:
        match message := self._messages[index]:
            case ToolResult():
                return message.label.verb in _VERBS
            case AssistantMessage():
                return bool(message.tool_calls) and not message.text.strip()
        return False


def only_ticks_steps(messages: Sequence[Message], index: int) -> bool:
    """Whether this to-do list has the same steps as the one before it in the run."""
    if steps := _steps_in(messages[index]):
        earlier = (messages[at] for at in range(index - 1, -1, -1))
        in_the_run = takewhile(lambda it: not isinstance(it, UserMessage), earlier)
        return next(filter(None, map(_steps_in, in_the_run)), None) == steps
    return False


def _steps_in(message: Message) -> list[str]:
    detail = message.detail if isinstance(message, ToolResult) else None
    return [text for text, _ in detail.items] if isinstance(detail, Checklist) else []
