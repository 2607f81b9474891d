"""A search of 30,000 files in the window. Floor: ripgrep, where it is installed."""

import shutil
import subprocess
import time
from statistics import median

from tests.benchmarks import samples
from tests.benchmarks.exchange import Exchange
from tests.benchmarks.figures import Figure
from tests.e2e.parts.processes import Unavailable
from tests.fakes.wire import Answer, call

_PATTERNS = {"a word": "total_absent", "a pattern": r"\b[A-Z]\w+_\d{4}\("}


def measure(bench):
    if not shutil.which("rg"):
        raise Unavailable("The grep measure needs ripgrep as its floor. Install it, or name other measures.")
    tree = samples.large_tree(bench.project / "large")
    time.sleep(2)  # a folder's listing is not kept until it is that old
    for name, pattern in _PATTERNS.items():
        floors = [_ripgrep(tree, pattern) for _ in range(3)]
        # The calls differ, or the run would be stopped for going round in circles.
        answers = [Answer(calls=[call("grep", pattern=pattern, context=lines)]) for lines in range(6)]
        exchange = Exchange(bench.server, [*answers, "Done."])
        stall = bench.window("grep.longest_stall")
        floor = median(floors + [_ripgrep(tree, pattern) for _ in range(3)])
        first, *later = exchange.steps()
        yield Figure(f"grep for {name} in 30,000 files, first after launch", first, floor)
        yield Figure(f"grep for {name} in 30,000 files", median(later), floor, times=1.2)
        yield Figure(f"Longest stall in the grep for {name}", stall, 0, at_most=33)


def _ripgrep(tree, pattern):
    started = time.perf_counter()
    subprocess.run(["rg", pattern, tree], check=False)
    return (time.perf_counter() - started) * 1000
