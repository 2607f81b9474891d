"""Stalls while eight chats stream, and the user types and switches between them. Floor: a bare, idle window."""

from dataclasses import replace

from tests.benchmarks import samples
from tests.benchmarks.exchange import Exchange
from tests.benchmarks.figures import Figure, typical

_CHATS, _SECONDS = 8, 4
_RATES = (125, 500)  # deltas a second in each chat


def measure(bench):
    for rate in _RATES:
        longest = typical(
            3,
            floor=lambda: max(bench.bare_window("streaming.idle")),
            real=lambda rate=rate: max(_stream(bench, rate)),
        )
        name = f"Eight chats at {rate} deltas a second each: longest stall"
        yield Figure(name, longest["real"], longest["floor"], at_most=33)


def _stream(bench, rate):
    answer = replace(samples.stream("mixed", rate * _SECONDS), interval=1 / rate)
    Exchange(bench.server, [samples.stream("mixed", 50), *[answer] * _CHATS])
    return bench.window("many_chats.stream_at_once", _CHATS)
