"""What an idle window holds and does. Floor: a bare window."""

from tests.benchmarks import samples
from tests.benchmarks.exchange import Exchange
from tests.benchmarks.figures import Figure


def measure(bench):
    bare = bench.bare_window("memory.bare")
    Exchange(bench.server, [samples.stream("mixed", 200)])
    real = bench.window("memory.real", price_table=True)
    yield Figure("Memory (PSS) after launch", real["launched"], bare["launched"], "MiB", times=1.8)
    yield Figure("Memory (PSS) after one run", real["ran"], bare["launched"], "MiB", times=1.8)
    for state, name, limit in (("caret", "caret blinking", None), ("idle", "no caret", 0)):
        yield Figure(f"Idle CPU, {name}", real[state]["cpu"], bare["idle"]["cpu"], "%")
        yield Figure(f"Idle wake-ups, {name}", real[state]["wakes"], bare["idle"]["wakes"], "/s", limit)
