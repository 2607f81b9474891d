"""Prices that a provider's list of models gives, as OpenRouter's does."""

from datetime import UTC, datetime
from decimal import Decimal

from msgspec import Struct
from msgspec.structs import replace

from tuppence.core.usage import Price

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


class PriceOverride(Struct, frozen=True, omit_defaults=True):
    """Rates that replace the usual ones while all its conditions hold."""

    rates: dict[str, Decimal]  # by their names in `Price`
    above_tokens: int | None = None
    days: tuple[str, ...] = ()
    start: int = 0  # in UTC, written HHMM
    end: int = 0  # not included; one that is not after the start is on the next day

    def holds(self, when: float, prompt_tokens: int) -> bool:
        moment = datetime.fromtimestamp(when, UTC)
        clock = moment.hour * 100 + moment.minute
        start, end = self.start, self.end
        is_in_hours = start <= clock < end if start < end else not end <= clock < start
        is_large_enough = self.above_tokens is None or prompt_tokens > self.above_tokens
        return is_in_hours and is_large_enough and _DAYS[moment.weekday()] in (self.days or _DAYS)


def overridden(price: Price, overrides: tuple[PriceOverride, ...], when: float, prompt_tokens: int) -> Price:
    for override in overrides:
        if override.holds(when, prompt_tokens):
            price = replace(price, **override.rates)
    return price
