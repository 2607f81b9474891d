"""Pauses a run that repeats the same steps with the same results."""

from collections import deque
from collections.abc import Sized

import msgspec

from tuppence.agent.pipeline import Feature, Paused
from tuppence.core.events import Event, MessageAdded
from tuppence.core.messages import AssistantMessage, ToolResult, UserMessage
from tuppence.core.text import counted
from tuppence.llm.calls.prompt import arguments_of

_ROUNDS = {1: 5, 2: 3, 3: 3, 4: 3}  # steps in a cycle: how many repeats pause the run


class RepetitionFeature(Feature):
    def __init__(self, jobs: Sized = ()) -> None:
        """`jobs` is the shell's list of those that run."""
        self._jobs = jobs
        self._steps: deque[int] = deque(maxlen=max(steps * rounds for steps, rounds in _ROUNDS.items()))
        self._results: list[str] = []

    def on_event(self, event: Event) -> None:
        match event:
            case MessageAdded(ToolResult(output=output)):
                self._results.append(output)
            case MessageAdded(AssistantMessage()):
                self._results.clear()
            case MessageAdded(UserMessage()):
                self._steps.clear()

    async def after_step(self, answer: AssistantMessage) -> bool:
        if self._jobs and any(call.name == "job" for call in answer.tool_calls):
            self._steps.clear()  # waiting for a job looks the same each time
        calls = [(call.name, arguments_of(call) or call.arguments) for call in answer.tool_calls]
        self._steps.append(hash((msgspec.json.encode(calls, order="sorted"), *self._results)))
        for length, rounds in _ROUNDS.items() if calls else ():
            recent = list(self._steps)[-length * rounds :]
            if recent == recent[-length:] * rounds:
                raise Paused(
                    f"Paused: the model has made the same {counted(length, 'step').removeprefix('1 ')} {rounds} times "
                    "with the same results. Tell it what to do differently, or let it continue."
                )
        return False
