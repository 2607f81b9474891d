"""A chat's check, around the model's work."""

import json

import pytest

from tests.fakes.wire import Answer, call
from tests.harness import lab_config
from tests.waiting import until
from tuppence.app.runs.options import RunOptions
from tuppence.core.actions import Mode
from tuppence.core.checks import CheckState
from tuppence.core.events import Outcome, ToolProgress
from tuppence.core.messages import AssistantMessage, Notice, last_verdict
from tuppence.core.requests import Approval
from tuppence.llm.models.providers import Protocol
from tuppence.workspace.sandbox.choice import sandbox_problem

pytestmark = pytest.mark.skipif(bool(sandbox_problem()), reason="It needs a sandbox.")

CHECK = "cat a.txt; grep -q fixed a.txt"


def shell(command):
    return Answer(calls=[call("shell", command=command)])


def runs(lab):
    return [(it.check.stage, it.check.state) for it in lab.messages(Notice) if it.check]


async def checked(lab, command=CHECK, **options):
    lab.chat.choose(check=command)
    return (await lab.send(**options)).outcome, last_verdict(lab.chat.messages)


@pytest.mark.parametrize("protocol", Protocol)
async def test_a_failure_goes_back_and_the_prefix_stays(lab, server, config, protocol):
    config.write_text(lab_config(server, protocol))
    server.script(shell("echo wrong > a.txt"), "Done.", shell("echo fixed > a.txt"), "Now.", "Because.")
    outcome, verdict = await checked(lab)
    assert (outcome, verdict.is_clean, verdict.rounds) == (Outcome.DONE, True, 1)
    assert runs(lab) == [("before", "failed"), ("after", "failed"), ("after", "passed")]
    await lab.restart()
    assert last_verdict(lab.chat.messages) == verdict
    await lab.send("Why?")
    bodies = (
        it.body.get("messages") or it.body.get("contents") or it.body["input"] for it in server.requests
    )
    sent = [json.dumps(it) for it in bodies]
    assert "alpha" not in sent[0]
    assert "<check_output>\\nwrong" in sent[2]
    assert protocol is Protocol.ANTHROPIC or sent[4].startswith(sent[2][:-1])
    assert len(runs(lab)) == 3  # a question waits for no check


async def test_all_rounds_share_one_receipt_and_one_undo(lab, server, project):
    server.script(shell("echo 1 > a.txt"), "One.", shell("echo 2 > a.txt"), "Two.")
    outcome, verdict = await checked(lab, check_rounds=1)
    assert (outcome, verdict.text) == (Outcome.CHECK_FAILED, "Check failed. Exit 1 after 1 more round.")
    [ending] = [it for it in lab.messages(AssistantMessage | Notice) if it.receipt]
    [recorded] = await lab.app.undo.runs(lab.chat.info.id)
    assert ending.verdict == verdict
    assert ending.receipt.start <= recorded.position
    await lab.chat.restore([recorded])
    assert (project / "a.txt").read_text() == "alpha\n"


async def test_what_the_check_writes_is_not_the_models_work(lab, server):
    server.script("Nothing to do.")
    outcome, verdict = await checked(lab, "date +%N > report.txt")
    assert (outcome, verdict.passed_before, verdict.is_clean) == (Outcome.DONE, True, False)
    assert "proves little" in verdict.text


async def test_a_follow_up_that_changes_files_is_checked_before_and_after(lab, server):
    server.script(shell("echo fixed > a.txt"), "Done.", shell("echo broken > a.txt"), "Tidied.")
    await checked(lab)
    outcome, verdict = await checked(lab, check_rounds=0)
    assert (outcome, verdict.passed_before) == (Outcome.CHECK_FAILED, True)


@pytest.mark.parametrize(
    ("command", "state", "words"),
    [("no-such-runner", CheckState.NOT_RUN, "not found"), ("sleep 60", CheckState.FAILED, "time limit")],
)
async def test_a_check_that_never_worked_is_not_sent_back(lab, server, command, state, words):
    server.script("Done.")
    outcome, verdict = await checked(lab, command, check_timeout=1 if "time" in words else 60)
    assert (outcome, verdict.state, len(server.requests)) == (Outcome.CHECK_FAILED, state, 1)
    assert words in verdict.detail


async def test_plan_runs_no_check(lab, server):
    server.script("A plan.")
    assert await checked(lab, mode=Mode.PLAN) == (Outcome.DONE, None)
    assert not runs(lab)


async def test_without_a_sandbox_it_asks_once(lab, server, project, monkeypatch):
    monkeypatch.setattr(lab.chat.shell, "sandbox_problem", lambda: "Install bubblewrap.")
    server.script("Done.")
    lab.chat.choose(check="touch ran")
    running = lab.send()
    await until(lab.asked)
    assert lab.asked()[0].request.unsandboxed
    lab.answer(Approval(False))
    assert (await running).outcome is Outcome.CHECK_FAILED
    assert last_verdict(lab.chat.messages).text == "Check did not run. Install bubblewrap."
    assert not (project / "ran").exists()


async def test_stop_ends_it_and_continue_keeps_the_task(lab, server, project):
    server.script(shell("echo fixed > a.txt; touch slow"), "Done.", "Still done.")
    lab.chat.choose(check=f"test -e slow && echo waiting && sleep 60; {CHECK}")
    running = lab.send()
    await until(lambda: any("waiting" in it.text for it in lab.seen(ToolProgress)))
    lab.chat.stop()
    assert (await running).outcome is Outcome.STOPPED
    assert lab.chat.messages[-1].receipt.has_acted
    (project / "slow").unlink()
    await lab.chat.resume(RunOptions())
    verdict = last_verdict(lab.chat.messages)
    assert (verdict.is_clean, verdict.passed_before) == (True, False)
    [score] = await lab.app.checked_runs.scores(str(project))
    assert (score.tries, score.passes) == (1, 1)


async def test_a_sub_agent_runs_no_check_of_its_own(lab, server):
    server.script(Answer(calls=[call("task", prompt="Look")]), "Looked.", "Done.")
    await checked(lab, check_rounds=0)
    assert runs(lab) == [("before", "failed"), ("after", "failed")]
    assert len(server.requests) == 3


async def test_a_secret_in_its_output_is_masked(lab, server, project):
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    (project / "a.txt").write_text(token)
    server.script("Done.", "Again.")
    await checked(lab, check_rounds=1)
    assert token.encode() not in server.requests[1].content
    assert token not in repr(list(lab.chat.messages))
