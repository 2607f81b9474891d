import asyncio
from itertools import product

import pytest

from tests.fakes.wire import Answer
from tests.waiting import until
from tuppence.core.cancelling import cancel_once
from tuppence.core.events import ModelCallStarted, Outcome


@pytest.mark.parametrize(("by_proxy", "turns"), [*product([False], range(8)), *product([True], range(4))])
async def test_a_stop_just_as_the_connection_opens_is_not_lost(
    lab, server, config, monkeypatch, by_proxy, turns
):
    if by_proxy:
        monkeypatch.setenv("HTTP_PROXY", server.url)
        config.write_text(config.read_text().replace(server.url, "http://models.invalid"))
    server.script(Answer(["Hello", "never"], hold_after=1))
    sending = asyncio.ensure_future(lab.send())

    def is_connecting():
        # Once anyio has connected to a proxy, it cancels the task that asked, and then takes that back.
        return any(it.cancelling() for it in asyncio.all_tasks()) if by_proxy else lab.seen(ModelCallStarted)

    while not (is_connecting() or server.requests):
        await asyncio.sleep(0)
    for _ in range(turns):
        await asyncio.sleep(0)
    lab.chat.run.stop()
    try:
        await until(sending.done)
    finally:
        server.closing.set()
    assert sending.result().outcome is Outcome.STOPPED


async def test_a_second_stop_does_not_cut_the_tidying_short():
    async def work():
        try:
            await asyncio.Event().wait()
        finally:
            steps.append("began")
            await until(lambda: "stopped again" in steps)
            steps.append("tidied")

    steps, task = [], asyncio.ensure_future(work())
    await asyncio.sleep(0)
    cancel_once(task)
    await until(lambda: steps)
    cancel_once(task)
    steps.append("stopped again")
    await until(task.cancelled)
    assert steps[-1] == "tidied"
