"""Kills Tuppence at seeded points of seven kinds of work, once in each. `TUPPENCE_KILLS=200` is the long form."""

import asyncio
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import pytest

from tests.app.money import ledger
from tests.fakes.models import CHECK, MODELS, PRICES, by_model, needs_sandbox, writes
from tests.fakes.repositories import Repository
from tests.fakes.wire import Answer, call
from tests.harness import lab_config
from tests.waiting import until
from tuppence.app.application import Application
from tuppence.app.runs.options import RunOptions
from tuppence.core.attempts import AttemptPlan, AttemptState, Entrant
from tuppence.core.events import Outcome, ToolStarted
from tuppence.core.messages import AssistantMessage, Notice, ToolResult, ToolStatus
from tuppence.core.usage import CostBasis

KINDS = 7
KILLS = int(os.environ.get("TUPPENCE_KILLS", KINDS))
SEEDS = range(-(-KILLS // KINDS))
PROTOCOLS = ("openai-chat", "anthropic", "openai-responses", "gemini")
STEPS = 3
LINES = 24  # about as many as a whole run prints
PRICE_OF_A_CALL = Decimal("0.0003")


def answers():
    for step in range(STEPS):
        calls = [
            call("read", path="a.txt"),
            call("write", path=f"made-{step}", content="x"),
            call("shell", command=f"echo {step} >> ran"),
        ]
        yield Answer(["Step ", f"{step}."], calls[step % 2 :], interval=0.002)
    yield Answer(["All ", "done."], interval=0.002)


def run_and_kill(project, chance):
    """The kill comes a moment after one of the run's lines, or during its start. Gives all that it printed."""
    command = [sys.executable, "-m", "tuppence", "run", "--json", "--mode", "auto", "Go"]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, text=True) as process:
        lines = [process.stdout.readline() for _ in range(chance.randint(0, LINES))]
        time.sleep(chance.choice([0, 0.002, 0.02]) * chance.random() if lines else chance.random() / 2)
        process.kill()
        return "".join(lines) + process.stdout.read()


@pytest.mark.parametrize("seed", SEEDS)
async def test_a_killed_run_loses_nothing_and_its_chat_goes_on(lab, server, config, project, seed):
    config.write_text(lab_config(server, PROTOCOLS[seed % len(PROTOCOLS)]))
    script = list(answers())
    server.script(*script)
    printed = await asyncio.to_thread(run_and_kill, project, random.Random(seed))
    await asyncio.to_thread(server.drain)  # a request may have been on its way
    asked, has_ended = len(server.requests), '"type": "result"' in printed
    assert '"outcome": "failed"' not in printed

    lab.app.settings.load()
    if not (chats := await lab.app.index.all()):
        assert (asked, os.listdir(project)) == (0, ["a.txt"])
        return
    [info] = chats
    lab.use(lab.app.chats.open(info.id))

    # An answer is surely finished once the next request, or the result, has left the process.
    finished = asked if has_ended else max(asked - 1, 0)
    saved, results = lab.messages(AssistantMessage), lab.messages(ToolResult)
    assert lab.chat.messages[0].text == "Go"
    assert finished <= len(saved) <= asked
    assert [it.text for it in saved] == ["".join(it.text) for it in script[: len(saved)]]
    assert [it.call_id for it in results] == [it.id for answer in saved for it in answer.tool_calls]
    settled = sum(len(it.calls) for it in script[:finished])
    assert ToolStatus.INTERRUPTED not in [it.status for it in results[:settled]]

    await lab.app.ledger.record_crashed_calls()
    costs = [it.cost for it in await ledger(lab)]
    assert asked <= len(costs) <= asked + 1
    assert [(it.usd, it.basis) for it in costs[: len(saved)]] == [(PRICE_OF_A_CALL, CostBasis.PRICED)] * len(
        saved
    )
    assert all(it.usd >= PRICE_OF_A_CALL for it in costs)
    assert lab.app.ledger.spending().held == 0

    marks = [it for it in lab.messages(Notice) if "closed during this run" in it.text]
    is_done = lab.chat.info.outcome is Outcome.DONE
    assert not lab.chat.info.running
    assert len(marks) == (not is_done)
    assert saved[-1].text == "All done." if is_done else not has_ended

    made = sorted(project.glob("made-*"))
    assert len(made) <= len(saved)
    server.answers.clear()
    server.script("Going on.")
    assert (await lab.send("Next")).text == "Going on."
    assert (lab.seen(ToolStarted), sorted(project.glob("made-*"))) == ([], made)
    ran = (project / "ran").read_text().split() if (project / "ran").exists() else []
    assert ran == [str(step) for step in range(len(saved))][: len(ran)]

    if runs := await lab.app.undo.runs(info.id):
        await lab.chat.restore(runs)
    assert not list(project.glob("made-*"))


OLD = {
    "a.txt": "alpha\n",
    "b.txt": "1\n2\n3\n4\n5\n6\n7\n8\n",
    "gone.txt": "gone\n",
    "old.txt": "moves\n",
    "mine.txt": "mine\n",
}
NEW = {
    "a.txt": "fixed\n",
    "b.txt": OLD["b.txt"].replace("1", "one"),
    "deep/new.txt": "new\n" * 9,
    "moved.txt": "moves\n",
    "mine.txt": "mine\n",
}
PATCH = "\n".join(
    [
        "*** Begin Patch",
        "*** Update File: a.txt\n@@\n-alpha\n+fixed",
        "*** Delete File: gone.txt",
        "*** Add File: deep/new.txt" + "\n+new" * 9,
        "*** Update File: old.txt\n*** Move to: moved.txt",
        "*** Update File: b.txt\n@@\n-1\n+one\n 2",
        "*** End Patch",
    ]
)
PATCHING = Answer("Patching.", [call("apply_patch", patch=PATCH)]), "Done."
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It finds processes and files in /proc.")


def at_moments(about):
    """`about` as many as the work has. The test prints the count when it outlives its moment."""
    order = random.Random(about).sample(range(about), about)
    return lambda test: on_linux(pytest.mark.parametrize("moment", [order[it % about] for it in SEEDS])(test))


@pytest.fixture
def git(lab, project, monkeypatch):
    for name, text in OLD.items():
        (project / name).write_text(text)
    return Repository.made_in(project, monkeypatch)


@pytest.fixture
def kill(lab, git, server, project, moment):
    async def kill(*arguments, within=project):
        """Also waits for the processes that outlive it, and checks the repository."""
        await lab.app.database.committed()
        command = [sys.executable, "-BP", Path(__file__).with_name("killing.py"), str(moment), within]
        done = await asyncio.to_thread(subprocess.run, [*command, *arguments], cwd=project)
        assert done.returncode in (0, -signal.SIGKILL)
        await until(lambda: not is_worked_in(project), 30)
        git("fsck", "--strict")
        assert [*project.glob(".git/**/*.lock"), *project.glob(".git/*tuppence-*")] == []

    return kill


def is_worked_in(folder):
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink() == folder or bytes(folder) in (process / "cmdline").read_bytes():
                return True
    return False


def files_in(folder):
    paths = (it for it in folder.rglob("*") if it.is_file() and ".git" not in it.parts)
    return {it.relative_to(folder).as_posix(): it.read_text() for it in paths}


def assert_whole(folder, old, new):
    now = files_in(folder)
    assert {
        it: now.get(it) for it in {*now, *old, *new} if now.get(it) not in (old.get(it), new.get(it))
    } == {}


async def reopen(lab, server):
    """As the next start does. The chat has each answer that a later request shows, and each call has its cost."""
    await lab.app.close()
    await asyncio.to_thread(server.drain)
    lab.app = Application()
    lab.app.settings.load()
    if not (chats := await lab.app.index.all()):
        assert not server.requests
        return False
    lab.use(lab.app.chats.open(chats[0].id))
    await lab.app.undo.runs(chats[0].id)
    await lab.app.ledger.record_crashed_calls()
    costs = [it.cost.usd for it in await ledger(lab)]
    assert len(costs) >= len(server.requests)
    assert all(it >= PRICE_OF_A_CALL for it in costs)
    assert lab.app.ledger.spending().held == 0
    assert not lab.chat.info.running
    for request in server.requests:
        chat = lab.chat
        if (model := request.body["model"]) in MODELS:
            chat = lab.app.chats.open(f"{chat.info.id}.0{MODELS.index(model) + 1}")
        sent = [it for it in request.body["messages"] if it["role"] == "assistant"]
        assert len([it for it in chat.messages if isinstance(it, AssistantMessage)]) >= len(sent)
    return True


async def undo_in_project(lab):
    runs = await lab.app.undo.runs(lab.chat.info.id)
    if runs := [it for it in runs if it.folder == bytes(lab.project) and not it.undone]:
        assert (await lab.chat.restore(runs)).left == []


@at_moments(24)
async def test_a_killed_patch_leaves_whole_files_and_can_be_undone(lab, server, project, kill):
    server.script(*PATCHING)
    await kill("run", "--mode", "auto", "Go")
    if await reopen(lab, server):
        assert_whole(project, OLD, NEW)
        await undo_in_project(lab)
    assert files_in(project) == OLD


@on_linux
@pytest.mark.parametrize("moment", ["mid-write"])
async def test_undo_mends_a_hard_linked_file_that_a_kill_left_half_written(lab, server, project, kill):
    file, twin = project / "b.txt", project.parent / "twin.txt"
    twin.hardlink_to(file)
    old, new = OLD["b.txt"], "a\nb\nc\nd\n"
    server.script(Answer(calls=[call("edit", path="b.txt", edits=[{"old": old, "new": new}])]), "Done.")
    await kill("run", "--mode", "auto", "Go")
    assert file.read_text() == "a\nb\n3\n4\n5\n6\n7\n8\n"
    assert await reopen(lab, server)
    await undo_in_project(lab)
    assert (files_in(project), twin.read_text()) == (OLD, old)
    assert twin.samefile(file)


@on_linux
@pytest.mark.parametrize("moment", ["mid-write"])
@pytest.mark.parametrize("users_text", [None, "mine\n"])
async def test_a_killed_undo_of_a_hard_linked_file_is_finished(lab, server, project, kill, users_text):
    file, twin = project / "b.txt", project.parent / "twin.txt"
    twin.hardlink_to(file)
    server.script(Answer(calls=[call("edit", path="b.txt", edits=[{"old": "1", "new": "one"}])]), "Done.")
    await lab.send()
    await kill("undo", "--chat", lab.chat.info.id)
    assert file.read_text() == "1\n2\n3\n4\n"
    if users_text:
        file.write_text(users_text)
    await reopen(lab, server)
    assert twin.read_text() == (users_text or OLD["b.txt"])
    await lab.chat.restore(await lab.app.undo.runs(lab.chat.info.id))
    assert files_in(project) == OLD | {"b.txt": twin.read_text()}


def assert_commits_go_on(git):
    """With an index from before the commit, the user's next one would take the work back."""
    assert git("log", "--format=%s") in ("Start the shop", "Work\nStart the shop")
    has_committed = git("log", "-1", "--format=%s") == "Work"
    git("commit", "--allow-empty", "-m", "Mine")
    assert git.committed() <= {"mine.txt"} or not has_committed
    assert git("show", "HEAD:a.txt") == "fixed" or not has_committed


@needs_sandbox
@at_moments(78)
async def test_a_kill_as_the_sandboxs_commit_is_published_leaves_git_usable(lab, git, server, project, kill):
    server.script(*PATCHING)
    await lab.send()
    server.script(Answer(calls=[call("shell", command="git add -A && git commit -m Work")]), "Committed.")
    await kill("run", "--mode", "auto", "--chat", lab.chat.info.id, "Commit it", within=project / ".git")
    await reopen(lab, server)
    assert files_in(project) == NEW
    assert_commits_go_on(git)


@at_moments(54)
async def test_a_kill_during_the_users_commit_leaves_git_usable(lab, git, server, project, kill):
    server.script(*PATCHING)
    await lab.send()
    git.write("mine.txt", "staged\n"), git("add", "mine.txt")
    # It runs while git holds the branch's lock.
    git.script(".git/hooks/reference-transaction", "sleep 0.05")
    await kill("click-commit", lab.chat.info.id)
    await reopen(lab, server)
    assert files_in(project) == NEW | {"mine.txt": "staged\n"}
    assert git("show", ":mine.txt") == "staged"
    assert_commits_go_on(git)


async def finish_or_undo(lab, git, server, kill, source, is_finished):
    """The user has changed a file since, so one file needs a merge."""
    project, copy = lab.project, lab.app.copies.of(source)
    old, new = ({**it, "b.txt": it["b.txt"].replace("8", "eight")} for it in (OLD, NEW))
    git.write("b.txt", old["b.txt"])
    apply = "apply", "--chat", source.id

    async def apply_again():
        await lab.app.database.committed()
        await asyncio.to_thread(subprocess.run, [sys.executable, "-m", "tuppence", *apply], check=True)
        await reopen(lab, server)
        assert files_in(project) == new

    await kill(*apply, within=project.parent)
    await reopen(lab, server)
    assert_whole(project, old, new)
    if is_finished:
        await apply_again()
    await undo_in_project(lab)
    assert files_in(project) == old
    # Otherwise the copy could be removed without a warning.
    assert set((await lab.app.copies.unbrought(copy)).files) == {*OLD, *NEW} - {"mine.txt"}
    await apply_again()


@at_moments(74)
async def test_a_killed_apply_of_a_copy_can_be_finished_or_undone(lab, git, server, kill, moment):
    await lab.app.copies.make(lab.chat, "Work")
    server.script(*PATCHING)
    await lab.send()
    await finish_or_undo(lab, git, server, kill, lab.chat.info, is_finished=moment % 4 < 2)


@at_moments(76)
async def test_a_killed_apply_of_an_attempt_can_be_finished_or_undone(lab, git, server, config, kill, moment):
    config.write_text(config.read_text() + PRICES)
    server.script(*PATCHING)
    board = lab.app.attempts.start(lab.chat, AttemptPlan((Entrant("lab/small"),)), "Go", RunOptions())
    await lab.chat.run.task
    await finish_or_undo(lab, git, server, kill, board.chat_of(0).info, is_finished=moment % 4 < 2)
    assert [it.text for it in lab.messages(AssistantMessage)] == ["Patching.", "Done."]


@needs_sandbox
@at_moments(576)
async def test_killed_attempts_leave_the_project_alone_and_go_on(lab, git, server, config, project, kill):
    config.write_text(config.read_text() + PRICES)
    by_model(server, small=writes("wrong"), mid=writes("fixed"))
    options = "--attempt", "lab/small", "--attempt", "lab/mid", "--check", CHECK, "--check-rounds", "0"
    await kill("run", *options, "Fix it", within=project.parent)
    assert (files_in(project), git("status", "--porcelain")) == (OLD, "")
    if not await reopen(lab, server):
        return
    board = await lab.app.attempts.of(lab.chat)
    ended = {it.entrant.model for it in board.attempts if it.state is AttemptState.ENDED}
    asked = len(server.requests)
    by_model(server, small=writes("wrong"), mid=writes("fixed"))
    await lab.app.attempts.resume(board, RunOptions(check_rounds=0))
    assert ended.isdisjoint(f"lab/{it.body['model']}" for it in server.requests[asked:])
    await lab.app.attempts.use(board, board.chosen)
    await lab.app.attempts.discard(lab.chat.info)
    assert files_in(project) == OLD | {"a.txt": "fixed\n"}
    assert await lab.app.copies.all() == []
    assert (len(git("worktree", "list").splitlines()), git("branch")) == (1, "* main")


@pytest.mark.parametrize("local", ["true", "false"])
async def test_on_a_slow_disk_no_request_leaves_before_its_record(lab, server, config, monkeypatch, local):
    config.write_text(lab_config(server).replace("local = false", f"local = {local}"))
    lab.app.settings.load()
    database, unsaved = lab.app.database, []
    commit = database._commit
    monkeypatch.setattr(database, "_commit", lambda connection: time.sleep(0.05) or commit(connection))
    script = Answer(calls=[call("read", path="a.txt")]), "Done."
    server.script(*(lambda _, it=it: unsaved.append(database.has_unsaved) or it for it in script))
    await lab.send()
    assert unsaved == [False, False]
