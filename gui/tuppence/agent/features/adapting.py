"""Learns from a refusal what a model cannot take, and goes on without it."""

from msgspec import Struct
from msgspec.structs import replace

from tuppence.agent.pipeline import Feature
from tuppence.core.messages import AssistantMessage, Notice
from tuppence.llm.failures import OUTPUT_LIMIT, Failure, ModelError
from tuppence.llm.prompt import IMAGES, Prompt

_WORTH_TELLING = {
    "tools": "This model has no tools, so it can chat but cannot read or change files.",
    IMAGES: "This model cannot see images, so they are left out.",
    "temperature": "This model takes no temperature, so yours is left out.",
    "reasoning_effort": "This model does not take that effort, so it uses its own.",
    "output_config": "This model does not take that effort, so it uses its own.",
    "reasoning": "This model does not take thinking options, so its thinking is not shown.",
}
_LOWEST_OUTPUT_LIMIT = 2000


class Refusals(Struct):
    """What one model has refused. It outlives a run."""

    fields: frozenset[str] = frozenset()
    max_output: int | None = None


class AdaptingFeature(Feature):
    def __init__(self, refusals: Refusals) -> None:
        self._refusals = refusals
        self._prompt: Prompt | None = None
        self._reset_at = -1

    async def before_model_call(self, prompt: Prompt) -> Prompt:
        limit = min(filter(None, (prompt.max_output, self._refusals.max_output)), default=None)
        self._prompt = replace(prompt, omitted=self._refusals.fields, max_output=limit)
        return self._prompt

    async def after_model_failure(self, error: ModelError) -> bool:
        assert self._prompt
        messages, field = self._prompt.messages, error.refused_field
        if field == OUTPUT_LIMIT:
            lower = (self._prompt.max_output or self._prompt.model.output_limit) // 2
            if lower >= _LOWEST_OUTPUT_LIMIT:
                self._refusals.max_output = lower
            return lower >= _LOWEST_OUTPUT_LIMIT
        if field:
            self._refusals.fields |= {field}
            if field in _WORTH_TELLING:
                self.add(Notice(_WORTH_TELLING[field]))
            return True
        is_signed = any(isinstance(message, AssistantMessage) and message.native for message in messages)
        if error.failure is Failure.STALE_REASONING and is_signed and len(messages) != self._reset_at:
            why = "The instructions, the key or the history changed, so earlier thinking is no longer sent."
            self.add(Notice(why, resets_reasoning=True))
            self._reset_at = len(messages)
            return True
        return False
