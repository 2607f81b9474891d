"""From Esc to the end of the run. Floor: cancelling a bare httpx stream."""

from tests.benchmarks import samples
from tests.benchmarks.exchange import EMPTY_BODY, Exchange
from tests.benchmarks.figures import Figure
from tests.fakes.wire import Answer, call

_RUNS = 5


def measure(bench):
    stream = samples.stream("mixed", 5000)
    Exchange(bench.server, [stream] * _RUNS * 2)
    floor = max(bench.bare_http([EMPTY_BODY], stop_after=0.3) for _ in range(_RUNS))
    taken = bench.window("stop.escape", "TextDelta", 0.3, _RUNS)
    yield Figure(f"Stop mid-stream, slowest of {_RUNS}", max(taken), floor, at_most=100)

    samples.large_tree(bench.project / "large")
    Exchange(bench.server, [Answer(calls=[call("grep", pattern=r"absent_\d+")]) for _ in range(_RUNS)])
    taken = bench.window("stop.escape", "ToolStarted", 0.1, _RUNS)
    yield Figure(f"Stop in a grep of 30,000 files, slowest of {_RUNS}", max(taken), floor, at_most=100)
