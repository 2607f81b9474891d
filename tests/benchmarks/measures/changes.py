"""Opening and scrolling a large diff in the Changes tab. Floors: `git diff`, and the idle window."""

import shutil
import subprocess
import time

from tests.benchmarks import samples
from tests.benchmarks.figures import Figure, typical

_GIT = ("git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "commit.gpgsign=false")
_CHANGED_LINES = 100_000  # half of them removed and half added


def measure(bench):
    for name, count, most in (
        ("1,000 files and 100,000 lines", 1_000, 300),
        ("one file with 100,000 changed lines", 1, None),
    ):
        try:
            _change_files(bench.project, count)
            found = typical(
                3,
                git=lambda: _git(bench.project, "diff"),
                ours=lambda n=count: bench.window("changes.look", n),
            )
        finally:
            shutil.rmtree(bench.project / ".git")
            shutil.rmtree(bench.project / "billing")
        ours = found["ours"]
        yield Figure(f"Changes, {name}: click to painted lines", ours["open"], found["git"], at_most=most)
        yield Figure(f"Changes, {name}: all files listed", ours["listed"], found["git"])
        for field, doing in (
            ("opening", "opening"),
            ("unified", "scrolling"),
            ("split", "scrolling side by side"),
        ):
            yield Figure(f"Changes, {name}: longest stall {doing}", ours[field], ours["idle"], at_most=33)


def _change_files(project, count):
    """One line of each function changes."""
    functions = _CHANGED_LINES // 2 // count
    paths = [project / f"billing/part_{n // 50}/totals_{n}.py" for n in range(count)]
    for n, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(samples.code(n * functions + it) for it in range(functions)))
    for command in (["init"], ["add", "billing"], ["commit", "-m", "Start"]):
        _git(project, *command)
    for path in paths:
        path.write_text(path.read_text().replace("it.price *", "round(it.net, 2) *"))


def _git(project, *command):
    started = time.perf_counter()
    subprocess.run([*_GIT, *command], cwd=project, check=True, capture_output=True)
    return (time.perf_counter() - started) * 1000
