"""Retries a model call after a temporary failure."""

import asyncio
import random

from tuppence.agent.pipeline import Feature
from tuppence.core.events import Event, MessageAdded, RetryScheduled
from tuppence.llm.calls.failures import ModelError

FIRST_WAIT = 0.5
LONGEST_BACKOFF = 8
LONGEST_WAIT = 120  # seconds; if the provider asks for longer, fail and let the user decide


class RetryFeature(Feature):
    def __init__(self, max_retries: int) -> None:
        self._max_retries = max_retries
        self._retries = 0

    def on_event(self, event: Event) -> None:
        if isinstance(event, MessageAdded):
            self._retries = 0

    async def after_model_failure(self, error: ModelError) -> bool:
        backoff = min(FIRST_WAIT * 2 ** min(self._retries, 10), LONGEST_BACKOFF) * random.uniform(0.75, 1)
        wait = backoff if error.retry_after is None else max(0, error.retry_after)
        if not error.is_transient or self._retries >= self._max_retries or wait > LONGEST_WAIT:
            return False
        self._retries += 1
        self.emit(RetryScheduled(wait, error.headline))
        await asyncio.sleep(wait)
        return True
