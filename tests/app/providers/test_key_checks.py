import asyncio
import threading

import pytest

from tests.fakes.wire import Answer, Raw
from tests.waiting import PATIENCE, until
from tuppence.app.providers.key_checks import Check
from tuppence.core.events import Outcome


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [(Answer("Hi"), Outcome.DONE), (Raw({"error": {"message": "Incorrect API key"}}, 401), Outcome.FAILED)],
)
async def test_a_run_ends_though_its_projects_key_went_meanwhile(lab, server, answer, outcome):
    settings, may_answer = lab.app.settings, threading.Event()
    settings.load()
    await lab.app.checks.save(lab.app.catalog.providers()["lab"], "Work", "sk-" + "0123456789" * 3, Check(0))
    await settings.change({("projects", lab.chat.info.project, "keys", "lab"): "Work"})
    server.script(lambda _: may_answer.wait(PATIENCE) and answer)
    run = lab.send()
    await until(lambda: server.requests)
    await settings.change({("providers", "lab", "keys"): None})
    may_answer.set()
    assert (await asyncio.wait_for(run, PATIENCE / 2)).outcome is outcome
    assert not lab.chat.run
