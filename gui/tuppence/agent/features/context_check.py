"""Measures each prompt and refuses one that cannot fit, because some servers would silently cut it."""

from collections.abc import Callable

from msgspec.structs import replace

from tuppence.agent.pipeline import Feature
from tuppence.llm.calls.failures import Failure, ModelError
from tuppence.llm.calls.prompt import Prompt
from tuppence.llm.calls.sizes import SizeCounter

_MOST_BYTES_PER_TOKEN = 6  # so that only what is plainly too long is refused


class ContextCheckFeature(Feature):
    def __init__(self, counter: Callable[[], SizeCounter]) -> None:
        self._counter = counter

    async def before_model_call(self, prompt: Prompt) -> Prompt:
        counter = self._counter()
        await counter.catch_up(prompt)
        size = counter.measure(prompt)
        tokens = (size.total - size.thinking) // _MOST_BYTES_PER_TOKEN
        if (window := prompt.model.context_window) and tokens > window:
            detail = f"it has over {tokens:,} tokens, and {prompt.model.id} is set to take {window:,}"
            raise ModelError(Failure.OVERFLOW, prompt.model.provider, detail)
        return replace(prompt, size=size)
