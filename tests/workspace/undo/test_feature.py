import asyncio
import threading
from types import SimpleNamespace

import pytest

from tests.waiting import PATIENCE, until
from tests.workspace.undo.conftest import tree
from tuppence.agent.pipeline import Pipeline
from tuppence.app.changes import undo as undo_module
from tuppence.app.changes.undo import UndoFeature, UndoService
from tuppence.core.actions import Label
from tuppence.core.events import Preparing, RunEnding
from tuppence.core.messages import ToolCall
from tuppence.settings.folders import AppDirs
from tuppence.store.chat_info import ChatInfo
from tuppence.workspace.permissions.permissions import Access, Use
from tuppence.workspace.undo.scanning import scan


@pytest.fixture
def run(desk, closers):
    undo, events = UndoService(AppDirs(desk.data, desk.data), lambda: desk.cap), []
    features = Pipeline(events.append)
    features.install(UndoFeature(undo, ChatInfo("a", str(desk.project)), [], threading.Lock()))
    closers.append(undo.close)

    async def command(script):
        call, action = ToolCall("1", "shell", "{}"), SimpleNamespace(accesses=[Access(desk.project, Use.RUN)])
        await features.before_tool_call(call, Label("Run"), action)
        desk.sh(script)
        await features.after_tool_call(call, action)

    async def end_and_undo():
        features.emit(RunEnding())
        return await undo.restore("a", await undo.runs("a"))

    return SimpleNamespace(command=command, end_and_undo=end_and_undo, events=events, features=features)


async def test_the_first_copy_shows_progress_and_stop_does_not_wait_for_it(run, desk, monkeypatch):
    may_read, read_state = threading.Event(), scan.read_state

    def slowly(path, *arguments):
        may_read.wait(PATIENCE if path.endswith(b"z") else 0)
        return read_state(path, *arguments)

    monkeypatch.setattr(scan, "read_state", slowly)
    desk.sh("touch b; ln -s b z")
    task = asyncio.ensure_future(run.command("rm a.txt"))
    await until(lambda: Preparing("saving 2 files for undo") in run.events)
    task.cancel()
    await asyncio.wait([task], timeout=PATIENCE / 2)
    assert task.cancelled()
    may_read.set()
    run.features.emit(RunEnding())
    assert desk.text("a.txt") == "alpha\n"


async def test_a_large_projects_commands_are_recorded_in_the_background(run, desk, monkeypatch):
    monkeypatch.setattr(undo_module, "_QUICK_ENTRIES", 0)
    before = tree(desk.project)
    for script in ("echo 1 >> a.txt", "mv a.txt b", "echo 2 >> b; mkdir c"):
        await run.command(script)
    assert ((await run.end_and_undo()).left, tree(desk.project)) == ([], before)
