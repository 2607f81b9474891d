import pytest

from tests.fakes.wire import Answer, call
from tests.ui.chatting import send
from tuppence.core.actions import Mode


@pytest.fixture
def start(open_window, config, server):
    async def start(command, **wishes):
        server.script(Answer(calls=[call("shell", command=command, **wishes)]), "Done.")
        window = await open_window()
        window.bridge.current.chat.choose(mode=Mode.AUTO)
        send(window, "Go")
        return window

    return start
