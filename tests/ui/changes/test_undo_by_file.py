"""The user chooses what is undone."""

# ruff: noqa: F811

import json
import subprocess
import sys
import threading

from tests.fakes.wire import Answer, call
from tests.ui.chatting import choose_for_message, ended, say
from tests.ui.conftest import open_window  # noqa: F401
from tests.ui.looking import click, see
from tests.waiting import PATIENCE, until
from tuppence.core.actions import Mode
from tuppence.core.messages import UserMessage


def writes(*names):
    return Answer(calls=[call("write", path=name, content="1") for name in names])


def names(project):
    return sorted(it.name for it in project.rglob("*") if it.is_file())


async def in_auto(open_window):
    window = await open_window()
    window.pane.choose("Changes")
    window.bridge.current.chat.choose(mode=Mode.AUTO)
    return window


def test_the_command_undoes_and_redoes_single_files(config, project, server):
    def tuppence(*arguments, cwd=project):
        return subprocess.run(
            [sys.executable, "-m", "tuppence", *arguments], cwd=cwd, capture_output=True, text=True
        )

    server.script(writes("b", "c", "src/d", "src/e"), "Done.")
    undo = (
        "undo",
        "--chat",
        json.loads(tuppence("run", "--json", "--mode", "auto", "Go").stdout.splitlines()[-1])["chat"],
    )
    assert tuppence(*undo, "--path", "d", "--dry-run", cwd=project / "src").stdout == "delete: src/d\n"
    assert tuppence(*undo, "--path", "b", "--path", "src/d", cwd=project.parent).returncode == 0
    assert names(project) == ["a.txt", "c", "e"]
    assert (tuppence(*undo, "--path", "b", "--redo").returncode, names(project)) == (
        0,
        ["a.txt", "b", "c", "e"],
    )
    assert tuppence(*undo, "--path", "a.txt").returncode == 2


async def test_only_ticked_files_are_undone(open_window, config, project, server):
    server.script(writes("b", "src/c", "src/d"), "Done.")
    window = await in_auto(open_window)
    await say(window, "Go")
    await ended(window)
    await click("Undo…")
    await see("Undo will change 3 files and 1 folder")
    await click("src/c")
    await see("Undo will change 2 files. 2 will be left")
    await click("Undo")
    await see("Undo changed 2 files")
    assert names(project) == ["a.txt", "c"]
    await click("Redo the rest")
    await see("Redo will change 2 files")
    await click("Untick all")
    await click("b")
    await click("Redo")
    await see("Redo changed 1 file")
    assert names(project) == ["a.txt", "b", "c"]


async def test_editing_a_message_sent_during_a_run_undoes_all_that_came_after_it(
    open_window, config, project, server
):
    window = await in_auto(open_window)
    chat = window.bridge.current.chat
    server.script(
        writes("before"),
        lambda _: is_sent.wait(PATIENCE) and writes("also"),
        writes("after"),
        "Done.",
        writes("later"),
        "Done.",
    )
    is_sent = threading.Event()
    await say(window, "Go")
    await until(lambda: len(server.requests) == 2)
    await say(window, "Steer")
    is_sent.set()
    await ended(window)
    await say(window, "More")
    await ended(window)
    choose_for_message(
        window,
        [at for at, it in enumerate(chat.messages) if isinstance(it, UserMessage)][1],
        "Edit my message",
    )
    await click("Undo the changes too")
    await until(lambda: window.bridge.current.chat is not chat)
    assert names(project) == ["a.txt", "also", "before"]


async def test_nothing_is_undone_in_part_until_the_user_has_chosen_that(open_window, config, project, server):
    server.script(writes("b", "c"), "Done.")
    window = await in_auto(open_window)
    await say(window, "Go")
    await ended(window)
    choose_for_message(window, 0, "Edit my message")
    await see("Later runs changed 2 files")
    (project / "c").write_text("mine")
    await click("Undo the changes too")
    await see("cannot be undone: c has been changed since")
    assert names(project) == ["a.txt", "b", "c"]
    await click("Undo only these")
    await until(lambda: names(project) == ["a.txt", "c"])
