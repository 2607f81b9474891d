"""A row of the table, and the rounds behind it."""

from dataclasses import dataclass
from statistics import median

HEADER = "| Measure | Tuppence | Floor | Ratio | Target | Met |\n|---|--:|--:|--:|--:|---|"


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    floor: float
    unit: str = "ms"
    at_most: float | None = None  # a target in the figure's unit
    times: float | None = None  # or one as a multiple of the floor

    def __str__(self):
        if self.times:
            target, limit = f"{self.times}x", self.times * self.floor
        else:
            target, limit = "" if self.at_most is None else f"{self.at_most} {self.unit}", self.at_most
        met = "" if limit is None else "yes" if self.value <= limit else "**no**"
        ratio = f"{self.value / self.floor:.2f}x" if round(self.floor, 1) else ""
        cells = (self.name, self._amount(self.value), self._amount(self.floor), ratio, target, met)
        return f"| {' | '.join(cells)} |"

    def _amount(self, value):
        return f"{value:,.{1 if value < 100 else 0}f} {self.unit}"


def interleaved(rounds, **trials):
    """Each trial's results. They take turns, so that a busy spell on the machine falls on all alike."""
    results = [{name: trial() for name, trial in trials.items()} for _ in range(rounds)]
    return {name: [result[name] for result in results] for name in trials}


def medians(results):
    """The median of numbers, or of each field of dictionaries."""
    if isinstance(results[0], dict):
        return {name: medians([result[name] for result in results]) for name in results[0]}
    return median(results)


def typical(rounds, **trials):
    return {name: medians(results) for name, results in interleaved(rounds, **trials).items()}
