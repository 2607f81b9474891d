"""Tokens and money."""

from collections.abc import Sequence
from decimal import ROUND_UP, Decimal
from enum import StrEnum
from operator import mul
from typing import TypeVar

from msgspec import Struct, structs

from tuppence.core.ids import ModelRef

SMALLEST_AMOUNT = Decimal("1e-12")
_HIGHEST_RATE = Decimal(10_000)


class Usage(Struct, frozen=True):
    """`input` is every prompt token, cached ones included; `output` includes `reasoning`."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    reasoning: int = 0
    cache_write_long: int = 0  # the part of `cache_write` kept for an hour or more, which costs more

    def __post_init__(self) -> None:
        if not all(isinstance(count, int) and 0 <= count < 10**13 for count in structs.astuple(self)):
            raise ValueError("token counts must be whole numbers")

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(getattr(self, name) + getattr(other, name) for name in self.__struct_fields__))


class Price(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """US dollars per million tokens. Cached tokens without a rate cost as much as other input."""

    input: Decimal
    output: Decimal
    cache_read: Decimal | None = None
    cache_write: Decimal | None = None
    cache_write_long: Decimal | None = None
    reasoning: Decimal | None = None
    request: Decimal | None = None  # dollars per call, on top of its tokens

    def __post_init__(self) -> None:
        if not all(rate is None or self.allows(rate) for rate in structs.astuple(self)):
            raise ValueError("A price must be zero or more, and at most $10,000")

    @staticmethod
    def allows(rate: Decimal) -> bool:
        return rate.is_finite() and 0 <= rate <= _HIGHEST_RATE

    @classmethod
    def dearest(cls, prices: Sequence["Price"]) -> "Price":
        """No usage costs more at any of `prices` than at this one."""
        if len(prices) == 1:
            return prices[0]
        return cls(*map(max, zip(*(it._rates() for it in prices), strict=True)))

    def times(self, factor: Decimal) -> "Price":
        """The price with every token rate multiplied."""
        rates = {name: rate for name, rate in structs.asdict(self).items() if rate and name != "request"}
        multiplied = {name: min(rate * factor, _HIGHEST_RATE) for name, rate in rates.items()}
        return structs.replace(self, **multiplied)

    def of(self, usage: Usage) -> Decimal:
        # OpenRouter can report more cached tokens than prompt tokens, or more reasoning than output.
        read = min(usage.cache_read, usage.input)
        written = min(usage.cache_write, usage.input - read)
        written_long = min(usage.cache_write_long, written)
        reasoning = min(usage.reasoning, usage.output)
        fresh, plain = usage.input - read - written, usage.output - reasoning
        counts = (fresh, plain, read, written - written_long, written_long, reasoning)
        *rates, request = self._rates()
        millionths = sum(map(mul, counts, rates), Decimal(0))
        return exact(millionths.scaleb(-6) + request)

    def _rates(self) -> tuple[Decimal, ...]:
        """Every rate, in the order of the fields, with defaults filled in."""
        cache_write = _or_else(self.cache_write, self.input)
        return (
            self.input,
            self.output,
            _or_else(self.cache_read, self.input),
            cache_write,
            _or_else(self.cache_write_long, cache_write),
            _or_else(self.reasoning, self.output),
            self.request or Decimal(0),
        )


class RateTerms(Struct, frozen=True, omit_defaults=True):
    """What a call's rates depend on, besides its model, size and time."""

    service_tier: str | None = None
    is_regional: bool = False  # it was kept in one country, which costs extra
    tier_sent: str | None = None


def exact(usd: Decimal) -> Decimal:
    """Round up to a trillionth of a dollar, the ledger's unit."""
    return usd if usd == (rounded := usd.quantize(SMALLEST_AMOUNT, ROUND_UP)) else rounded


def _or_else(rate: Decimal | None, default: Decimal) -> Decimal:
    return default if rate is None else rate


