"""Tokens and money."""

from decimal import Decimal
from enum import StrEnum
from typing import TypeVar

from msgspec import Struct, structs


class Usage(Struct, frozen=True):
    """`input` is every prompt token, cached ones included; `output` includes `reasoning`."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    reasoning: int = 0
    cache_write_long: int = 0  # the part of `cache_write` kept for an hour or more, which costs more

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
        if not all(rate is None or (rate.is_finite() and rate >= 0) for rate in structs.astuple(self)):
            raise ValueError("A price must be zero or more")

    def of(self, usage: Usage) -> Decimal:
        # OpenRouter can report more cached tokens than prompt tokens, or more reasoning than output.
        read = min(usage.cache_read, usage.input)
        written = min(usage.cache_write, usage.input - read)
        written_long = min(usage.cache_write_long, written)
        reasoning = min(usage.reasoning, usage.output)
        millionths = (
            (usage.input - read - written) * self.input
            + read * _first(self.cache_read, self.input)
            + (written - written_long) * _first(self.cache_write, self.input)
            + written_long * _first(self.cache_write_long, self.cache_write, self.input)
            + (usage.output - reasoning) * self.output
            + reasoning * _first(self.reasoning, self.output)
        )
        return millionths.scaleb(-6) + (self.request or 0)


def _first(*rates: Decimal | None) -> Decimal:
    return next(rate for rate in rates if rate is not None)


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


class ModelCall(Struct, frozen=True):
    """One request to a model, answered or not."""

    started: float  # Unix time
    provider: str
    model: str  # the one that answered
    key_name: str
    usage: Usage | None  # None when the provider reported none
    cost: Cost | None  # None when the request was turned away, so that nothing is billed
    seconds: float
    first_token_seconds: float | None = None
    rates: Price | None = None
    context_window: int | None = None
    tokens_per_second: float | None = None


class Metrics(Struct, frozen=True):
    """The totals of a run so far."""

    seconds: float = 0
    model_calls: int = 0
    tool_calls: int = 0
    usage: Usage | None = None
    cost: Cost | None = None
    last_call: ModelCall | None = None


_Sum = TypeVar("_Sum", Usage, Cost)


def added(total: _Sum | None, more: _Sum | None) -> _Sum | None:
    """A sum in which None means "not known", never zero."""
    return total + more if total and more else total or more
