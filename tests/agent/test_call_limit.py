import pytest

from tests.fakes.wire import Answer, call
from tuppence.app.runs.options import RunOptions
from tuppence.core.errors import Remedy
from tuppence.core.events import Outcome, RunEnded


def steps(count):
    return [Answer(calls=[call("read", path="a.txt", limit=n), call("list")]) for n in range(1, count + 1)]


async def test_the_model_is_warned_and_its_last_call_sums_up(lab, server):
    server.script(*steps(9), "I read it; the edit is left.", "Edited.")
    assert await lab.send(max_iterations=10) == RunEnded(
        Outcome.ITERATION_LIMIT, "I read it; the edit is left."
    )
    assert [it.content.count(b"5 model calls are left") for it in server.requests] == [0] * 5 + [1] * 5
    assert [it.content.count(b"sum up") for it in server.requests] == [0] * 9 + [1]
    assert lab.chat.messages[-1].remedies == (Remedy.CONTINUE,)
    assert await lab.chat.resume(RunOptions()) == RunEnded(Outcome.DONE, "Edited.")


@pytest.mark.parametrize(("limit", "answer"), [(3, "**Done.** It says alpha."), (4, "It says alpha.")])
async def test_work_that_ends_within_the_limit_is_done(lab, server, limit, answer):
    server.script(*steps(2), answer)
    assert (await lab.send(max_iterations=limit)).outcome is Outcome.DONE
