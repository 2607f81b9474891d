import json

import pytest

from tests.fakes.wire import Answer, Call, call
from tests.waiting import until
from tuppence.core.actions import Mode
from tuppence.core.messages import AssistantMessage, ToolResult, ToolStatus
from tuppence.core.requests import Approval

PATCH = """*** Begin Patch
*** Update File: a.txt
*** Move to: far/e.txt
-alpha
+beta
*** Add File: b.txt
+one
*** Delete File: c.txt
*** End Patch"""


async def test_the_history_keeps_the_call_as_it_was_made(lab, server):
    sent = {"file_path": "a.txt", "old_string": "alpha", "new_string": "beta"}
    server.script(Answer(calls=[Call("Edit", sent)]), "Done.")
    await lab.send()
    assert (lab.project / "a.txt").read_text() == "beta\n"
    (made,), (result,) = lab.messages(AssistantMessage)[0].tool_calls, lab.messages(ToolResult)
    assert (made.name, json.loads(made.arguments), result.name) == ("Edit", sent, "Edit")
    assert b"old_string" not in server.requests[0].content


async def test_plan_mode_refuses_an_alias(lab, server):
    server.script(Answer(calls=[call("write_to_file", path="b.txt", content="x")]), "Done.")
    await lab.send(mode=Mode.PLAN)
    assert lab.messages(ToolResult)[0].status is ToolStatus.REFUSED


async def test_a_command_runs_in_its_workdir_or_not_at_all(lab, server):
    if problem := lab.chat.shell.sandbox_problem():
        pytest.skip(problem)
    (lab.project / "sub dir").mkdir()
    calls = [call("exec_command", cmd="true; touch made", workdir=it) for it in ("sub dir", "missing")]
    server.script(Answer(calls=calls), "Done.")
    await lab.send()
    assert [*lab.project.rglob("made")] == [lab.project / "sub dir/made"]


async def test_a_patch_takes_one_approval_and_one_undo(lab, server):
    def files():
        return {it.name: it.read_text() for it in lab.project.rglob("*.txt")}

    (lab.project / "c.txt").write_text("x\n")
    server.script(Answer(calls=[call("shell", command=f"apply_patch <<'EOF'\n{PATCH}\nEOF")]), "Done.")
    run = lab.send(mode=Mode.ASK)
    await until(lab.asked)
    lab.answer(Approval(allowed=True))
    await run
    assert [len(it.request.diffs) for it in lab.asked()] == [3]
    assert files() == {"e.txt": "beta\n", "b.txt": "one\n"}
    await lab.chat.restore(await lab.app.undo.runs(lab.chat.info.id))
    assert files() == {"a.txt": "alpha\n", "c.txt": "x\n"}
