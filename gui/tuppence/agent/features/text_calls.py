"""Recovers tool calls that a model wrote as text, as small models do."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from tuppence.agent.pipeline import Feature
from tuppence.core.actions import ToolSpec
from tuppence.core.messages import AssistantMessage, Finish, Message, ToolCall, new_call_id
from tuppence.tools.aliases import tool_named
from tuppence.workspace.permissions.tool_kinds import Use, kind_of

_OPENING = "<tool_call>"
_FENCED = re.compile(r"```\w*\n(.*)\n```", re.S)
_CALL_LINE = re.compile(r'^(```\w*\n)?\{\s*"name"', re.M)
_FUNCTION = re.compile(r"<function=([\w-]+)>(.*)</function>", re.S)

Written = tuple[Any, Any]  # a name and arguments, not yet checked


class TextCallsFeature(Feature):
    """A call in prose may be an example. So it runs only if it ends the reply and just looks at files."""

    def __init__(self, tools: Collection[ToolSpec]) -> None:
        self._tools = {tool.name: tool for tool in tools}

    def before_adding(self, message: Message) -> Message:
        if (
            not isinstance(message, AssistantMessage)
            or message.tool_calls
            or message.finish is not Finish.COMPLETE
        ):
            return message
        # With no text at all, a model may have made its call at the end of its thinking.
        thought = message.thinking[max(message.thinking.find(_OPENING), 0) :]
        calls = self._calls((message.text.strip() or thought).strip())
        if calls:
            return replace(message, text="", tool_calls=calls, native=None)
        last = max((it.start() for it in _CALL_LINE.finditer(message.text)), default=len(message.text))
        calls = self._calls(message.text[last:].strip())
        if calls and all(kind_of(tool_named(it.name)).use is Use.READ for it in calls):
            return replace(message, text=message.text[:last].rstrip(), tool_calls=calls, native=None)
        return message

    def _calls(self, text: str) -> tuple[ToolCall, ...]:
        if fenced := _FENCED.fullmatch(text):
            text = fenced[1].strip()
        text = text.removeprefix("[TOOL_CALLS]").removeprefix("<|python_tag|>")
        parts = text.split(_OPENING)[1:] if text.startswith(_OPENING) else [text]
        parts = [part.strip().removesuffix("</tool_call>").strip() for part in parts]
        # Any of these means that the text is not a call.
        with suppress(ValueError, TypeError, LookupError, AttributeError, RecursionError):
            written = [it for part in parts for it in self._read(part)]
            if all(self._is_tool(name) and isinstance(arguments, dict) for name, arguments in written):
                encoded = ((name, msgspec.json.encode(arguments).decode()) for name, arguments in written)
                return tuple(ToolCall(new_call_id(), name, arguments) for name, arguments in encoded)
        return ()

    def _is_tool(self, name: str) -> bool:
        return tool_named(name) in self._tools

    def _read(self, text: str) -> list[Written]:
        if function := _FUNCTION.fullmatch(text):
            return [(function[1], self._parameters(function[1], function[2]))]
        found = msgspec.json.decode(text)
        return [_from_json(entry) for entry in (found if isinstance(found, list) else [found])]

    def _parameters(self, tool: str, text: str) -> dict[str, Any]:
        schemas, arguments = self._tools[tool].parameters["properties"], {}
        for part in text.split("<parameter=")[1:]:
            name, _, value = part.rpartition("</parameter>")[0].partition(">")
            value = value.removeprefix("\n").removesuffix("\n")
            arguments[name] = value if schemas[name].get("type") == "string" else msgspec.json.decode(value)
        return arguments


def _from_json(entry: dict[str, Any]) -> Written:
    if "description" in entry:
        raise ValueError("a tool's definition, not a call")
    arguments = entry["arguments" if "arguments" in entry else "parameters"]
    return entry["name"], msgspec.json.decode(arguments) if isinstance(arguments, str) else arguments
