"""The todo and question tools, apart from the window."""

import pytest

from tests.fakes.wire import Answer, call
from tests.waiting import until
from tuppence.core.actions import Mode
from tuppence.core.messages import ToolResult, ToolStatus, checklist_in
from tuppence.core.requests import ModelQuestion


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "shop").mkdir()
    return folder


def step(text="Test", status="pending"):
    return {"text": text, "status": status}


@pytest.mark.parametrize(("can_ask", "offered"), [(True, True), (False, False)])
async def test_question_is_offered_only_where_somebody_can_answer(lab, server, can_ask, offered):
    server.script("Done.")
    await lab.send(can_ask=can_ask)
    names = [it["function"]["name"] for it in server.requests[0].body["tools"]]
    assert ("todo" in names, "question" in names) == (True, offered)


@pytest.mark.parametrize(
    "wrong",
    [
        call("todo", items=[step(status="perhaps")]),
        call("todo", items=[step(" ")]),
        call("todo", items=[step()] * 101),
        call("question", question=" "),
        call("question", question="Which?", options=list(map(str, range(21)))),
    ],
)
async def test_a_wrong_call_is_explained_and_leaves_the_list_as_it_was(lab, server, wrong):
    server.script(Answer(calls=[call("todo", items=[step("A\n b")])]), Answer(calls=[wrong]), "Done.")
    await lab.send(mode=Mode.PLAN)
    assert [it.status for it in lab.messages(ToolResult)] == [ToolStatus.DONE, ToolStatus.FAILED]
    await lab.restart()
    messages = lab.chat.messages
    assert checklist_in(messages[messages.latest_checklist()]).text == "[pending] A b"


async def test_a_credential_in_an_answer_is_masked(lab, server):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    server.script(Answer(calls=[call("question", question="Which token?")]), "Done.")
    run = lab.send()
    await until(lambda: lab.asked(ModelQuestion))
    lab.answer(f"{'Take this one. ' * 4}{token}")
    await run
    assert token[:12] not in repr(lab.messages(ToolResult)) + server.requests[-1].content.decode()