class CostBasis(StrEnum):
    """How a cost is known, from the strongest to the weakest."""

    REPORTED = "reported"
    PRICED = "priced"
    LOCAL = "local"
    ESTIMATED = "estimated"
    UNKNOWN = "unknown"


class Cost(Struct, frozen=True):
    usd: Decimal | None
    basis: CostBasis

    def __add__(self, other: "Cost") -> "Cost":
        known = [usd for usd in (self.usd, other.usd) if usd is not None]
        weakest = max(self.basis, other.basis, key=list(CostBasis).index)
        return Cost(sum(known, Decimal(0)) if known else None, weakest)


class PromptSize(Struct, frozen=True):
    """What a request holds, in bytes of text."""

    instructions: int = 0
    tools: int = 0
    messages: int = 0
    answers: int = 0
    thinking: int = 0
    results: int = 0

    @property
    def total(self) -> int:
        return sum(structs.astuple(self))


class Purpose(StrEnum):
    ANSWER = "answer"
    RETRY = "retry"
    SUMMARY = "summary"
    SUBAGENT = "subagent"
    BATCH = "batch"
    SEARCH = "search"
    COMMIT = "commit"


class ModelCall(Struct, frozen=True, kw_only=True):
    """One request to a model, answered or not."""

    started: float  # Unix time
    purpose: Purpose = Purpose.ANSWER
    position: int = 0  # of its answer in the chat
    provider: str
    model: str  # the one that answered
    asked: str = ""  # the one that was asked
    key_name: str = ""
    usage: Usage | None = None  # None when the provider reported none
    estimate: Usage | None = None  # what was priced instead, when `usage` is missing or not final
    rates: Price | None = None
    cost: Cost | None = None  # None when the request was turned away, so that nothing is billed
    seconds: float = 0
    first_token_seconds: float | None = None
    searches: int = 0  # of the web
    search_fees: Decimal = Decimal(0)  # their part of `cost`
    # Not in the ledger:
    size: PromptSize = PromptSize()
    terms: RateTerms | None = None
    context_window: int | None = None
    tokens_per_second: float | None = None

    @property
    def ref(self) -> ModelRef:
        return ModelRef(f"{self.provider}/{self.asked}")

    @property
    def saved(self) -> Decimal:
        """Dollars saved by caching, less the extra cost of writing to the cache."""
        if not (self.usage and self.rates):
            return Decimal(0)
        uncached = structs.replace(self.usage, cache_read=0, cache_write=0, cache_write_long=0)
        return self.rates.of(uncached) - self.rates.of(self.usage)


class CacheMiss(Struct, frozen=True):
    why: str
    usd: Decimal | None  # the extra cost, compared with a hit

    @property
    def cause(self) -> str:
        """`why` without its figures, so that misses can be grouped."""
        return "idle past the cache's lifetime" if self.why.startswith("idle") else self.why


class Metrics(Struct, frozen=True):
    """The totals of a run so far."""

    seconds: float = 0
    model_calls: int = 0
    tool_calls: int = 0
    usage: Usage | None = None
    cost: Cost | None = None
    saved: Decimal = Decimal(0)
    cache_miss: CacheMiss | None = None  # the latest one's reason, and the cost of them all
    last_call: ModelCall | None = None
    searches: int = 0
    search_fees: Decimal = Decimal(0)


class Receipt(Struct, frozen=True, omit_defaults=True):
    """What a run had cost and done by its answer, or by the notice that ended it."""

    model: str
    cost: Cost | None
    seconds: float
    cache_miss: CacheMiss | None = None
    start: int | None = None  # the position of the first message that it covers, if that was recorded
    has_acted: bool = False  # a tool ran that can change something


_Sum = TypeVar("_Sum", Usage, Cost)


def added(total: _Sum | None, more: _Sum | None) -> _Sum | None:
    """A sum in which None means "not known", never zero."""
    return total + more if total and more else total or more
