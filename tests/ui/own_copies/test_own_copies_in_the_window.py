import shutil
import subprocess
import threading

import pytest

from tests.fakes.wire import Answer, call
from tests.ui.chatting import come_back, editor, ended, say
from tests.ui.looking import click, find, see, settled, shown
from tests.waiting import PATIENCE, until
from tuppence.core.actions import Mode
from tuppence.workspace.disk.threads import stop_if_cancelled
from tuppence.workspace.own_copies import making

LINES = "one\ntwo\nthree\nfour\nfive\n"
OWN = "Work in its own copy"


def git(folder, *arguments):
    command = ["git", "-c", "user.name=a", "-c", "user.email=a@b", *arguments]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


@pytest.fixture
def file(project):
    (project / "a.txt").write_text(LINES)
    return project / "a.txt"


@pytest.fixture
def repository(project, file):
    for arguments in (("init", "-qb", "main"), ("add", "-A"), ("commit", "-qm", "First")):
        git(project, *arguments)


@pytest.fixture
def start(config, open_window):
    async def start():
        window = await open_window()
        await click(OWN)
        return window

    return start


@pytest.fixture
def work(server):
    async def work(window, title, content):
        """A new chat writes a.txt in its copy."""
        await click("New chat")
        chat = window.bridge.current.chat
        chat.choose(mode=Mode.AUTO)
        script(server, content)
        await say(window, title)
        await until(lambda: chat.messages and not chat.run)
        assert (chat.folder / "a.txt").read_text() == content
        return chat

    return work


def script(server, content):
    server.script(
        Answer(calls=[call("read", path="a.txt")]),
        Answer(calls=[call("write", path="a.txt", content=content)]),
        "Done",
    )


async def press_when_ready(name):
    widget, _ = await find(name)
    await until(widget.isEnabled)
    await click(name)


def show_changes(window):
    window.arrangement.show_tab("Changes")


@pytest.mark.parametrize("target", ["main", "the project"])
async def test_two_chats_change_one_file_and_both_are_brought_in(start, work, file, target, request):
    if target == "main":
        request.getfixturevalue("repository")
    window = await start()
    await work(window, "Shout first", LINES.replace("one", "ONE"))
    await work(window, "Shout last", LINES.replace("five", "FIVE"))
    await see("own copy · tuppence/shout-" if target == "main" else "own copy")
    assert file.read_text() == LINES
    await until(lambda: [it.icon for it in window.sidebar.list.rows].count("git-fork") == 2)

    show_changes(window)
    await press_when_ready(f"Bring into {target}")
    await see("Brought in 1 file.")
    await click("Shout first")
    await until(lambda: window.bridge.current.chat.info.title == "Shout first")
    await press_when_ready(f"Bring into {target}")
    await until(lambda: file.read_text() == "ONE\ntwo\nthree\nfour\nFIVE\n")

    await click("Undo bringing in")
    await see("The work is still in the copy")
    assert file.read_text() == LINES.replace("five", "FIVE")
    await press_when_ready(f"Bring into {target}")
    await until(lambda: file.read_text() == "ONE\ntwo\nthree\nfour\nFIVE\n")


async def test_a_conflict_changes_nothing_and_the_agent_resolves_it(start, work, server, file, repository):
    window = await start()
    chat = await work(window, "Shout", LINES.replace("one", "ONE"))
    file.write_text(mine := LINES.replace("one", "uno"))
    show_changes(window)
    await press_when_ready("Bring into main")
    await see("conflict with yours:\na.txt")
    assert file.read_text() == mine

    script(server, both := LINES.replace("one", "UNO"))
    await click("Ask the agent to resolve it")
    await see("The agent was asked")
    await ended(window)
    assert "<<<<<<<" in server.requests[-2].content.decode()
    assert ((chat.folder / "a.txt").read_text(), file.read_text()) == (both, mine)
    await press_when_ready("Bring into main")
    await until(lambda: file.read_text() == both)


async def test_a_long_branch_name_pushes_nothing_out_of_the_window(start, work, repository):
    window = await start()
    await work(window, "Totals are a cent out on some lines", "ONE")
    await see("own copy")
    show_changes(window)
    await settled()
    assert window.pane.geometry().right() < window.width()


