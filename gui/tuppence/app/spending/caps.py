"""The arithmetic of spending caps."""

from decimal import Decimal

from msgspec import Struct

from tuppence.core.questions import Cap
from tuppence.core.usage import Price, Usage
from tuppence.settings.schema import Budget
from tuppence.store.ledger import Spending

DEFAULT_RUN_CAP = Decimal(5)
USEFUL_OUTPUT = 256  # tokens
_AMPLE_OUTPUT = 8192


class Allowance(Struct):
    """One run's cap, and what is gone from it."""

    limit: Decimal
    is_users_own: bool
    spent: Decimal = Decimal(0)
    held: Decimal = Decimal(0)
    name: str = "this run"
    ways: int = 1

    @classmethod
    def of(cls, *choices: Decimal | None) -> "Allowance":
        chosen = next((limit for limit in choices if limit is not None), None)
        return cls(DEFAULT_RUN_CAP, False) if chosen is None else cls(chosen, chosen.is_finite())

    def cap(self) -> list[Cap]:
        return (
            [Cap(self.name, self.limit, self.spent, self.held, ways=self.ways)]
            if self.limit.is_finite()
            else []
        )


def shared_caps(budget: Budget, key: str, spending: Spending) -> list[Cap]:
    """Those that hold across chats and processes."""
    own = next((name for name in budget.keys if name.lower() == key.lower()), key)
    caps = (
        ("today", budget.day, spending.today, spending.held, ("day",)),
        ("this month", budget.month, spending.month, spending.held, ("month",)),
        (
            f"the key {key} this month",
            budget.keys.get(own),
            spending.key_month,
            spending.key_held,
            ("keys", own),
        ),
    )
    return [
        Cap(name, limit, spent, held, ("budget", *setting))
        for name, limit, spent, held, setting in caps
        if limit is not None and limit.is_finite()
    ]


class Fit(Struct, frozen=True):
    """How a call fits under the caps."""

    output: int  # the tokens that it may write now, or 0
    amount: Decimal  # the most that it can then cost
    tightest: Cap | None = None  # if a cap limits it
    must_wait: bool = False  # other calls hold money that will mostly come back


class WorstCase:
    def __init__(self, price: Price, input_tokens: int, wanted_output: int) -> None:
        self._input = max(price.of(Usage(input_tokens, cache_write=written)) for written in (0, input_tokens))
        self._per_token = max(price.output, price.reasoning or price.output).scaleb(-6)
        self._wanted = wanted_output

    def cost(self, output: int) -> Decimal:
        return self._input + output * self._per_token

    def fit(self, caps: list[Cap]) -> Fit:
        if not caps:
            return Fit(self._wanted, self.cost(self._wanted))
        tightest = min(caps, key=lambda cap: cap.left)
        in_time, now = (
            self._output_for(tightest.left),
            self._output_for(min(it.left - it.held for it in caps)),
        )
        if in_time < min(USEFUL_OUTPUT, self._wanted):
            return Fit(0, self.cost(min(_AMPLE_OUTPUT, self._wanted)), tightest)
        if now < min(_AMPLE_OUTPUT, in_time):
            return Fit(0, Decimal(0), must_wait=True)
        share = self._output_for(min(cap.left / cap.ways for cap in caps))
        now = min(
            now, max(share, _AMPLE_OUTPUT)
        )  # so that the first items of a batch leave room for the rest
        return Fit(now, self.cost(now), tightest if now == in_time < self._wanted else None)

    def _output_for(self, usd: Decimal) -> int:
        if usd < self._input:
            return 0
        return (
            min(self._wanted, int((usd - self._input) / self._per_token)) if self._per_token else self._wanted
        )
