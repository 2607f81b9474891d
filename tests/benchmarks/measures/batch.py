"""A batch in the window, and launching among many files. Floors: the server's delay, and no files."""

import math
import shutil
import time
from functools import partial

from tests.benchmarks.exchange import Exchange
from tests.benchmarks.figures import Figure, typical
from tests.fakes.wire import Answer, Chat, Raw, call

_ITEMS, _PARALLEL, _DELAY = 200, 16, 0.5  # an item makes two calls, each answered after that many seconds
_FILES = 500
_COMMAND = (
    f"---\nparallel: {_PARALLEL}\noptions:\n  file: {{type: file, multiple: true}}\n---\nCheck {{{{file}}}}."
)
_DEFINITION = (
    "---\ndescription: Checks SQL: joins first\npermission:\n  edit: deny\n---\n" + "Be thorough.\n" * 200
)


def measure(bench):
    own = bench.project / ".tuppence"
    _write(own / "commands/check.md", _COMMAND)
    for n in range(_ITEMS):
        _write(bench.project / f"orders/{n}.py", "TOTAL = 1\n")
    idle = max(bench.bare_window("streaming.idle"))
    taken = typical(3, batch=partial(_run, bench))["batch"]
    shutil.rmtree(own)
    shutil.rmtree(bench.project / "orders")
    floor = math.ceil(_ITEMS / _PARALLEL) * 2 * _DELAY * 1000
    yield Figure(f"A batch of {_ITEMS} items, {_PARALLEL} at a time", taken["all"], floor, times=1.1)
    yield Figure("Longest stall in that batch", taken["stall"], idle, at_most=33)

    launch = typical(7, floor=partial(_launch, bench, 0), many=partial(_launch, bench, _FILES))
    name = f"Launch among {_FILES} definition files, to a typed key painted"
    yield Figure(name, launch["many"], launch["floor"], times=1.05)


def _run(bench):
    Exchange(bench.server, [])
    bench.server.script(*[_answer] * _ITEMS * 2)
    taken = bench.window("batch.run", "check", "orders/*.py")
    assert not bench.server.answers, "some calls were never made"
    bench.server.requests.clear()
    return taken


def _answer(request):
    has_read = request.body["messages"][-1]["role"] == "tool"
    answer = Answer(["Fine. "] * 20) if has_read else Answer(calls=[call("read", path="orders/0.py")])
    events = list(Chat().events(answer))
    time.sleep(max(0, request.received + _DELAY - time.perf_counter()))
    return Raw(events, content_type=Chat.content_type)


def _launch(bench, count):
    own = bench.project / ".tuppence"
    for n in range(count):
        _write(own / (f"agents/a{n}.md", f"commands/c{n}.md", f"skills/s{n}/SKILL.md")[n % 3], _DEFINITION)
    taken = bench.since_start(bench.window("launch.typed"))
    shutil.rmtree(own, ignore_errors=True)
    return taken


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
