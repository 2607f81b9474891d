"""Branches, `git status`, copies and attempts in a real tree. Floors: git alone, and the idle window."""

from functools import partial
from statistics import median

from tests.benchmarks import real_inputs
from tests.benchmarks.exchange import Exchange
from tests.benchmarks.figures import Figure, typical
from tests.benchmarks.real_inputs import git
from tests.fakes.wire import Answer, call

_ATTEMPTS, _STATUSES = 4, 7


def measure(bench):
    for count in 1_000, 10_000:
        try:
            real_inputs.repository(bench.project, count)
            yield from _branches(bench, count // 10)
            yield _status(bench, f"{count:,} files")
            yield from _copies(bench, f"{count:,} files")
        finally:
            bench.empty_project()


def _branches(bench, count):
    creations = "".join(f"create refs/heads/topic/{n} HEAD\n" for n in range(count))
    git(bench.project, "update-ref", "--stdin", given=creations.encode())
    found = typical(
        3,
        ours=partial(bench.window, "repositories.list_branches"),
        floor=partial(git, bench.project, "branch", "--sort=-committerdate"),
    )
    name, ours = f"The branch chip's list of {count:,} branches", found["ours"]
    yield Figure(name, ours["shown"], found["floor"])
    yield Figure(f"{name}: longest stall", ours["stall"], ours["idle"], at_most=33)


def _status(bench, size):
    calls = [Answer("", [call("shell", command=f"git status # {n}")]) for n in range(1 + _STATUSES)]
    exchange = Exchange(bench.server, [*calls, "Done."], keep=[len(calls)], thinking=0.15)
    bench.run()
    assert exchange.bodies[0].count(b"working tree clean") == len(calls)
    floor = median(git(bench.project, "status") for _ in range(_STATUSES))
    return Figure(f"A step with `git status`, {size}", median(exchange.steps()[1:]), floor)


def _copies(bench, size):
    """Each is timed once, since it writes the whole tree."""
    floor = git(bench.project, "worktree", "add", "--detach", place := bench.project.with_name("floor"))
    git(bench.project, "worktree", "remove", place)

    exchange = Exchange(bench.server, ["Done."])
    bench.run("--worktree")
    yield Figure(f"`--worktree` to first request, {size}", bench.since_start(*exchange.received), floor)

    exchange = Exchange(bench.server, ["Done."] * _ATTEMPTS)
    bench.run("--race", *["--attempt", "lab/m"] * _ATTEMPTS)
    last = bench.since_start(max(exchange.received))
    yield Figure(f"`--race` of four to the last one's request, {size}", last, _ATTEMPTS * floor)

    exchange = Exchange(bench.server, ["Done."] * _ATTEMPTS)
    ours, name = bench.window("repositories.race", _ATTEMPTS), f"Four attempts in the window, {size}"
    first, *_, last = ((it - ours["started"]) * 1000 for it in sorted(exchange.received))
    yield Figure(f"{name}: first request", first, floor)
    yield Figure(f"{name}: last one's request", last, _ATTEMPTS * floor)
    yield Figure(f"{name}: longest stall", ours["stall"], ours["idle"], at_most=33)
