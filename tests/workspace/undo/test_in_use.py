"""Undo as people meet it: after real runs, in the window and the terminal."""

import asyncio
import json
import subprocess
import sys
import threading

import pytest

from tests.fakes.wire import Answer, call
from tests.ui.conftest import open_window  # noqa: F401
from tests.ui.looking import click, fill, see, shown
from tests.waiting import PATIENCE, until
from tests.workspace.undo.conftest import tree
from tuppence.app.runs.options import RunOptions
from tuppence.core.actions import Mode
from tuppence.core.errors import TuppenceError
from tuppence.core.events import Outcome
from tuppence.workspace.disk import files


def script_work(server):
    edit = call("edit", path="a.txt", edits=[{"old": "alpha", "new": "<b>beta"}])
    calls = [call("read", path="a.txt"), edit, call("write", path="src/new.py", content="x = 1\n")]
    calls += [call("mkdir", path="x/y"), call("move", source="src", destination="lib")]
    server.script(*(Answer(calls=[it]) for it in calls), "Done.")


async def test_the_model_learns_of_an_undo_once_even_after_a_restart(lab, server, project):
    before = tree(project)
    script_work(server)
    await lab.send("Tidy up")
    await lab.chat.restore(await lab.app.undo.runs(lab.chat.info.id))
    assert tree(project) == before
    await lab.restart()
    server.script("I see.", "Yes.")
    await lab.send("And now?")
    await lab.send("Sure?")
    told, last = [it["content"] for it in server.requests[-1].body["messages"] if it["role"] == "user"][1:]
    assert all(part in told for part in ("undid", "Tidy up", "a.txt", "lib/new.py"))
    assert last == "Sure?"


async def test_a_change_that_ends_after_stop_is_undone_too(lab, server, project, monkeypatch):
    writing, may_write, create = threading.Event(), threading.Event(), files.create

    def slowly(*arguments):
        writing.set()
        may_write.wait(PATIENCE)
        create(*arguments)

    monkeypatch.setattr(files, "create", slowly)
    server.script(Answer(calls=[call("write", path="b", content="b")]))
    run = lab.send()
    await until(writing.is_set)
    with pytest.raises(TuppenceError, match="running"):
        await lab.chat.restore([])
    lab.chat.stop()
    assert (await run).outcome is Outcome.STOPPED
    may_write.set()
    report = await lab.chat.restore(await lab.app.undo.runs(lab.chat.info.id))
    assert [(item.name, item.words) for item in report.changed] == [("b", "delete")]
    assert not (project / "b").exists()


async def test_of_two_chats_that_race_for_a_file_only_the_writer_can_undo_it(lab, server):
    chats = [lab.app.chats.new(lab.project) for _ in range(2)]

    def answer(request):
        is_first = request.body["messages"][-1]["role"] == "user"
        return Answer(calls=[call("write", path="b", content="b")]) if is_first else "Done."

    server.script(*[answer] * 4)
    for chat in chats:
        chat.choose(mode=Mode.AUTO)
    await asyncio.gather(*(chat.send("Go", RunOptions()) for chat in chats))
    assert sorted([len(await lab.app.undo.runs(chat.info.id)) for chat in chats]) == [0, 1]


def test_the_command_undoes_the_last_run_and_names_what_it_left(config, project, server):
    def tuppence(*arguments):
        command = [sys.executable, "-m", "tuppence", *arguments]
        return subprocess.run(command, cwd=project, capture_output=True, text=True)

    before = tree(project)
    script_work(server)
    chat = (
        "--chat",
        json.loads(tuppence("run", "--json", "--mode", "auto", "Go").stdout.splitlines()[-1])["chat"],
    )
    after = tree(project)
    assert "restore: a.txt" in tuppence("undo", *chat, "--dry-run").stdout
    assert tree(project) == after
    assert (tuppence("undo", *chat).returncode, tree(project)) == (0, before)
    assert (tuppence("undo", *chat, "--redo").returncode, tree(project)) == (0, after)
    server.script("Nothing to do.")
    tuppence("run", *chat, "Thanks")
    assert "changed no files" in tuppence("undo", *chat).stdout
    (project / "a.txt").write_text("mine")
    done = tuppence("undo", *chat, "--run", "1")
    assert (done.returncode, list(tree(project))) == (1, ["a.txt"])
    assert "left: a.txt has been changed since" in done.stderr
    assert "undone  Go" in tuppence("undo", *chat, "--list").stdout
    assert tuppence("undo", *chat, "--run", "2").returncode == 2


async def test_review_undo_redo_and_clear_by_mouse(open_window, config, project, server):  # noqa: F811
    before, window = tree(project), await open_window()
    window.pane.choose("Changes")
    script_work(server)
    chat = window.bridge.current.chat
    chat.choose(mode=Mode.AUTO)
    await chat.send("Tidy up", RunOptions())
    after = tree(project)
    await until(lambda: "lib/new.py" in window.changes.files)
    await click("Undo…")
    await see("Undo will change 2 files and 3 folders")
    assert tree(project) == after
    await click("Undo")
    await see("Undo changed 2 files and 3 folders")
    await click("Undo")  # the second half of a double click
    await see("Redo will change 2 files and 3 folders")
    assert tree(project) == before
    await click("Redo")
    await see("Undo will change 2 files and 3 folders")
    assert tree(project) == after
    await click("Close")
    await click("Settings")
    await until(lambda: window.settings)
    window.settings.show_tab("Undo")
    await see("KB of 1 GB")
    (await fill("Limit", "200")).editingFinished.emit()
    await see("of 200 MB")
    await click("Clear…")
    await click("Clear")
    await see("0 B of 200 MB")
    await click("Close")
    await click("Undo…")
    await see("can no longer be undone")
    assert shown("no longer kept")


def test_undo_takes_back_its_own_chat_alone_and_names_an_overlap(desk):
    desk.sh("echo 0 | tee a b c both")
    desk.commands("echo A | tee -a a both", chat="a")
    desk.commands("echo B | tee -a b both", chat="b")
    desk.sh("echo mine >> c")
    assert list(desk.undo("a")) == ["both"]
    assert [desk.text(it) for it in ("a", "b", "c", "both")] == ["0\n", "0\nB\n", "0\nmine\n", "0\nA\nB\n"]


def test_a_preview_names_what_undo_would_delete(desk):
    desk.commands("echo new > made; echo 2 > a.txt")
    before, report = tree(desk.project), desk.history.preview(desk.history.runs("a"))
    assert {it.name: it.words for it in report.changed} == {"a.txt": "restore", "made": "delete"}
    assert tree(desk.project) == before
