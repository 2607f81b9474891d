"""Asks a small model for the tool call that it only talked about."""

import re
from collections.abc import Collection

from tuppence.agent.pipeline import Feature
from tuppence.core.actions import ToolSpec
from tuppence.core.messages import AssistantMessage, Finish, Notice

_MOST_REMINDERS = 2  # in one run
_SIGNS = (
    r"\b(I['’]ll|I will|I need to|let me|let['’]s)( first| now)? "
    r"(read|see|check|open|look|search|find|edit|run|call|use)\b",
    r"\b(please|could you|can you) (provide|share|paste)\b",
    r"\b(cannot|can['’]t|do not|don['’]t) (\w+ ){0,2}(access|see|read|edit) (\w+ ){0,3}(files?|code|project)\b",
)
_REMINDER = "You made no tool call, so nothing happened. You do have the tools. Make the call now, with no other text."


class RemindingFeature(Feature):
    """Install it only for models that cost nothing, since a reminder takes another model call."""

    def __init__(self, tools: Collection[ToolSpec]) -> None:
        self._names = "|".join(re.escape(tool.name) for tool in tools)
        self._left = _MOST_REMINDERS if tools else 0

    async def after_step(self, answer: AssistantMessage) -> bool:
        if not self._left or answer.tool_calls or answer.finish is not Finish.COMPLETE:
            return False
        names_a_tool = rf"\b(call|use) the `?({self._names})`? (tool|function)\b"
        if not re.search(
            "|".join((*_SIGNS, names_a_tool, rf'"name": ?"({self._names})"')), answer.text, re.I
        ):
            return False
        self._left -= 1
        self.add(Notice("The model called no tool, so it was reminded that it can.", reminder=_REMINDER))
        return True
