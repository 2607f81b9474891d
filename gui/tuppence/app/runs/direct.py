"""A shell command that the user typed after "!". It runs as the model's would, and no model is called."""

import json
from collections.abc import Callable

from msgspec.structs import replace

from tuppence.agent.features.approvals import ApprovalFeature
from tuppence.agent.pipeline import Feature, Pipeline
from tuppence.agent.tool_runner import ToolRunner
from tuppence.core.actions import Label
from tuppence.core.events import Event, ToolProgress
from tuppence.core.messages import AssistantMessage, Message, ToolCall, ToolResult, ToolStatus, new_call_id
from tuppence.tools.builtin.shell import LONGEST_TIMEOUT, SHOWN_BYTES
from tuppence.tools.registry import PreparedCall, ToolRegistry


class DirectApprovalFeature(ApprovalFeature):
    """Typing a command approves it inside the sandbox. Rules that deny it still hold."""

    async def before_tool_call(self, call: ToolCall, label: Label, prepared: PreparedCall) -> None:
        if all(access.sandboxed for access in prepared.accesses):
            self._judge(prepared)
        else:
            await super().before_tool_call(call, label, prepared)


class _DirectResultFeature(Feature):
    """Marks the result as the user's. It keeps a stopped command's output, since Stop is how many end."""

    def __init__(self, clean: Callable[[str], str]) -> None:
        self._clean, self._printed = clean, ""

    def on_event(self, event: Event) -> None:
        if isinstance(event, ToolProgress):
            self._printed = (self._printed + event.text)[-2 * SHOWN_BYTES :]

    def before_adding(self, message: Message) -> Message:
        if not isinstance(message, ToolResult):
            return message
        if message.status is ToolStatus.INTERRUPTED:
            printed = self._clean(self._printed)[-SHOWN_BYTES:]  # cut after masking, so no secret is split
            message = replace(message, output=f"{printed.rstrip()}\n[Stopped.]".lstrip("\n"))
        return replace(message, is_direct=True)


async def run_directly(
    command: str, tools: ToolRegistry, features: Pipeline, clean: Callable[[str], str]
) -> None:
    features.install(_DirectResultFeature(clean))
    call = ToolCall(new_call_id(), "shell", json.dumps({"command": command, "timeout": LONGEST_TIMEOUT}))
    step = AssistantMessage("", tool_calls=(call,))  # never added, since no model made it
    try:
        await ToolRunner(tools, features).run(step)
    finally:
        await features.after_step(step)
