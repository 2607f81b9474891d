"""From a response with a tool call to the next request. Floor: bare httpx, sending the same bytes."""

from functools import partial
from statistics import median

from tests.benchmarks import samples
from tests.benchmarks.exchange import Exchange, bare_steps
from tests.benchmarks.figures import Figure
from tests.fakes.wire import Answer, call

# A figure is the median of the steps around its own. By step 50 the transcript fills the window.
_AROUND = {50: range(30, 71), 500: range(480, 521)}
_STEPS = 521
_SOURCE = "".join(map(samples.code, range(10)))  # 40 lines


def measure(bench):
    fronts = {"`tuppence run`": bench.run, "window": partial(bench.window, "steps.one_run")}
    for tool, script in (("read", _reads), ("edit", _edits)):
        for name, front in fronts.items():
            calls, has_worked = script(bench.project)
            answers = [*(Answer(calls=[it]) for it in calls), "Done."]
            kept = [step for steps in _AROUND.values() for step in steps]
            exchange = Exchange(bench.server, answers, kept)
            front()
            real = exchange.steps()
            assert has_worked(exchange.bodies[-1]), f"a {tool} failed"
            bare = bare_steps(bench, [answers[step] for step in kept], exchange.bodies)
            floors = dict(zip(kept[1:], bare, strict=True))
            for step, around in _AROUND.items():
                value, floor = median(real[n - 1] for n in around[1:]), median(floors[n] for n in around[1:])
                yield Figure(
                    f"Step {step}, {tool}, {name}", value, floor, at_most=8 if name == "window" else None
                )


def _reads(project):
    for n in range(_STEPS):
        (project / f"order_{n}.py").write_text(_SOURCE)
    calls = [call("read", path=f"order_{n}.py") for n in range(_STEPS)]
    return calls, lambda body: body.count(b"def total_9") >= 500


def _edits(project):
    file = project / "version.py"
    file.write_text(f"{_SOURCE}VERSION = 1\n")
    edits = [{"old": f"VERSION = {n}", "new": f"VERSION = {n + 1}"} for n in range(1, _STEPS)]
    calls = [call("read", path=file.name), *(call("edit", path=file.name, edits=[it]) for it in edits)]
    return calls, lambda _: file.read_text().endswith(f"VERSION = {_STEPS}\n")
