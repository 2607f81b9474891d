"""Stalls at 1,000 deltas a second while typing, scrolling and resizing. Floor: a bare, idle window."""

from statistics import quantiles

from tests.benchmarks import samples
from tests.benchmarks.exchange import Exchange
from tests.benchmarks.figures import Figure, interleaved

_RUNS = {"mixed": "first run", "prose": "prose", "code": "code", "table": "a table", "list": "a list"}


def measure(bench):
    rounds = interleaved(3, floor=lambda: bench.bare_window("streaming.idle"), real=lambda: _stream(bench))
    floor = _waits(rounds["floor"])
    for name, *gaps in zip(_RUNS.values(), *rounds["real"], strict=True):
        waits = _waits(gaps)
        yield Figure(f"Streaming, {name}: 99% of waits", _most(waits), _most(floor), at_most=8)
        yield Figure(f"Streaming, {name}: longest stall", max(waits), max(floor), at_most=33)


def _stream(bench):
    Exchange(bench.server, [samples.stream(kind, 2000) for kind in _RUNS])
    return bench.window("streaming.busy", len(_RUNS), price_table=True)


def _waits(rounds):
    """How long input would wait, had it come in each millisecond. So a long gap counts many times."""
    return [gap - passed for gaps in rounds for gap in gaps for passed in range(round(gap))]


def _most(waits):
    return quantiles(waits, n=100)[-1]
