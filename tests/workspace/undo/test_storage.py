import os
import sqlite3
import time
from concurrent.futures import CancelledError
from contextlib import closing

import pytest

from tests.waiting import until_clock_passes
from tests.workspace.undo.conftest import Desk, tree
from tests.workspace.undo.samples import NOISE, elsewhere, stored
from tuppence.core.errors import ToolError
from tuppence.workspace.undo.reading.states import PathKind, PathState
from tuppence.workspace.undo.scanning import scan, trees
from tuppence.workspace.undo.storage import owners
from tuppence.workspace.undo.storage.journal import Step, steps_of
from tuppence.workspace.undo.storage.store import UndoError


def test_equal_contents_are_kept_once_and_huge_files_and_own_folders_never(project):
    desk = Desk(project / "data", project)
    desk.sh(f"{NOISE(500_000, 'x')}; cp x y; truncate -s 5G huge; mkdir data; {NOISE(900_000, 'data/chats')}")
    desk.commands("cp x z", "rm x")
    assert stored(desk) < 900_000 + 650_000
    assert desk.undo() == {}
    assert [(desk.data / name).stat().st_mode & 0o077 for name in ("undo", "undo/undo.db")] == [0, 0]
    assert os.listdir(desk.data / "undo/owners") == []


def test_the_oldest_runs_make_room_and_say_so(desk):
    desk.cap = 3_000_000
    for _ in range(12):
        last = tree(desk.project)
        desk.commands(NOISE(400_000, "x"))
    assert stored(desk) <= desk.cap
    assert (desk.undo(), tree(desk.project)) == ({}, last)
    with pytest.raises(UndoError, match="no longer"):
        desk.undo(index=0)


@pytest.mark.parametrize(("limit", "value"), [("MOST_ENTRIES", 3), ("MOST_SECONDS", 0), ("", 0)])
def test_a_project_past_the_limits_says_so_and_loses_nothing(desk, monkeypatch, limit, value):
    desk.sh(f"mkdir -p deep/er; for n in 1 2 3 4 5; do {NOISE(200_000, 'deep/er/$n')}; done")
    if limit:
        monkeypatch.setattr(scan, limit, value)
    else:
        desk.cap = 1_000_000
    before = tree(desk.project / "deep")
    desk.commands("echo 2 > a.txt", "true")
    desk.undo()
    assert any("more than undo could copy" in note for note in desk.report.notes)
    assert tree(desk.project / "deep") == before
    assert stored(desk) < 600_000


def test_it_tells_beforehand_what_a_tool_could_not_get_back(desk):
    desk.cap = 1_000_000
    desk.sh(
        f"git init inner; mkdir fine; touch fine/x; truncate -s 5G huge; {NOISE(1_200_000, 'big')}; mkfifo pipe"
    )
    project = desk.history.tracked(desk.project)

    def reason(name):
        return project.cannot_undo(os.fsencode(desk.project / name))

    assert [reason(name) for name in ("a.txt", "fine", "missing")] == ["", "", ""]
    assert reason("inner") == "inner/.git belongs to version control"
    for name, words in {"inner/.git/HEAD": "version", "huge": "room", "big": "room", "pipe": "pipe"}.items():
        assert words in reason(name)


def test_paths_that_fit_only_one_by_one_are_refused_together(desk, monkeypatch):
    monkeypatch.setattr(trees, "MOST_BYTES", 10)
    desk.sh("cp a.txt b.txt")
    with desk.run() as run, pytest.raises(ToolError, match="fewer"):
        desk.tool(run, "rm a.txt b.txt", "a.txt", "b.txt")


def test_a_first_copy_keeps_files_of_every_size_in_a_few_statements(desk, monkeypatch):
    for number in range(600):
        (desk.project / str(number)).write_bytes(os.urandom(number**2 // 50))
    before, store, statements = tree(desk.project), desk.history.store, []
    sql = store.sql
    monkeypatch.setattr(store, "sql", lambda *it: statements.append(it[0]) or sql(*it))
    desk.commands("true")
    assert 0 < sum("INTO contents" in it for it in statements) < 10
    desk.commands("rm *0")
    assert (desk.undo(), tree(desk.project)) == ({}, before)


def test_a_stopped_first_copy_touches_nothing_and_is_taken_up_again(desk, monkeypatch):
    monkeypatch.setattr(scan, "_BATCH_BYTES", 1)
    desk.sh("git init inner; for n in 1 2 3 4 5; do echo $n > inner/$n; done")
    before = tree(desk.project)

    def stop(saved):
        if saved >= 3:
            raise CancelledError

    with desk.run() as run, pytest.raises(CancelledError):
        run.before_command(stop)
    assert tree(desk.project) == before
    desk.commands("rm inner/?")
    assert (desk.undo(), tree(desk.project)) == ({}, before)


@pytest.mark.parametrize(
    "begin", ["run.before_command(int)", "run.before_tool([os.fsencode(desk.project)], int)"]
)
def test_a_killed_run_is_undone_but_not_what_came_after(desk, begin):
    desk.sh("echo b > b; echo c > c")
    code = f"with desk.run() as run:\n {begin}; desk.sh('echo 2 > a.txt; rm b'); os.kill(os.getpid(), 9)"
    assert elsewhere(desk, code).wait() == -9
    until_clock_passes(time.time() + 2 * owners._GRACE_SECONDS)
    desk.sh("echo mine > c")
    assert desk.undo() == {"c": "was changed after Tuppence closed"}
    assert [desk.text(name) for name in ("a.txt", "b", "c")] == ["alpha\n", "b\n", "mine\n"]
    assert os.listdir(desk.data / "undo/owners") == []


def test_several_processes_record_at_once(desk):
    before = tree(desk.project)
    code = "for n in range(10):\n with desk.run('{0}') as run:\n"
    code += "  desk.tool(run, 'echo x >> {0}', '{0}'); desk.command(run, 'true')"
    assert [it.wait() for it in [elsewhere(desk, code.format(chat)) for chat in "xyz"]] == [0, 0, 0]
    report = desk.history.restore(desk.history.runs("x"))
    assert [item.name for item in report.changed] == ["x"]
    assert sorted(tree(desk.project).keys() - before) == ["y", "z"]
    assert desk.text("y") == "x\n" * 10


def test_a_newer_store_is_left_alone_and_a_damaged_one_can_be_cleared(desk):
    desk.commands("rm a.txt")
    desk.history.store.close()
    with closing(sqlite3.connect(desk.history.store.path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(UndoError, match="newer"):
        desk.history.clear()
    desk.history.store.path.write_bytes(b"nonsense" * 1000)
    with pytest.raises(UndoError, match="damaged"):
        desk.undo()
    desk.history.clear()
    desk.commands("touch b")
    assert (desk.undo(), os.listdir(desk.project)) == ({}, [])


def test_a_step_as_the_first_release_stored_it_is_still_read(desk):
    with desk.history.store.session():
        step = bytes.fromhex("95c4022f61c095cd8000cd01a4c4016b01000090")
        desk.history.store.sql("INSERT INTO steps (run, step) VALUES (1, ?)", step)
        assert list(steps_of(desk.history.store, [1])) == [
            Step(b"/a", None, PathState(PathKind.FILE, 0o644, b"k", 1))
        ]
