"""What it costs to go on with a long chat that its provider no longer has cached, with and without a summary."""

import time
from collections.abc import Sequence
from decimal import Decimal

from msgspec import Struct

from tuppence.agent.briefing import without_summary
from tuppence.agent.summary_plan import SummaryPlan, cut
from tuppence.app.spending.estimates import next_call, uncached_call
from tuppence.core.messages import Message, UserMessage
from tuppence.core.usage import ModelCall
from tuppence.llm import caching, pricing
from tuppence.llm.calls.sizes import USUAL_BYTES_PER_TOKEN, bytes_in
from tuppence.llm.models.model import Model
from tuppence.llm.models.providers import Protocol

_LARGE = 30_000  # tokens
_REQUEST = 100  # tokens that ask for the summary
_TOKENS_PER_WORD = 2  # it is full of paths and names


class SummaryForecast(Struct, frozen=True):
    """In tokens."""

    log: int
    summary: int
    prompt_after: int
    comes_anyway: bool  # the chat is past its limit, so the next message starts one


class ColdPrices(Struct, frozen=True):
    as_it_is: Decimal
    summarised: Decimal  # the summary and then the message


def is_large(last: ModelCall | None) -> bool:
    return bool(last and last.usage and last.usage.input >= _LARGE)


def has_gone_cold(model: Model, last: ModelCall) -> bool:
    """A model without a cache always pays in full, so there is nothing to point out."""
    now = time.time()
    return caching.has_discount(pricing.price_for(model, now)) and not caching.is_cached(last, model, now)


def forecast(
    history: Sequence[Message], model: Model, last: ModelCall, summarise_at: int
) -> SummaryForecast | None:
    """It writes the log that the summary would read, so call it from a thread. None if nothing can be summarised."""
    assert last.usage
    tokens = last.usage.input + last.usage.output
    plan = SummaryPlan(last.size, tokens, pricing.context_window(model), summarise_at)
    due = plan.cut(history, has_overflowed=False) if plan.is_due else 0
    if not (upto := due or cut(history, keeps_briefing=True)):
        return None
    per_byte = last.usage.input / last.size.total if last.size.total else 1 / USUAL_BYTES_PER_TOKEN
    summary, tail = min(plan.most_words * _TOKENS_PER_WORD, plan.longest_summary), history[upto:]
    # An earlier briefing stands for all that the user said before it, which need not be read.
    first = UserMessage(without_summary(it.content)) if isinstance(it := history[0], UserMessage) else it
    briefing = plan.briefing([first, *history[1:]], upto, tail, "x" * int(summary / per_byte))
    after = last.size.instructions + last.size.tools + len(briefing.encode()) + sum(map(bytes_in, tail))
    log = len(plan.log(history[:upto]).encode())
    return SummaryForecast(int(log * per_byte) + _REQUEST, summary, int(after * per_byte), bool(due))


def prices(model: Model, last: ModelCall, ahead: SummaryForecast, draft_length: int) -> ColdPrices | None:
    tokens = ahead.prompt_after + draft_length // USUAL_BYTES_PER_TOKEN
    summary = uncached_call(model, last, ahead.log, ahead.summary, is_kept=not _caches_on_request(model)).usd
    whole, after = next_call(model, last, draft_length).usd, uncached_call(model, last, tokens).usd
    return None if whole is None or summary is None or after is None else ColdPrices(whole, summary + after)


def _caches_on_request(model: Model) -> bool:
    """Whether the model caches only when asked. A summary of a log does not ask, so it pays for no write."""
    provider = model.provider
    return provider.protocol is Protocol.ANTHROPIC or model.id.startswith(
        provider.dialect.cache_marked_models
    )
