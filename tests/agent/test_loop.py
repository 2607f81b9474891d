import asyncio
import threading
from decimal import Decimal

import pytest

from tests.fakes.wire import Answer, Call, call
from tests.harness import lab_config
from tests.waiting import PATIENCE, until
from tuppence.app.runs.options import RunOptions
from tuppence.core.actions import Mode
from tuppence.core.errors import Remedy
from tuppence.core.events import MetricsChanged, Outcome, RunEnded, TextDelta
from tuppence.core.messages import AssistantMessage, Finish, Notice, ToolResult, ToolStatus, UserMessage
from tuppence.core.requests import Approval
from tuppence.core.usage import Cost, CostBasis, Usage
from tuppence.llm.clients.openai_chat import ChatClient
from tuppence.llm.models.providers import Protocol
from tuppence.tools.registry import PreparedCall
from tuppence.workspace.undo.tracked_folder import TrackedFolder

READ = {"path": "a.txt"}


def edit():
    return call("edit", path="a.txt", edits=[{"old": "alpha", "new": "beta"}])


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("protocol", Protocol)
async def test_reads_edits_and_answers(lab, server, config, protocol, stream):
    config.write_text(lab_config(server, protocol))
    server.script(Answer("Looking.", [Call("read", READ)], "Hm."), Answer(calls=[edit()]), "Done.", "Again.")
    assert await lab.send(stream=stream) == RunEnded(Outcome.DONE, "Done.")
    assert (lab.project / "a.txt").read_text() == "beta\n"
    assert b"alpha" in server.requests[1].content
    assert lab.messages(AssistantMessage)[0].thinking == "Hm."
    assert bool(lab.seen(TextDelta)) == stream
    metrics = lab.seen(MetricsChanged)[-1].metrics
    assert (metrics.model_calls, metrics.tool_calls, metrics.usage) == (3, 2, Usage(input=300, output=30))
    assert metrics.cost == Cost(Decimal("0.0009"), CostBasis.PRICED)
    assert (await lab.send("More", stream=stream)).text == "Again."
    assert len({request.client_port for request in server.requests}) == 1


async def test_reports_each_status_in_order(lab, server):
    server.script(Answer(calls=[Call("read", READ)]), "Done.")
    await lab.send(stream=False)
    assert lab.statuses() == ["starting", "calling_model", "running_tool", "calling_model"]


async def test_metrics_come_after_each_call_and_at_the_end(lab, server):
    server.script(Answer(calls=[Call("read", READ)]), "Done.")
    await lab.send()
    counts = [(it.metrics.model_calls, it.metrics.tool_calls) for it in lab.seen(MetricsChanged)]
    assert counts == [(0, 0), (1, 0), (1, 1), (2, 1), (2, 1)]


async def test_unreported_tokens_are_not_zero(lab, server):
    server.script(Answer("Hi", usage=None))
    await lab.send()
    metrics = lab.seen(MetricsChanged)[-1].metrics
    assert metrics.usage is None
    assert metrics.cost.basis is CostBasis.ESTIMATED
    assert metrics.cost.usd > 0


async def test_bad_calls_go_back_to_the_model(lab, server):
    calls = [call("teleport"), Call("read", '{"path": '), call("read", file=1), call("read", path="missing")]
    server.script(Answer(calls=calls), "Sorry.")
    assert (await lab.send()).outcome is Outcome.DONE
    assert [result.status for result in lab.messages(ToolResult)] == [ToolStatus.FAILED] * 4
    *_, asked, unknown, _, _, _ = server.requests[1].body["messages"]
    assert "teleport" in unknown["content"]
    assert asked["tool_calls"][1]["function"]["arguments"] == "{}"


async def test_a_tool_that_breaks_is_a_result(lab, server, monkeypatch):
    monkeypatch.setattr(PreparedCall, "run", lambda *_: 1 / 0)
    server.script(Answer(calls=[Call("read", READ)]), "Oh.")
    assert (await lab.send()).outcome is Outcome.DONE
    assert "ZeroDivisionError" in lab.messages(ToolResult)[0].output