async def test_a_shell_command_gets_the_copy_too(start, file):
    window = await start()
    chat = window.bridge.current.chat
    if problem := chat.shell.sandbox_problem():
        pytest.skip(problem)
    await say(window, "!echo new > a.txt")
    await until(lambda: chat.messages and not chat.run)
    assert [it.read_text().split()[0] for it in (file, chat.folder / "a.txt")] == ["one", "new"]


async def test_discarding_asks_and_the_chat_goes_on_in_the_project(start, work, project, repository):
    window = await start()
    chat = await work(window, "Shout", "ONE\n")
    folder = chat.folder
    show_changes(window)
    for answer, stays in (("Keep", True), ("Discard", False)):
        await come_back(window)
        await press_when_ready("Discard…")
        await see("not brought in: 1 changed file (a.txt)")
        assert folder.is_dir()
        await click(answer)
        await until(lambda stays=stays: folder.is_dir() is stays)
    await until(lambda: not shown("own copy ·") and not shown("Discard…"))
    assert chat.folder == project


@pytest.mark.parametrize("answer", ["Cancel", "Delete both", "Delete, and keep the copy"])
async def test_deleting_a_chat_asks_about_its_work(start, work, repository, answer):
    window = await start()
    chat = await work(window, "Shout", "ONE\n")
    folder = chat.folder
    window.sidebar.chat_actions.delete(chat.info)
    await see("not brought in: 1 changed file (a.txt)")
    await click(answer)
    await until(lambda: not window.sidebar.chat_actions._deleting)
    assert (bool(shown("Deleted “Shout”")), folder.is_dir()) == (answer != "Cancel", answer != "Delete both")


async def test_settings_lists_a_copy_and_removes_it(start, work, repository):
    window = await start()
    folder = (await work(window, "Shout", "ONE\n")).folder
    window.open_settings(tab="Copies")
    await see("1 copy, ")
    await click("Remove the copy of Shout")
    await see("not brought in")
    await click("Discard")
    await see("There are no copies.")
    assert not folder.exists()


@pytest.mark.parametrize("way", ["Go on in the project", "Make a new copy"])
async def test_a_copy_deleted_by_hand_is_named_and_left(start, work, project, repository, way):
    window = await start()
    chat = await work(window, "Shout", "ONE\n")
    await click("New chat")
    shutil.rmtree(chat.folder)
    await click("Shout")
    await see("own copy is no longer at")
    await click(way)
    await until(
        lambda: chat.folder.is_dir() and not shown("own copy is no longer at") and not shown("Making")
    )
    assert (chat.folder == project) is (way == "Go on in the project")


async def test_a_failure_keeps_the_draft_and_the_choice_is_remembered(
    start, open_window, server, monkeypatch
):
    window = await start()
    monkeypatch.setattr(making, "MOST_FILES", 0)
    await say(window, "Shout")
    await see("too many to copy")
    assert (editor(window).text, server.requests) == ("Shout", [])
    await open_window()
    assert (await find(OWN))[0].isChecked()


@pytest.mark.parametrize("meanwhile", ["Cancel", "Earlier"])
async def test_the_user_can_cancel_or_look_elsewhere_meanwhile(start, work, server, monkeypatch, meanwhile):
    window = await start()
    await work(window, "Earlier", "ONE\n")
    make, may_go_on = making.make, threading.Event()

    def slowly(*arguments):
        arguments[-1]("Copying node_modules")
        may_go_on.wait(PATIENCE)
        stop_if_cancelled()
        return make(*arguments)

    monkeypatch.setattr(making, "make", slowly)
    await click("New chat")
    chat = window.bridge.current.chat
    server.script("Done")
    await say(window, "Later")
    await see("Copying node_modules")
    await click(meanwhile)
    await until(editor(window).isEnabled)
    may_go_on.set()
    if meanwhile == "Cancel":
        assert (editor(window).text, chat.info.folder, len(chat.messages)) == ("Later", "", 0)
    else:
        await until(lambda: chat.messages and not chat.run)
        await click("New chat")
        assert (editor(window).text, bool(chat.info.folder)) == ("", True)
