"""What undo adds to a call. Floors: saving the edit, and one `os.lstat` of every file."""

import asyncio
import gc
import os
import tempfile
import threading
import time
from pathlib import Path
from statistics import median
from types import SimpleNamespace

from tests.benchmarks import samples
from tests.benchmarks.figures import Figure
from tuppence.agent.pipeline import Pipeline
from tuppence.app.changes.undo import UndoFeature, UndoService
from tuppence.core.actions import Label
from tuppence.core.events import RunEnding
from tuppence.core.messages import ToolCall
from tuppence.settings.folders import AppDirs
from tuppence.store.chat_info import ChatInfo
from tuppence.workspace.disk import files
from tuppence.workspace.disk.folder_watch import FolderUse
from tuppence.workspace.permissions.permissions import Access, Use

_SOURCE = "".join(map(samples.code, range(10)))
_CALL = ToolCall("1", "any", "{}")


def measure(_):
    for count, most in ((200, 8), (50_000, 50)):
        with tempfile.TemporaryDirectory(prefix="tuppence-bench-") as scratch:
            yield from asyncio.run(_figures(Path(scratch), count, most))


async def _figures(scratch, count, most):
    project = scratch / "shop"
    paths = [project / f"part_{n // 1000}/module_{n // 20}/file_{n}.py" for n in range(count)]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{_SOURCE}# {path.name}\n")
    (project / ".gitignore").write_text("__pycache__/\n*.log\n")
    await asyncio.sleep(0.1)
    undo = UndoService(AppDirs(scratch / "home", scratch / "home"), lambda: 10**9)
    features = Pipeline(lambda _: None)
    features.install(UndoFeature(undo, ChatInfo("c", str(project)), [], threading.Lock()))
    saves, in_use = [], FolderUse.begin(project.resolve())  # as a chat's shell does

    async def added(use, pause=0.0):
        """Milliseconds in undo's two steps around a call that changes one file."""
        action = SimpleNamespace(accesses=[Access(project if use is Use.RUN else paths[0], use)])
        await asyncio.sleep(pause)
        start = time.perf_counter()
        await features.before_tool_call(_CALL, Label(""), action)
        saves.append(_timed(lambda: files.overwrite(paths[0], b"", f"{_SOURCE}{start}".encode())))
        await features.after_tool_call(_CALL, action)
        return (time.perf_counter() - start) * 1000 - saves[-1]

    gc.freeze()  # or the stall would be a pass of the collector over this benchmark's own objects
    first = asyncio.ensure_future(added(Use.RUN))
    stall = await _longest_gap(first)
    gc.unfreeze()
    looks = median(_timed(lambda: [os.lstat(it).st_size for it in paths]) for _ in range(5))
    size = f"{count:,} files"
    figures = [
        Figure(
            f"Undo, first command, {size}", first.result(), _timed(lambda: [it.read_bytes() for it in paths])
        ),
        Figure(
            f"Undo, longest stall in it, {size}",
            stall,
            await _longest_gap(asyncio.ensure_future(asyncio.sleep(1))),
            at_most=33,
        ),
    ]
    for name, pause in (("at once", 0), ("after a pause", count / 100_000)):
        times = [await added(Use.RUN, pause) for _ in range(15)]
        figures.append(Figure(f"Undo, a command {name}, {size}", median(times), looks, at_most=most))
    times = [await added(Use.CHANGE) for _ in range(100)]
    figures.append(Figure(f"Undo, an edit, {size}", median(times), median(saves), at_most=5))
    features.emit(RunEnding())
    report = await undo.restore("c", await undo.runs("c"))
    assert paths[0].read_text().endswith("file_0.py\n"), report
    await undo.close()
    del in_use
    return figures


def _timed(work):
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


async def _longest_gap(task):
    longest = 0
    while not task.done():
        start = time.perf_counter()
        await asyncio.sleep(0.001)
        longest = max(longest, time.perf_counter() - start)
    return longest * 1000
