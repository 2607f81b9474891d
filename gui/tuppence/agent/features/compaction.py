"""Keeps a long chat cheap and within the model's context, by summarising its earlier part."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence

from msgspec.structs import replace

from tuppence.agent import briefing
from tuppence.agent.history import summarised, without_withdrawn
from tuppence.agent.model_caller import ModelCaller
from tuppence.agent.pipeline import Feature, Pipeline
from tuppence.agent.summary_plan import SummaryPlan, cut
from tuppence.core.errors import TuppenceError
from tuppence.core.events import Event, MessageAdded
from tuppence.core.messages import AssistantMessage, Finish, Message, Notice, Summary, UserMessage
from tuppence.core.usage import ModelCall, Purpose
from tuppence.llm import pricing
from tuppence.llm.calls.failures import Failure, ModelError
from tuppence.llm.calls.prompt import Prompt
from tuppence.llm.calls.sizes import likely_tokens
from tuppence.llm.executor import PromptExecutor
from tuppence.llm.models.model import THINKING_BUDGETS

_MOST_OVERFLOWS = 2
_REQUEST_TOKENS = 300
# After these, a list of steps replaces the summary. Others, such as a bad key, would fail the next call too.
_TOLERATED_FAILURES = (Failure.OVERFLOW, Failure.REJECTED, Failure.SERVER_FAULT)
# After these, a log is summarised in place of the history, since a log is short and plain text.
_HISTORY_FAILURES = (*_TOLERATED_FAILURES, Failure.STALE_REASONING, Failure.BAD_IMAGE, Failure.PAST_ALLOWANCE)


class CompactionFeature(Feature):
    """Install it before every other feature that reads the prompt."""

    def __init__(
        self,
        executor: PromptExecutor,
        pipeline: Pipeline,
        whole_chat: Callable[[], Awaitable[Sequence[Message]]],
        last_counted: Callable[[], ModelCall | None],
        as_cached: Callable[[Prompt], Prompt | None],
        summarise_at: int,
    ) -> None:
        self._caller, self._pipeline = ModelCaller(executor, pipeline), pipeline
        self._whole_chat, self._last_counted = whole_chat, last_counted
        self._as_cached, self._summarise_at = as_cached, summarise_at
        self._tokens = 0
        self._is_free: bool | None = None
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
        prompt = self._pipeline.history.on(prompt)
        plan = await self._plan(prompt)
        is_due = plan.is_due and self._compactions <= self._overflows
        if is_due and (upto := plan.cut(prompt.messages, bool(self._overflows))):
            await self._compact(prompt, upto, plan, _TOLERATED_FAILURES)
        return self._pipeline.history.on(prompt)

    async def after_model_failure(self, error: ModelError) -> bool:
        may_shrink = not self._is_summarising and self._overflows < _MOST_OVERFLOWS
        if error.failure is not Failure.OVERFLOW or not may_shrink:
            return False
        self._overflows += 1
        self._found_window = min(self._found_window or self._tokens, self._tokens) * 3 // 4
        return bool(cut(self._pipeline.history))

    async def compact_now(self, prompt: Prompt) -> None:
        if not (upto := cut(self._pipeline.history, keeps_briefing=True)):
            raise TuppenceError("There is nothing new to summarise.")
        prompt = self._pipeline.history.on(prompt)
        await self._compact(prompt, upto, await self._plan(prompt), ())

    async def _plan(self, prompt: Prompt) -> SummaryPlan:
        prompt, counter = self._as_cached(prompt) or prompt, self._pipeline.history.counter
        await counter.catch_up(prompt)
        size = counter.measure(prompt)
        self._tokens = likely_tokens(size, self._last_counted())
        window = min(filter(None, (self._found_window, pricing.context_window(prompt.model))), default=None)
        if self._is_free is None:  # an early summary only saves money
            self._is_free = pricing.is_free(prompt.model, time.time())
        return SummaryPlan(size, self._tokens, window, 0 if self._is_free else self._summarise_at)

    async def _compact(
        self, prompt: Prompt, upto: int, plan: SummaryPlan, tolerated: Sequence[Failure]
    ) -> None:
        self._compactions += 1
        earlier, tail = self._pipeline.history[:upto], self._pipeline.history[upto:]
        # The briefing quotes all that the user has said. Read it now, so that a Stop loses no paid summary.
        chat = await asyncio.to_thread(without_withdrawn, await self._whole_chat())
        answer = await self._from_the_cache(prompt, plan)
        answer = answer or await self._from_a_log(prompt, plan, earlier, tolerated)
        # A summary that was cut short misses the latest work, so the list of steps is added.
        steps = "" if answer and answer.finish is Finish.COMPLETE else plan.steps(earlier)
        work, upto = (
            f"{answer.text.strip() if answer else ''}\n\n{steps}",
            self._pipeline.history.start + upto,
        )
        text = plan.briefing(chat, upto, tail, work)
        how = "summarised" if answer else "cut down to a list of steps, since the model gave no summary"
        notice = Notice(
            f"To save room, the model now gets the earlier messages {how}. They all stay here.",
            resets_reasoning=True,  # a signature covers the messages before it
            summary=Summary(upto, text),
        )
        self._pipeline.add(notice)
        self._pipeline.history = summarised(self._pipeline.history)

    async def _from_the_cache(self, prompt: Prompt, plan: SummaryPlan) -> AssistantMessage | None:
        """Repeat the last request and append to it. Any other change, even forbidding tools, empties the cache."""
        if self._overflows or not (cached := self._as_cached(prompt)):
            return None
        # A changed thinking budget empties it too, and the budget is at most half of the output limit.
        thinking = THINKING_BUDGETS.get(cached.effort or "", 0) if prompt.model.traits.thinking_budget else 0
        longest = min(max(plan.longest_summary + thinking, 2 * thinking), prompt.model.output_limit)
        if plan.window and plan.tokens + _REQUEST_TOKENS + plan.longest_summary // 2 > plan.window:
            return None
        messages = [*self._pipeline.history, UserMessage(briefing.request(plan.most_words))]
        return await self._ask(replace(cached, messages=messages, max_output=longest), _HISTORY_FAILURES)

    async def _from_a_log(
        self, prompt: Prompt, plan: SummaryPlan, earlier: Sequence[Message], tolerated: Sequence[Failure]
    ) -> AssistantMessage | None:
        request = Prompt(
            prompt.model,
            briefing.summariser(plan.most_words),
            [UserMessage(plan.log(earlier))],
            start=self._pipeline.history.end,
            max_output=min(plan.longest_summary, prompt.model.output_limit),
            omitted=frozenset({"cache_control"}),  # no later call would read it
        )
        return await self._ask(request, tolerated)

    async def _ask(self, request: Prompt, tolerated: Sequence[Failure]) -> AssistantMessage | None:
        """None if no summary came. Tool calls are never run, and the words beside them are no summary."""
        self._is_summarising = True
        try:
            answer = await self._caller.call(replace(request, purpose=Purpose.SUMMARY))
        except ModelError as error:
            if error.failure not in tolerated:
                raise
            return None
        finally:
            self._is_summarising = False
        is_summary = answer.text.strip() and not answer.tool_calls and answer.finish is not Finish.REFUSED
        return answer if is_summary else None
