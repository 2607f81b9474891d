"""Warns the model before a run's limit of model calls, and has it sum up with the last one."""

from msgspec.structs import replace

from tuppence.agent.pipeline import Feature
from tuppence.core.messages import AssistantMessage, Finish, Message, ToolResult

_WARNING_AT = 5  # calls left
_WARNING = f"[{_WARNING_AT} model calls are left in this run. Finish what matters most.]"
_LAST = (
    "[The next answer is the last of this run. Call no tool: sum up what is done and what is left. "
    'If nothing is left, start with "Done."]'
)


class CallLimitFeature(Feature):
    """The notes go at the end of a tool's result, so that the cached prefix stays as it is."""

    def __init__(self, limit: int) -> None:
        self._limit = self._left = limit
        self._last_call = ""
        self._is_summing_up = False

    def before_adding(self, message: Message) -> Message:
        if isinstance(message, AssistantMessage) and message.model:
            self._left -= 1
            self._last_call = message.tool_calls[-1].id if message.tool_calls else ""
        elif isinstance(message, ToolResult) and message.call_id == self._last_call:
            self._is_summing_up = self._left == 1
            # A short run would be warned before it has properly begun.
            warns = self._left == _WARNING_AT and self._limit >= 2 * _WARNING_AT
            if self._is_summing_up or warns:
                return replace(message, output=f"{message.output}\n\n{_WARNING if warns else _LAST}")
        return message

    async def after_step(self, answer: AssistantMessage) -> bool:
        """A summary of unfinished work is no final answer, so the run goes on into its limit."""
        is_summary = self._is_summing_up and not self._left and answer.finish is Finish.COMPLETE
        return is_summary and not answer.text.lstrip("*# \n").lower().startswith("done.")
