import subprocess

import pytest

from tests.fakes.wire import Answer, call
from tests.ui.chatting import choose_for_message, idle, palette, send
from tests.ui.looking import click, see, shown
from tests.ui.pressing import press
from tests.waiting import until
from tuppence.core.actions import Mode
from tuppence.workspace.sandbox.choice import sandbox_problem

pytestmark = pytest.mark.skipif(bool(sandbox_problem()), reason="There is no sandbox.")


@pytest.fixture
def git(project):
    def git(script):
        return subprocess.check_output(["sh", "-ec", script], cwd=project, text=True).strip()

    git("git init -qb main; git config user.name A; git config user.email a@b; git add .; git commit -qm One")
    git("git switch -qc topic; echo t > t.txt; git add .; git commit -qm '<b>Half done'; git switch -q main")
    return git


@pytest.fixture
def run(open_window, config, server):
    async def run(*commands):
        server.script(*(Answer(calls=[call("shell", command=it)]) for it in commands), "Done.")
        window = await open_window()
        window.pane.choose("Changes")
        window.bridge.current.chat.choose(mode=Mode.AUTO)
        send(window, "Go")
        await see("Done.")
        await idle(window)
        return window

    return run


async def test_a_dropped_branch_is_brought_back_from_its_line_in_the_chat(git, run):
    await run("git branch -D topic")
    await see("A command dropped branch topic")
    await click("Show dropped work")
    await see("<b>Half done")
    await click("Bring back")
    await see("Branch topic is back, as topic")
    assert git("git log -1 --format=%s topic; git for-each-ref refs/tuppence") == "<b>Half done"


async def test_what_an_inner_repository_dropped_is_forgotten_from_the_menu(git, run):
    git("git clone -q . inner; git -C inner tag v1")
    await palette(await run("git -C inner tag -d v1"), "Bring back dropped")
    press("Return")
    await see("Tag v1")
    await click("Forget")
    await see("No dropped work is kept here")
    assert git("git -C inner for-each-ref refs/tuppence refs/tags") == ""


async def test_a_popped_stash_and_an_amended_commit_raise_no_alarm(git, run):
    await run("echo 2 > a.txt; git stash", "git stash pop", "git commit -qam Two", "git commit --amend -qm 2")
    assert not shown("dropped")
    assert len(git("git for-each-ref refs/tuppence").splitlines()) == 2


async def test_the_user_is_told_what_was_not_kept(git, run):
    await run("git config user.name B")
    await see("Not all that a command did in git was kept")


async def test_the_preview_says_that_the_commit_stays(git, run):
    await run("echo 2 > a.txt; git commit -qam Two")
    await click("Undo…")
    await see(f"Commit {git('git rev-parse HEAD')[:8]} stays")


async def test_a_fork_on_another_branch_leaves_the_files_and_says_where_to_go(git, run, project):
    window = await run("echo 2 > a.txt")
    chat = window.bridge.current.chat
    git("git switch -q topic")
    choose_for_message(window, 0, "Edit my message")
    await until(lambda: window.bridge.current.chat is not chat)
    await see("To undo what was changed on branch main, switch back there")
    assert (project / "a.txt").read_text() == "2\n"
