"""Keeps a long chat within the model's context, by summarising its earlier part."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from tuppence.agent import briefing
from tuppence.agent.history import summarised, without_withdrawn
from tuppence.agent.model_caller import ModelCaller
from tuppence.agent.pipeline import Feature, Pipeline
from tuppence.core.errors import TuppenceError
from tuppence.core.events import Event, MessageAdded
from tuppence.core.messages import (
    AssistantMessage,
    Finish,
    Message,
    Notice,
    Summary,
    ToolResult,
    UserMessage,
    checklist_in,
)
from tuppence.core.usage import ModelCall, Purpose
from tuppence.llm import pricing
from tuppence.llm.calls.failures import Failure, ModelError
from tuppence.llm.calls.prompt import Prompt
from tuppence.llm.calls.sizes import SizeCounter, bytes_in, likely_tokens
from tuppence.llm.executor import PromptExecutor

_FULL = 0.8
_BYTES_PER_TOKEN = 3.0  # on the safe side, unless the provider has counted denser text
_MOST_OVERFLOWS = 2
_LONGEST_SUMMARY = 8000
_USUAL_WINDOW = 128_000
# After these, a list of steps replaces the summary. Others, such as a bad key, would fail the next call too.
_TOLERATED_FAILURES = (Failure.OVERFLOW, Failure.REJECTED, Failure.SERVER_FAULT)


class CompactionFeature(Feature):
    """Install it before every other feature that reads the prompt."""

    def __init__(
        self,
        executor: PromptExecutor,
        pipeline: Pipeline,
        whole_chat: Sequence[Message],
        last_counted: Callable[[], ModelCall | None],
    ) -> None:
        self._caller, self._pipeline = ModelCaller(executor, pipeline), pipeline
        self._whole_chat, self._last_counted = whole_chat, last_counted
        self.counter = SizeCounter()
        self._tokens, self._density = 0, _BYTES_PER_TOKEN
        self._found_window: int | None = None  # learned from an overflow
        # Since the last answer:
        self._overflows = self._compactions = 0
        self._is_summarising = False

    def on_event(self, event: Event) -> None:
        if isinstance(event, MessageAdded) and isinstance(event.message, AssistantMessage):
            self._overflows = self._compactions = 0

    async def before_model_call(self, prompt: Prompt) -> Prompt:
        if self._is_summarising:
            return prompt
        prompt = replace(prompt, messages=self._pipeline.history)
        await self.counter.catch_up(prompt)
        self._measure(prompt)
        window = self._window(prompt)
        if window and self._tokens > window * _FULL and self._compactions <= self._overflows:
            room = self._room(prompt, window)
            # A summary is worth its cost if it frees half the room, or makes an oversized prompt fit.
            excess = int((self._tokens - window) * self._density)
            least = min(room // 2, excess) if excess > 0 else room // 2
            # The model has not yet seen the latest step's results, so those get more room.
            latest = _latest_step(prompt.messages)
            kept = max(room // 5, latest if latest <= room * 0.45 and not self._overflows else 0)
            if upto := _cut(prompt.messages, kept, least=1 if self._overflows else least):
                await self._compact(prompt, upto, window, _TOLERATED_FAILURES)
        return replace(prompt, messages=self._pipeline.history)

    async def after_model_failure(self, error: ModelError) -> bool:
        may_shrink = not self._is_summarising and self._overflows < _MOST_OVERFLOWS
        if error.failure is not Failure.OVERFLOW or not may_shrink:
            return False
        self._overflows += 1
        self._found_window = min(self._found_window or self._tokens, self._tokens) * 3 // 4
        return bool(_cut(self._pipeline.history, 0, least=1))

    async def compact_now(self, prompt: Prompt) -> None:
        if not (upto := _cut(self._pipeline.history, 0, least=1, keeps_briefing=True)):
            raise TuppenceError("There is nothing new to summarise.")
        self._measure(prompt)
        await self._compact(prompt, upto, self._window(prompt) or _USUAL_WINDOW, ())

    def _measure(self, prompt: Prompt) -> None:
        size = self.counter.measure(prompt)
        self._tokens = likely_tokens(size, self._last_counted())
        self._density = min(max(size.total / self._tokens, 1), _BYTES_PER_TOKEN)

    def _window(self, prompt: Prompt) -> int | None:
        return min(filter(None, (self._found_window, pricing.context_window(prompt.model))), default=None)

    def _room(self, prompt: Prompt, window: int) -> int:
        """The bytes that the history may have."""
        size = self.counter.measure(prompt)
        return max(int(window * self._density) - size.instructions - size.tools, 3000)

    async def _compact(self, prompt: Prompt, upto: int, window: int, tolerated: Sequence[Failure]) -> None:
        self._compactions += 1
        earlier, room = self._pipeline.history[:upto], self._room(prompt, window) * 2 // 5
        answer = await self._summary(prompt, earlier, window, tolerated)
        summary = answer.text.strip() if answer and answer.finish is not Finish.REFUSED else ""
        # A summary that was cut short misses the latest work, so the list of steps is added.
        is_whole = summary and answer and answer.finish is Finish.COMPLETE
        steps = "" if is_whole else briefing.log(earlier, room // 4, with_output=False)
        kept = without_withdrawn(self._whole_chat)[:upto]
        said = (it for it in kept if isinstance(it, UserMessage) and not it.is_direct)
        to_do = next(filter(None, map(checklist_in, reversed(self._whole_chat))), None)
        text = briefing.briefing(said, f"{summary}\n\n{steps}", room, to_do)
        how = "summarised" if summary else "cut down to a list of steps, since the model gave no summary"
        notice = Notice(
            f"To save room, the model now gets the earlier messages {how}. They all stay here.",
            resets_reasoning=True,  # a signature covers the messages before it
            summary=Summary(upto, text),
        )
        self._pipeline.add(notice)
        self._pipeline.history = summarised(self._pipeline.history)

    async def _summary(
        self, prompt: Prompt, earlier: Sequence[Message], window: int, tolerated: Sequence[Failure]
    ) -> AssistantMessage | None:
        log = UserMessage(briefing.log(earlier, int(window * self._density * 0.6)))
        # The ledger takes a call's position from the number of messages, so pad with empty notices.
        messages: list[Message] = [*[Notice("")] * (len(self._pipeline.history) - 1), log]
        longest = min(max(window // 4, 256), _LONGEST_SUMMARY, prompt.model.output_limit)
        request = Prompt(prompt.model, briefing.SUMMARISER, messages, purpose=Purpose.SUMMARY)
        self._is_summarising = True
        try:
            return await self._caller.call(replace(request, max_output=longest))
        except ModelError as error:
            if error.failure not in tolerated:
                raise
            return None
        finally:
            self._is_summarising = False


def _latest_step(history: Sequence[Message]) -> int:
    size = 0
    for message in reversed(history):
        size += bytes_in(message)
        if isinstance(message, AssistantMessage):
            break
    return size


def _cut(history: Sequence[Message], kept: int, least: int, keeps_briefing: bool = False) -> int:
    """Where the summary ends, or 0 if it would replace fewer than `least` bytes.

    After it come the user's unanswered messages, or as many whole steps as fit in `kept` bytes.
    """
    sizes = list(map(bytes_in, history))
    answered = (at for at, it in enumerate(history) if isinstance(it, AssistantMessage | ToolResult))
    upto = max(answered, default=-1) + 1
    if not upto and not keeps_briefing:  # a briefing alone can be too long for a smaller context
        upto = next((it.summary.upto for it in reversed(history) if isinstance(it, Notice) and it.summary), 0)
    tail = sum(sizes[upto:])
    for position in reversed(range(upto)):
        if (tail := tail + sizes[position]) > kept:
            break
        if isinstance(history[position], AssistantMessage | UserMessage):
            upto = position
    return upto if sum(sizes[:upto]) >= least else 0
