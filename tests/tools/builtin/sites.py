"""A local site for the fetch tool."""

import pytest

from tests.fakes.server import FakeServer
from tests.fakes.wire import Answer, call
from tuppence.core.actions import Mode
from tuppence.core.events import Asked
from tuppence.core.messages import ToolResult
from tuppence.core.requests import Approval, ApprovalRequest

YES = Approval(True)


@pytest.fixture(name="project")
def empty_project(tmp_path):
    (tmp_path / "shop").mkdir()
    return tmp_path / "shop"


@pytest.fixture(name="site")
def local_site():
    with FakeServer() as site:
        yield site


@pytest.fixture(name="fetch")
def fetcher(lab, server):
    async def fetch(url, *answers, **arguments):
        """Its result. The cards get `answers` in turn, and any further one is rejected."""
        pending = list(answers)

        def answer(event):
            if isinstance(event, Asked) and isinstance(event.request, ApprovalRequest):
                lab.chat.answer(event.id, pending.pop(0) if pending else Approval(False))

        server.script(Answer(calls=[call("fetch", url=url, **arguments)]), "Done.")
        lab.chat.listeners.append(answer)
        await lab.send(mode=Mode.PLAN)
        lab.chat.listeners.remove(answer)
        assert not pending
        return lab.messages(ToolResult)[-1].output

    return fetch
