"""The usage page and the cap check, by the size of the ledger. Floor: the same with 1,000 calls."""

from functools import partial

from tests.benchmarks.figures import Figure, typical

_LIMITS = {100_000: 100, 1_000_000: 500}


def measure(bench):
    databases = {str(calls): bench.with_ledger(calls) for calls in (1000, *_LIMITS)}
    trials = {name: partial(bench.window, "usage.look", database=path) for name, path in databases.items()}
    taken = typical(3, **trials)
    for field, name in (
        ("open", "Open the usage page"),
        ("all", "All time, by chat"),
        ("check", "A cap check"),
    ):
        for calls, limit in _LIMITS.items():
            target = {"open": {"at_most": limit}, "all": {}, "check": {"times": 1.5}}[field]
            yield Figure(f"{name}, {calls:,} calls", taken[str(calls)][field], taken["1000"][field], **target)
