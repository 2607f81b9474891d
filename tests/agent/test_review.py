import os

import pytest

from tests.fakes.wire import Answer, call
from tests.waiting import until
from tuppence.core.actions import Mode
from tuppence.core.messages import ToolResult
from tuppence.core.requests import Approval

OLD = "one\r\n" + "same\n" * 9 + "two"


@pytest.fixture
def ask(lab, server):
    async def ask():
        (lab.project / "a.txt").write_bytes(OLD.encode("utf-16"))
        edits = [{"old": "one", "new": "1\n1"}, {"old": "two", "new": "2\n"}]
        server.script(Answer(calls=[call("edit", path="a.txt", edits=edits)]), "Done.")
        run = lab.send(mode=Mode.ASK)
        [asked] = await until(lambda: lab.asked())
        return run, asked.id

    return ask


def content(lab):
    return (lab.project / "a.txt").read_bytes().decode("utf-16")


async def test_only_ticked_changes_are_applied_and_the_model_is_told_which(lab, ask):
    run, id = await ask()
    lab.chat.answer(id, Approval(True, skipped=frozenset({(0, 1)})))
    await run
    [result] = lab.messages(ToolResult)
    assert content(lab) == OLD.replace("one", "1\r\n1")
    assert result.output.endswith(
        "Applied: change 1, at old line 1\nNOT applied: change 2, at old line 11\n-two\n+2"
    )
    assert len(result.diffs[0].hunks) == 1


async def test_a_part_is_not_written_over_work_saved_meanwhile(lab, ask):
    run, id = await ask()
    (lab.project / "a.txt").write_bytes("mine".encode("utf-16"))
    lab.chat.answer(id, Approval(True, skipped=frozenset({(0, 0)})))
    await run
    assert content(lab) == "mine"


async def test_plan_mode_stops_a_change_that_was_just_approved(lab, ask):
    run, id = await ask()
    lab.chat.answer(id, Approval(True))
    lab.chat.choose(mode=Mode.PLAN)
    await run
    assert (content(lab), "Plan mode" in lab.messages(ToolResult)[0].output) == (OLD, True)


@pytest.mark.parametrize(("mode", "status"), [(Mode.AUTO, "done"), (Mode.PLAN, "refused")])
async def test_a_switch_of_mode_settles_the_open_card(lab, ask, mode, status):
    run, _ = await ask()
    lab.chat.choose(mode=mode)
    await run
    assert (lab.messages(ToolResult)[0].status, content(lab) == OLD) == (status, mode is Mode.PLAN)


async def test_a_change_of_the_same_size_and_time_under_an_open_card_is_read_and_proposed_anew(lab, server):
    (path := lab.project / "a.txt").write_text("alpha\n1\n")
    edits = [call("edit", path="a.txt", edits=[{"old": "alpha", "new": "beta"}]) for _ in range(2)]
    server.script(Answer(calls=edits[:1]), Answer(calls=[call("read", path="a.txt"), edits[1]]), "Done.")
    run, before = lab.send(mode=Mode.ASK), path.stat()
    await until(lambda: lab.asked())
    path.write_text("alpha\n2\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    lab.answer(Approval(True))
    [asked] = await until(lambda: lab.asked()[1:])
    assert "again" in lab.messages(ToolResult)[0].output
    assert asked.request.diffs[0].hunks[0].lines == ("-alpha", "+beta", " 2")
    lab.answer(Approval(True))
    await run
    assert path.read_text() == "beta\n2\n"
