"""A shell command that the user types after "!"."""

import pytest

from tests.harness import lab_config
from tests.waiting import until
from tuppence.app.runs.options import RunOptions
from tuppence.core.actions import Mode
from tuppence.core.events import Outcome, ToolProgress
from tuppence.core.messages import Notice, ToolResult, ToolStatus
from tuppence.core.requests import Approval
from tuppence.llm.models.providers import Protocol
from tuppence.workspace.sandbox.choice import sandbox_problem

pytestmark = pytest.mark.skipif(bool(sandbox_problem()), reason="It needs a sandbox.")


def run(lab, typed):
    return lab.chat.run_command(typed, RunOptions())


def turns(request):
    body = request.body
    sent = body.get("messages") or body.get("contents") or body["input"]
    return [it for it in sent if it.get("role") not in ("system", "developer")]


@pytest.mark.parametrize("protocol", Protocol)
async def test_the_output_goes_once_with_the_next_message(lab, server, config, protocol):
    config.write_text(lab_config(server, protocol))
    server.script("One.", "Two.", "Three.")
    await run(lab, "!cat a.txt")
    assert not server.requests
    await lab.send("First")
    await run(lab, "!echo $((6*7))x")
    await run(lab, "!exit 3")
    await lab.send("Second")
    await lab.restart()
    await lab.send("Third")
    first, second, third = map(turns, server.requests)
    assert [it.get("role") == "user" for it in third] == [True, False, True, False, True]
    assert len(first) == 1
    assert "$ cat a.txt\\nalpha" in str(first)
    assert all(it in str(second[2]) for it in ("42x", "Exit 3", "Second"))
    assert str(third).count("42x") == 1


async def test_it_asks_nothing_in_ask_mode_and_can_be_undone(lab, project):
    lab.chat.choose(mode=Mode.ASK)
    await run(lab, "!rm a.txt")
    assert not (project / "a.txt").exists()
    assert not lab.asked()
    [recorded] = await lab.app.undo.runs(lab.chat.info.id)
    assert recorded.title == "!rm a.txt"
    await lab.chat.restore([recorded])
    assert (project / "a.txt").read_text() == "alpha\n"


async def test_plan_mode_keeps_it_read_only(lab, project, server):
    server.script("A plan.", "Built.")
    await lab.send(mode=Mode.PLAN)
    await run(lab, "!cat a.txt; rm a.txt")
    assert (project / "a.txt").exists()
    assert "alpha" in lab.messages(ToolResult)[0].output
    await lab.send("Build")
    assert b"Plan mode is over" in server.requests[1].content


async def test_a_rule_denies_it(lab, project, config):
    config.write_text(config.read_text() + '\n[permission.shell]\n"rm *" = "deny"\n')
    await run(lab, "!rm a.txt")
    await run(lab, "!touch b.txt")
    assert [it.status for it in lab.messages(ToolResult)] == [ToolStatus.REFUSED, ToolStatus.DONE]
    assert (project / "a.txt").exists()


async def test_without_a_sandbox_it_asks(lab, project, monkeypatch):
    monkeypatch.setattr(lab.chat.shell, "sandbox_problem", lambda: "There is none.")
    task = run(lab, "!rm a.txt")
    await until(lab.asked)
    lab.answer(Approval(allowed=False))
    await task
    assert (project / "a.txt").exists()


async def test_a_stopped_command_keeps_its_masked_output(lab, server, project):
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    (project / "notes").write_text(f"ready {token}\n")
    task = run(lab, "!cat notes; sleep 600")
    await until(lambda: lab.seen(ToolProgress))
    lab.chat.stop()
    assert (await task).outcome is Outcome.STOPPED
    assert not lab.messages(Notice)
    server.script("Seen.")
    await lab.send()
    assert b"ready" in server.requests[0].content
    assert token not in f"{server.requests[0].content} {lab.events}"


async def test_many_outputs_stay_bounded_and_survive_a_summary(lab, server):
    server.script("One.", "Summary.", "Two.")
    await lab.send()
    for _ in range(4):
        await run(lab, "!seq 100000")
    await lab.chat.compact(RunOptions())
    await lab.chat.resume(RunOptions())
    last = str(turns(server.requests[-1])[-1])
    assert lab.messages(ToolResult)[-1].output in turns(server.requests[-1])[-1]["content"]
    assert len(last) < 32_000
