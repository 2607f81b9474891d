"""The shell, permissions and undo together, through a real run."""

import pytest

from tests.fakes.wire import Answer, call
from tuppence.core.messages import ToolResult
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
