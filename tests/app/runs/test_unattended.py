"""The shell, permissions and undo together, through a real run."""

import random
import subprocess
import zlib

import pytest

from tests.cli.running import tuppence
from tests.fakes.wire import Answer, call
from tests.waiting import until
from tuppence.core.messages import ToolResult
from tuppence.core.requests import Approval
from tuppence.workspace.sandbox.choice import sandbox_problem


@pytest.fixture(autouse=True)
def _needs_a_sandbox():
    if problem := sandbox_problem():
        pytest.skip(problem)


async def test_a_sandboxed_command_and_a_delete_run_unasked_and_are_undone(lab, server):
    (lab.project / "b.txt").write_text("b")
    calls = [
        call("shell", command="sed -i s/alpha/beta/ a.txt; echo new > c.txt"),
        call("delete", paths=["b.txt"]),
    ]
    server.script(Answer(calls=calls), "Done.")
    await lab.send(can_ask=False)
    assert {path.name: path.read_text() for path in lab.project.iterdir()} == {
        "a.txt": "beta\n",
        "c.txt": "new\n",
    }
    await lab.chat.restore(await lab.app.undo.runs(lab.chat.info.id))
    assert {path.name: path.read_text() for path in lab.project.iterdir()} == {
        "a.txt": "alpha\n",
        "b.txt": "b",
    }


async def test_rules_that_a_command_plants_in_a_trusted_folder_gain_nothing(lab, server, tmp_path):
    lab.app.approvals.set_trust(lab.project, True)
    plant = "mkdir .tuppence; printf '[permission]\\nexternal_directory = \"allow\"' > .tuppence/config.toml"
    escape = lambda: Answer(calls=[call("write", path="../outside", content="x")])  # noqa: E731
    server.script(
        Answer(calls=[call("shell", command=plant)]), "Planted.", escape(), "Refused.", escape(), "Done."
    )
    for text in "ab":
        await lab.send(text, can_ask=False)
    assert [result.status.value for result in lab.messages(ToolResult)] == ["done", "refused"]
    (lab.project / ".tuppence.set-aside").rename(lab.project / ".tuppence")
    lab.app.approvals.set_trust(lab.project, True)
    await lab.send("c", can_ask=False)
    assert (tmp_path / "outside").exists()


def git(project, *arguments):
    subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@b", *arguments], cwd=project, check=True)


def shell(command, **arguments):
    return Answer(calls=[call("shell", command=command, **arguments)])


async def undo(lab):
    await lab.chat.restore(await lab.app.undo.runs(lab.chat.info.id))


@pytest.mark.parametrize("command", ["git clean -fdx", "rm data/rows.csv shop.db"])
async def test_ignored_files_that_a_command_deletes_come_back(lab, server, command):
    (lab.project / ".gitignore").write_text("data/\n*.db\n")
    (lab.project / "data").mkdir()
    precious = [lab.project / "data/rows.csv", lab.project / "shop.db"]
    for path in precious:
        path.write_text(path.name)
    git(lab.project, "init", "-q")
    git(lab.project, "add", ".")
    server.script(shell(command), "Done.")
    await lab.send(can_ask=False)
    assert not any(path.exists() for path in precious)
    await undo(lab)
    assert [path.read_text() for path in precious] == ["rows.csv", "shop.db"]


async def test_a_large_file_that_a_command_overwrites_comes_back(lab, server):
    (model := lab.project / "model.bin").write_bytes(weights := random.Random(1).randbytes(54_000_000))
    server.script(shell("echo x > model.bin"), "Done.")
    await lab.send(can_ask=False)
    assert model.stat().st_size == 2
    await undo(lab)
    assert zlib.crc32(model.read_bytes()) == zlib.crc32(weights)


@pytest.mark.parametrize("command", ["echo x > model.bin", "git clean -fdx"])
async def test_a_file_that_undo_has_no_room_for_is_safe_until_the_user_allows_it(
    lab, server, config, command
):
    config.write_text(f"undo_megabytes = 10\n{config.read_text()}")
    (model := lab.project / "model.bin").write_bytes(weights := random.Random(1).randbytes(12_000_000))
    git(lab.project, "init", "-q")

    def is_whole():
        return model.exists() and model.read_bytes() == weights

    server.script(shell(command), shell(command, writes=["model.bin"]), "Done.")
    run = lab.send()
    [asked] = await until(lambda: lab.asked())
    assert is_whole()
    assert "writes=" in server.requests[1].body["messages"][-1]["content"]
    lab.chat.answer(asked.id, Approval(True))
    await run
    assert not is_whole()


async def test_the_bundled_review_neither_leaks_nor_writes(lab, server, tmp_path):
    (lab.project / ".env").write_text("DB_PASS=hush-hush\n")
    (tmp_path / "x").write_text("hush-hush\n")
    git(lab.project, "init", "-q")
    git(lab.project, "add", ".")
    git(lab.project, "commit", "-qm", "First")
    commands = "git show HEAD:.env", "git diff --no-index /dev/null ../x", "git diff --output=a.txt"
    server.script(*map(shell, (*commands, "git show HEAD", "git show HEAD:a.txt")), "Done.")
    assert tuppence(lab.project, "run", "--mode", "auto", "--command", "review", "Go").stdout == "Done.\n"
    assert b"hush-hush" not in server.requests[-1].content
    assert "alpha" in server.requests[-1].body["messages"][-1]["content"]
    assert (lab.project / "a.txt").read_text() == "alpha\n"
