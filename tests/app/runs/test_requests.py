import asyncio

import pytest
from msgspec.structs import replace

from tests.fakes.wire import Answer, call
from tests.waiting import until
from tuppence.core.actions import Mode
from tuppence.core.events import Answered, Asked, Outcome
from tuppence.core.messages import Attachment, Checklist, StepStatus, ToolResult
from tuppence.core.requests import Approval, Request
from tuppence.tools import registry
from tuppence.tools.builtin.editing import Write
from tuppence.tools.tool import LivePlan, Tool, ToolOutput, ToolPlan
from tuppence.workspace.permissions.permissions import Access, Use
from tuppence.workspace.permissions.tool_kinds import TOOL_KINDS, ToolKind


class Choice(Request[str], frozen=True):
    topic = "choice"
    text: str


class AskTwo(Tool, frozen=True):
    name, verb, description = "ask", "Ask", "Ask two things at once."

    def subject(self):
        return ""

    def accesses(self, context):
        return (Access(context.permissions.project, Use.INVOKE),)

    def plan(self, context, accesses):
        async def run(progress):
            if not context.requests:
                return ToolOutput("nobody")
            return ToolOutput(
                " ".join(await asyncio.gather(*(context.requests.ask(Choice(it)) for it in "ab")))
            )

        return LivePlan(run)


class WriteTwo(Tool, frozen=True):
    name, verb, description = "both", "Write", "Write the same text to two files."
    content: str

    def subject(self):
        return "a and b"

    def accesses(self, context):
        return tuple(Write(name, self.content).accesses(context)[0] for name in "ab")

    def plan(self, context, accesses):
        return together([Write(it.path.name, self.content).plan(context, (it,)) for it in accesses])


EXTRAS = {"attachments": (Attachment("log", "text"),), "detail": Checklist((("a", StepStatus.DONE),))}


def together(plans):
    def run():
        return ToolOutput("Done", diffs=tuple(plan.run().diffs[0] for plan in plans), **EXTRAS)

    def in_part(skipped):
        return together(
            [
                plan.in_part({(0, hunk) for at, hunk in skipped if at == file})
                for file, plan in enumerate(plans)
            ]
        )

    return ToolPlan(run, tuple(plan.diffs[0] for plan in plans), in_part)


@pytest.fixture(autouse=True)
def trial_tools(monkeypatch):
    for tool, use in ((AskTwo, Use.INVOKE), (WriteTwo, Use.CHANGE)):
        monkeypatch.setitem(TOOL_KINDS, tool.name, ToolKind(use))
        monkeypatch.setitem(registry._BUILT_IN, tool.name, tool)
        monkeypatch.setitem(registry._ACCEPTED, tool.name, tool)


async def test_a_tool_has_two_requests_open_and_a_late_reply_is_ignored(lab, server):
    server.script(Answer(calls=[call("ask")]), "Done.")
    run = lab.send()
    first, second = await until(lambda: lab.chat.asked[1:] and lab.chat.asked)
    lab.chat.answer(second.id, "two")
    lab.chat.answer(second.id, "late")
    await until(lambda: lab.seen(Answered))
    assert (lab.chat.asked, lab.statuses()[-1]) == ([first], "awaiting_approval")
    lab.chat.answer(first.id, "one")
    await run
    assert lab.messages(ToolResult)[0].output == "one two"
    assert lab.seen(Answered) == [Answered(second.id), Answered(first.id)]
    assert lab.statuses().count("running_tool") == 2


async def test_a_tool_cannot_ask_in_an_unattended_run(lab, server):
    server.script(Answer(calls=[call("ask")]), "Done.")
    await lab.send(can_ask=False)
    assert (lab.messages(ToolResult)[0].output, lab.seen(Asked)) == ("nobody", [])


async def test_a_stop_closes_the_requests_of_the_run(lab, server):
    server.script(Answer(calls=[call("ask")]))
    run = lab.send()
    await until(lambda: lab.chat.asked[1:])
    lab.chat.stop()
    assert ((await run).outcome, lab.chat.asked, len(lab.seen(Answered))) == (Outcome.STOPPED, [], 2)


async def test_a_request_made_outside_a_run_stays_open_through_the_next_run(lab, server):
    asking = asyncio.create_task(lab.chat.requests.ask(Choice("host")))
    [asked] = await until(lambda: lab.seen(Asked))
    server.script("Hi")
    await lab.send()
    assert asked in lab.chat.live
    lab.chat.answer(asked.id, "yes")
    assert (await asking, lab.seen(Asked), lab.seen(Answered)) == ("yes", [asked], [Answered(asked.id)])


async def test_a_subagents_request_shows_in_both_chats_and_either_can_answer(lab, server):
    write = call("write", path="new", content="x")
    server.script(Answer(calls=[call("task", prompt="Go")]), Answer(calls=[write]), "Child", "Parent")
    run = lab.send(mode=Mode.ASK)
    [asked] = await until(lambda: lab.chat.asked)
    child = lab.app.chats.open(next(it.info.id for it in lab.app.chats.runs if it.info.is_subagent))
    assert asked in child.live
    child.answer(asked.id, Approval(True))
    assert ((await run).text, (lab.project / "new").read_text(), lab.seen(Asked)) == ("Parent", "x", [asked])


async def test_two_files_change_under_one_approval_without_a_hunk_and_undo_restores_both(lab, server):
    old, files = "one\n" + "same\n" * 9 + "two\n", [lab.project / name for name in "ab"]
    new = old.replace("one", "1").replace("two", "2")
    for file in files:
        file.write_text(old)
    server.script(Answer(calls=[*(call("read", path=it) for it in "ab"), call("both", content=new)]), "Done.")
    run = lab.send(mode=Mode.ASK)
    [asked] = await until(lambda: lab.chat.asked)
    assert [(diff.path, len(diff.hunks)) for diff in asked.request.diffs] == [("a", 2), ("b", 2)]
    lab.answer(Approval(True, skipped=frozenset({(1, 0)})))
    await run
    assert [file.read_text() for file in files] == [new, old.replace("two", "2")]
    await lab.restart()
    result = lab.messages(ToolResult)[-1]
    assert ([len(diff.hunks) for diff in result.diffs], replace(result, **EXTRAS)) == ([2, 1], result)
    await lab.chat.restore(await lab.app.undo.runs(lab.chat.info.id))
    assert [file.read_text() for file in files] == [old, old]