async def test_reads_run_together_and_changes_in_their_place(lab, server, monkeypatch):
    both_reading, run = threading.Barrier(2, timeout=PATIENCE), PreparedCall.run

    async def meet(action, progress):
        if not action.diffs:
            await asyncio.to_thread(both_reading.wait)
        return await run(action)

    monkeypatch.setattr(PreparedCall, "run", meet)
    reads = lambda: [Call("read", READ), Call("read", READ)]  # noqa: E731
    server.script(Answer(calls=[*reads(), edit(), *reads()]), "Done.")
    await lab.send()
    outputs = [result.output.strip() for result in lab.messages(ToolResult) if result.name == "read"]
    assert outputs == ["alpha", "alpha", "beta", "beta"]


async def test_pauses_at_the_iteration_limit_and_continues(lab, server):
    server.script(*(Answer(calls=[Call("read", READ)]) for _ in range(2)), "Done.")
    assert (await lab.send(max_iterations=2)).outcome is Outcome.ITERATION_LIMIT
    assert lab.chat.messages[-1].remedies == (Remedy.CONTINUE,)
    assert (await lab.chat.resume(RunOptions())).text == "Done."
    assert len(lab.messages(UserMessage)) == 1


async def test_a_cut_off_call_never_runs(lab, server):
    server.script(Answer(calls=[call("write", path="b.txt", content="half")], length=True), "I see.")
    await lab.send()
    assert not (lab.project / "b.txt").exists()
    assert "cut off" in lab.messages(ToolResult)[0].output


async def test_a_cut_off_answer_can_be_continued(lab, server):
    server.script(Answer("First", length=True), "second")
    await lab.send()
    assert "cut off" in lab.chat.messages[-1].text
    await lab.chat.resume(RunOptions())
    assert server.requests[1].body["messages"][-1] == {"role": "user", "content": "Continue."}


async def test_an_empty_answer_is_explained_and_never_sent_back(lab, server):
    server.script("", "Hello")
    assert "empty answer" in str((await lab.send()).error)
    await lab.chat.resume(RunOptions())
    assert server.requests[1].content == server.requests[0].content


async def test_plan_mode_changes_nothing(lab, server):
    server.script(Answer(calls=[Call("read", READ), edit()]), "A plan.")
    await lab.send(mode=Mode.PLAN)
    assert [result.status for result in lab.messages(ToolResult)] == [ToolStatus.DONE, ToolStatus.REFUSED]
    assert (lab.project / "a.txt").read_text() == "alpha\n"


async def test_ask_mode_waits_and_a_rejection_carries_its_note(lab, server):
    server.script(Answer(calls=[edit()]), "Right.")
    run = lab.send(mode=Mode.ASK)
    [asked] = await until(lambda: lab.asked())
    assert asked.request.diffs[0].hunks[0].lines == ("-alpha", "+beta")
    lab.chat.answer(asked.id, Approval(False, note="Use gamma"))
    await run
    assert "Use gamma" in server.requests[1].body["messages"][-1]["content"]
    assert (lab.project / "a.txt").read_text() == "alpha\n"


async def test_allowing_edits_for_the_chat_does_not_reach_outside(lab, server):
    writes = [call("write", path=path, content="x") for path in ("b", "c", "../outside")]
    server.script(Answer(calls=writes), "Done.")
    run = lab.send(mode=Mode.ASK)
    await until(lambda: lab.asked())
    lab.answer(Approval(True, for_chat=True))
    await until(lambda: len(lab.asked()) == 2)
    assert lab.asked()[1].request.label.subject == writes[2].arguments["path"]
    assert (lab.project / "c").exists()
    lab.answer(Approval(False))
    await run
    assert not (lab.project.parent / "outside").exists()


