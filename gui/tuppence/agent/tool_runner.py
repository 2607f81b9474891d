"""Runs the tool calls of one answer, so that each gets exactly one result."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from itertools import groupby

from tuppence.agent.pipeline import Pipeline
from tuppence.core.actions import Label
from tuppence.core.errors import ToolError, ToolRefusedError, TuppenceError
from tuppence.core.events import ToolProgress, ToolStarted
from tuppence.core.messages import AssistantMessage, Finish, ToolCall, ToolResult, ToolStatus
from tuppence.core.text import well_formed
from tuppence.tools.registry import PreparedCall, ToolRegistry
from tuppence.tools.tool import Detour, ToolOutput

_log = logging.getLogger(__name__)

_CUT_OFF = "Not run: your answer was cut off before this call was complete. Send less at a time."
_NOT_RUN = "Not run: the run was stopped first."
_STOPPED = "Stopped while running, so it may or may not have taken effect. Check before repeating it."


class ToolRunner:
    def __init__(self, tools: ToolRegistry, features: Pipeline) -> None:
        self._tools = tools
        self._features = features
        self._started: set[str] = set()
        self._results: dict[str, ToolResult] = {}

    async def run(self, answer: AssistantMessage) -> None:
        """Results are added in the order of the calls, also when the run is stopped."""
        self._started, self._results = set(), {}
        answered = 0
        try:
            for group in self._groups(answer.tool_calls) if answer.finish is Finish.COMPLETE else ():
                await (self._call(group[0]) if len(group) == 1 else self._call_together(group))
                for call in group:
                    answered += 1
                    self._features.add(self._results[call.id])
        finally:
            for call in answer.tool_calls[answered:]:
                why = _STOPPED if call.id in self._started else _NOT_RUN
                why = why if answer.finish is Finish.COMPLETE else _CUT_OFF
                result = self._results.get(call.id) or self._ended(call, why, ToolStatus.INTERRUPTED)
                self._features.add(result)

    def _groups(self, calls: Sequence[ToolCall]) -> Iterator[list[ToolCall]]:
        """Consecutive reads run at the same time. Any other call runs alone, in order."""
        for only_reads, alike in groupby(calls, self._tools.only_reads):
            neighbours = list(alike)
            yield from [neighbours] if only_reads else [[call] for call in neighbours]

    async def _call_together(self, calls: list[ToolCall]) -> None:
        for outcome in await asyncio.gather(*map(self._call, calls), return_exceptions=True):
            if outcome:
                raise outcome

    async def _call(self, call: ToolCall) -> None:
        label = self._tools.label(call)
        try:
            prepared = await self._tools.prepare(call)
            result = _result(call, label, await self._judge_and_run(self._tools.meant(call), label, prepared))
        except ToolRefusedError as error:
            result = self._ended(call, str(error), ToolStatus.REFUSED)
        except ToolError as error:
            result = self._ended(call, str(error), ToolStatus.FAILED)
        except TuppenceError:
            raise  # a feature failed, which the model cannot fix
        except Exception as error:
            _log.exception("The %s tool broke", call.name)
            result = self._ended(call, f"The tool broke: {error!r}", ToolStatus.FAILED)
        self._results[call.id] = result

    async def _judge_and_run(self, call: ToolCall, label: Label, prepared: PreparedCall) -> ToolOutput:
        while True:
            await self._features.before_tool_call(call, label, prepared)
            self._started.add(call.id)
            self._features.emit(ToolStarted(call, label))
            try:
                return await prepared.run(lambda text: self._features.emit(ToolProgress(call.id, text)))
            except Detour as detour:
                onward = PreparedCall((detour.access,), detour.plan)
            finally:
                await self._features.after_tool_call(call, prepared)
            prepared, label = onward, Label(label.verb, onward.accesses[0].subject)

    def _ended(self, call: ToolCall, why: str, status: ToolStatus) -> ToolResult:
        return ToolResult(call.id, call.name, well_formed(why), self._tools.label(call), status, status.value)


def _result(call: ToolCall, label: Label, output: ToolOutput) -> ToolResult:
    return ToolResult(
        call.id,
        call.name,
        output.text,
        label,
        ToolStatus.FAILED if output.failed else ToolStatus.DONE,
        output.summary,
        first_diff=next(iter(output.diffs), None),
        more_diffs=output.diffs[1:],
        images=tuple(it for it in output.attachments if it.image),
        attachments=tuple(it for it in output.attachments if not it.image),
        detail=output.detail,
    )
