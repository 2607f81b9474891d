"""“Always allow” on a command's card."""

import pytest

from tests.fakes.wire import Answer, call
from tests.ui.chatting import idle, send
from tests.ui.looking import click, fill, find, see
from tuppence.core.actions import Mode
from tuppence.workspace.sandbox.choice import sandbox_problem

pytestmark = pytest.mark.skipif(bool(sandbox_problem()), reason="There is no sandbox.")
FIELD = "Start of the command to always allow"


@pytest.fixture
def start(open_window, config, server):
    async def start(*commands, **wishes):
        server.script(*(Answer(calls=[call("shell", command=it, **wishes)]) for it in commands), "Done.")
        window = await open_window()
        window.bridge.current.chat.choose(mode=Mode.ASK)
        send(window, "Go")
        return window

    return start


async def test_allowing_one_test_file_allows_the_next(start):
    window = await start("pytest tests/a.py", "pytest -q tests/b.py")
    await click("Always allow “pytest …”")
    await see("Done.")
    await idle(window)


@pytest.mark.parametrize("outside", ["", " unsandboxed"])
async def test_the_start_can_be_edited_to_other_whole_words(start, server, outside):
    await start("echo a b c", "echo a b d", "echo a c", unsandboxed=bool(outside))
    for wrong in ("", "ech", "rm", "echo a b c d"):
        await fill(FIELD, wrong)
        assert not (await find("Not a start of this command"))[0].isEnabled()
    await fill(FIELD, "echo a b ")
    await click(f"Always allow “echo a b …”{outside}")
    await see("echo a c")
    assert (await find(FIELD))[0].text() == "echo a"
    assert len(server.requests) == 3
