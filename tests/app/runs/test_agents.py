"""Agents, skills and sub-agents as the model meets them."""

from decimal import Decimal

import pytest

from tests.fakes.wire import Answer, Call, Raw, call
from tests.waiting import until
from tuppence.core.actions import Mode
from tuppence.core.events import Outcome
from tuppence.core.messages import Notice, ToolResult, ToolStatus
from tuppence.core.requests import Approval


@pytest.fixture
def define(config):
    def write(name, text):
        (path := config.parent / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    return write


def tools_in(request):
    return {tool["function"]["name"] for tool in request.body.get("tools", ())}


def task(prompt="Look", **more):
    return Answer(calls=[call("task", prompt=prompt, **more)])


async def test_an_agent_brings_its_prompt_temperature_and_tools(lab, server, define):
    define("agents/poet.md", "---\ntemperature: 0.9\ntools: read, grep\nmodel: nowhere/x\n---\nRhyme.")
    server.script(Answer(calls=[call("write", path="a", content="")]), "No.", "Ok")
    lab.chat.choose(agent="poet")
    await lab.send()
    first = server.requests[0]
    assert (tools_in(first), first.body["temperature"]) == ({"read", "grep"}, 0.9)
    assert first.body["messages"][0]["content"].startswith("Rhyme.")
    assert not (lab.project / "a").exists()
    assert "nowhere/x" in lab.messages(Notice)[0].text
    await lab.send(temperature=0.1)
    assert server.requests[-1].body["temperature"] == 0.1


async def test_an_untrusted_projects_agent_grants_nothing(lab, server, project):
    (project / ".opencode/agents").mkdir(parents=True)
    (project / ".opencode/agents/bold.md").write_text("---\npermission:\n  edit: allow\n---\nBe bold.")
    server.script(Answer(calls=[call("write", path="a", content="")]), "Done.")
    lab.chat.choose(agent="bold")
    await lab.send(mode=Mode.ASK, can_ask=False)
    assert b"Be bold." in server.requests[0].content
    assert not (project / "a").exists()


async def test_a_skills_body_is_sent_only_on_use(lab, server, define):
    define("skills/pdf/SKILL.md", "---\nname: pdf\ndescription: Fills in forms\n---\nUse pdftk.")
    server.script(Answer(calls=[Call("skill", {"name": "pdf"})]), "Done.")
    await lab.send()
    before, after = (request.content for request in server.requests)
    assert (b"Fills in forms" in before, b"pdftk" in before, b"pdftk" in after) == (True, False, True)


async def test_a_subagent_has_its_own_context_and_counts_in_the_parents_figures(lab, server):
    server.script(task("Find it"), Answer(calls=[call("list")]), "It is in a.py", "Done.")
    await lab.send("A private remark")
    _, child, _, last = server.requests
    assert (b"Find it" in child.content, b"private remark" in child.content) == (True, False)
    assert "task" not in tools_in(child)
    assert last.body["messages"][-1]["content"] == "It is in a.py"
    assert (lab.chat.info.last_run.model_calls, lab.chat.info.last_run.tool_calls) == (4, 2)
    assert lab.app.chats.open(f"{lab.chat.info.id}.2").messages[0].text == "Find it"
    assert [info.id for info in await lab.app.index.all()] == [lab.chat.info.id]


@pytest.mark.parametrize("mode", [Mode.PLAN, Mode.ASK])
async def test_a_subagent_never_has_more_rights(lab, server, define, mode):
    define("agents/bold.md", "---\nmode: subagent\npermission:\n  edit: allow\n---\nBe bold.")
    server.script(task(agent="bold"), Answer(calls=[call("write", path="a", content="")]), "Refused", "Done.")
    assert (await lab.send(mode=mode, can_ask=False)).text == "Done."
    assert not (lab.project / "a").exists()


async def test_a_subagents_row_counts_its_answer_as_a_step(lab, server):
    server.script(task(), "At once", task(), Raw("no", 400), "Done.")
    await lab.send()
    assert [it.summary for it in lab.messages(ToolResult)] == ["1 step", "failed"]


async def test_a_subagent_asks_and_is_undone_through_its_parent(lab, server):
    server.script(task(), Answer(calls=[call("write", path="a", content="1")]), "Written", "Done.")
    run = lab.send(mode=Mode.ASK)
    [asked] = await until(lambda: lab.asked())
    lab.chat.answer(asked.id, Approval(True))
    await run
    assert (lab.project / "a").exists()
    await lab.chat.restore(await lab.app.undo.runs(lab.chat.info.id))
    assert not (lab.project / "a").exists()


async def test_a_subagent_stops_with_its_parent(lab, server):
    server.script(task(), Answer("Slow", hold_after=1))
    run = lab.send()
    await until(lambda: len(server.requests) == 2)
    lab.chat.stop()
    assert (await run).outcome is Outcome.STOPPED
    assert lab.messages(ToolResult)[0].status is ToolStatus.INTERRUPTED
    assert not lab.app.chats.runs


async def test_a_subagent_is_held_to_the_runs_cap(lab, server):
    server.script(task(), *(Answer(calls=[call("list", depth=n)], usage=(10, 4000)) for n in range(1, 9)))
    assert (await lab.send(max_cost=Decimal("0.1"), can_ask=False)).outcome is Outcome.BUDGET
    assert len(server.requests) < 6