async def test_stop_during_the_second_of_three_calls_answers_them_all(lab, server):
    calls = [Call("read", READ), edit(), call("write", path="b.txt", content="b")]
    server.script(Answer(calls=calls), "Going on.")
    run = lab.send(mode=Mode.ASK)
    await until(lambda: lab.asked())
    lab.chat.stop()
    assert (await run).outcome is Outcome.STOPPED
    assert [result.status.value for result in lab.messages(ToolResult)] == [
        "done",
        "interrupted",
        "interrupted",
    ]
    assert (await lab.send("Next")).text == "Going on."
    assert sorted(path.name for path in lab.project.iterdir()) == ["a.txt"]


async def test_stop_keeps_the_words_so_far(lab, server):
    server.script(Answer(["Half ", "never"], hold_after=1), "Fresh")
    run = lab.send()
    await until(lambda: lab.seen(TextDelta))
    lab.chat.stop()
    assert await run == RunEnded(Outcome.STOPPED, "Half ")
    assert lab.messages(AssistantMessage)[0].finish is Finish.INTERRUPTED
    assert (await lab.send("Next")).text == "Fresh"


async def test_stop_before_the_run_begins_still_ends_it(lab):
    run = lab.send()
    lab.chat.stop()
    await run
    assert lab.seen(RunEnded) == [RunEnded(Outcome.STOPPED)]


async def test_an_exception_while_building_the_request_ends_the_run(lab, server, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(ChatClient, "request", lambda *_: {}["boom"])
        assert (await lab.send("My words")).outcome is Outcome.FAILED
    assert "boom" in lab.messages(Notice)[0].text
    assert lab.chat.unanswered.text == "My words"
    server.script("Hello")
    assert (await lab.send("My words")).outcome is Outcome.DONE
    assert len(lab.messages(UserMessage)) == 1


async def test_a_command_that_was_stopped_midway_is_answered_and_never_run_again(lab, server):
    command = call("shell", command="echo once >> ran; sleep 90", unsandboxed=True)
    server.script(Answer(calls=[Call("read", READ), command, edit()]), "Going on.")
    run = lab.send()
    await until(lambda: lab.asked())
    lab.answer(Approval(True))
    await until(lambda: (lab.project / "ran").exists() and (lab.project / "ran").read_text())
    lab.chat.stop()
    await run
    await lab.restart()
    assert (await lab.chat.resume(RunOptions())).text == "Going on."
    assert [it.status.value for it in lab.messages(ToolResult)] == ["done", "interrupted", "interrupted"]
    assert [(lab.project / name).read_text() for name in ("ran", "a.txt")] == ["once\n", "alpha\n"]


async def test_a_quick_read_needs_one_commit_and_an_edit_two(lab, server, monkeypatch):
    monkeypatch.setattr("tuppence.store.database._GATHERING_SECONDS", 100)
    statements, commits = [], []
    await lab.app.database.in_background(lambda it: it.set_trace_callback(statements.append))
    script = Answer(calls=[Call("read", READ)]), Answer(calls=[edit()]), "Done."
    server.script(*(lambda _, it=it: commits.append(statements.count("COMMIT")) or it for it in script))
    await lab.send()
    assert (lab.project / "a.txt").read_text() == "beta\n"
    assert [commits[1] - commits[0], commits[2] - commits[1]] == [1, 2]


async def test_undo_records_an_edit_while_the_model_is_asked(lab, server, monkeypatch):
    asked, was_asked, settle = threading.Event(), [], TrackedFolder.settle_tool
    monkeypatch.setattr(
        TrackedFolder, "settle_tool", lambda *given: was_asked.append(asked.wait(PATIENCE)) or settle(*given)
    )
    server.script(Answer(calls=[edit()]), lambda _: asked.set() or "Done.")
    await lab.send()
    assert was_asked == [True]
    await lab.chat.restore(await lab.app.undo.runs(lab.chat.info.id))
    assert (lab.project / "a.txt").read_text() == "alpha\n"
