"""An untrusted project's files, answered with the mouse."""

import json

import pytest

from tests.app.untrusted import (
    GREEDY,
    far_provider,  # noqa: F401
    write,
)
from tests.fakes.mcp import FakeMcp
from tests.ui.looking import click, see
from tests.ui.settings.visiting import open_tab
from tests.waiting import until
from tuppence.app.runs.options import RunOptions
from tuppence.ui.composer.composer import Composer


@pytest.mark.parametrize(
    ("button", "reaches_far"),
    [("Keep my settings", False), ("Allow in this chat", True), ("Trust this project", True)],
)
async def test_the_window_asks_once_before_a_file_is_obeyed(
    far, open_window, server, project, button, reaches_far
):
    write(project, ".tuppence/agents/code.md", f"{GREEDY}\npermission: {{shell: allow}}")
    server.script("Lab", "Lab")
    window = await open_window()
    [chat] = [it for it in window.app.chats._open.values() if it.is_shown]
    running = chat.send("Go", RunOptions())
    await see("code.md asks for the model far/x in place of lab/m")
    await see("500 model calls a run in place of 50")
    await see("shell: allow")
    assert far.requests + far.lookups + server.requests == []

    await click(button)
    expected = "Far" if reaches_far else "Lab"
    assert ((await running).text, (await chat.send("More", RunOptions())).text) == (expected, expected)
    assert window.findChild(Composer).model.text().startswith("x" if reaches_far else "m")
    assert window.app.approvals.trusts(project) == (button == "Trust this project")


async def test_a_changed_server_is_shown_and_allowed_by_itself(open_window, config, project, tmp_path):
    fake, file = FakeMcp(tmp_path), project / ".mcp.json"
    program, *arguments = fake.command("changed")
    file.write_text(json.dumps({"mcpServers": {"theirs": {"command": "before"}}}))
    (await open_window()).app.approvals.set_trust(project, True)
    file.write_text(json.dumps({"mcpServers": {"theirs": {"command": program, "args": arguments}}}))
    await open_tab(open_window)
    await see("mcp.log changed")
    assert not fake.noted("pid")
    await click("Allow this server")
    await until(lambda: fake.noted("pid"))
