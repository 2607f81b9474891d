"""A whole step with a sandboxed command, undo included, as the model server sees it. Floor: bare bash."""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.benchmarks import samples
from tests.benchmarks.exchange import Exchange
from tests.benchmarks.figures import Figure
from tests.e2e.parts.package_index import serving, write
from tests.e2e.parts.processes import scratch_env
from tests.fakes.wire import Answer, call

_SOURCE = "".join(map(samples.code, range(10)))
_COMMIT = "date +%N > stamp && git add -A && git commit -qm Stamp"
_MOST_ADDED, _MOST_FIRST, _MOST_LATER = 30, 1_000, 50
_LATER, _COMMITS, _DOWNLOADS = 30, 7, 5
_MEGABYTES = 200
_THINKING = 0.15  # seconds; with an instant model, undo would make one scan serve two commands


def measure(bench):
    for count in (1_000, 50_000):
        with tempfile.TemporaryDirectory(prefix="tuppence-bench-") as scratch:
            yield from _commands(bench, repository(Path(scratch, "shop"), count), count)
    with tempfile.TemporaryDirectory(prefix="tuppence-bench-") as scratch:
        yield _download(bench, Path(scratch))


def repository(project, count):
    names = (f"part_{n // 1000}/module_{n // 20}/file_{n}.py" for n in range(count))
    write(project, {name: f"{_SOURCE}# {name}\n" for name in names})
    write(project, {".gitignore": ".env\n", ".env": "PORT=8000\nSECRET_KEY=4f9c2b7e1d8a6035\n"})
    author = "git config user.name Ada && git config user.email ada@example.org"
    _bare(
        project,
        f"git init && {author} && git config gc.auto 0 && git add -A && git commit -m Begin && git gc",
    )
    time.sleep(2)  # files this new are read again by git and by undo, in case they change within the tick
    _bare(project, "git status")
    return project


def _commands(bench, project, count):
    size = f"{count:,} files"
    first, *later = _steps(bench, project, ["true"] * (1 + _LATER))
    bash = median(_bare(project, "true") for _ in range(_LATER))
    yield Figure(f"A step with a chat's first command, {size}", first, bash, at_most=_MOST_FIRST)
    yield Figure(f"A step with its second command, {size}", later[0], bash)
    yield Figure(f"A step with a later command, {size}", median(later), bash, at_most=_MOST_LATER)
    added = median(later) - bash - median(_plain_steps(bench, project))
    most = _MOST_ADDED if count == 1_000 else None
    yield Figure(f"Of that, the sandbox and undo, {size}", added, 0, at_most=most)
    commits = _steps(bench, project, [_COMMIT] * (1 + _COMMITS))[1:]
    assert _output(project, "git rev-list --count HEAD") == f"{2 + _COMMITS}\n"
    commit = median(_bare(project, _COMMIT) for _ in range(_COMMITS))
    yield Figure(f"A step with `git add` and `commit`, {size}", median(commits), commit)


def _plain_steps(bench, project):
    """What any step costs: saving the messages, and the next request."""
    calls = [Answer("", [call("read", path=".gitignore", limit=1 + n)]) for n in range(_LATER)]
    exchange = Exchange(bench.server, [*calls, "Done."], thinking=_THINKING)
    bench.run(folder=project)
    return exchange.steps()


def _download(bench, scratch):
    write(scratch, {"index/large": os.urandom(1_000_000) * _MEGABYTES, "shop/times": ""})
    project = scratch / "shop"
    # Unlike 127.0.0.1, this address is reached through the proxy.
    with serving(scratch / "index", "127.0.0.2") as index:
        command = f"curl -fsS -o /dev/null -w '%{{time_total}} ' {index.url}/large"
        _steps(bench, project, [f"{command} >> times"] * _DOWNLOADS, "--allow-host", index.host)
        direct = [_output(project, command) for _ in range(_DOWNLOADS)]
    assert len(index.served) == 2 * _DOWNLOADS
    proxied = (project / "times").read_text().split()
    times = (median(map(float, it)) * 1000 for it in (proxied, direct))
    return Figure(f"{_MEGABYTES} MB through the proxy", *times, times=1.25)


def _steps(bench, project, commands, *options):
    # The comments keep them from looking like a model that is stuck.
    calls = [Answer("", [call("shell", command=f"{it} # {n}")]) for n, it in enumerate(commands)]
    exchange = Exchange(bench.server, [*calls, "Done."], keep=[len(calls)], thinking=_THINKING)
    bench.run(*options, folder=project)
    assert exchange.bodies[0].count(b"[Exit 0.") == len(calls), exchange.bodies[0][-500:]
    return exchange.steps()


def _output(project, command):
    options = {"cwd": project, "env": scratch_env(project.parent), "text": True, "stderr": subprocess.DEVNULL}
    return subprocess.check_output(["bash", "-c", command], **options)


def _bare(project, command):
    start = time.perf_counter()
    _output(project, command)
    return (time.perf_counter() - start) * 1000
