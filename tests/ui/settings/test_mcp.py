import json
import shlex
import tomllib

import pytest

from tests.fakes.mcp import FakeMcp, add_server, offered
from tests.fakes.wire import Answer, call
from tests.ui.chatting import idle, send
from tests.ui.looking import click, fill, find, see, shown
from tests.ui.settings.visiting import back_to_chat, nowhere_on_disk, open_tab
from tests.waiting import tasks_finished, until

TOKEN = "tok-0123456789abcdefghij"


@pytest.fixture
def fake(tmp_path):
    return FakeMcp(tmp_path)


def saved(config):
    return tomllib.loads(config.read_text()).get("mcp", {})


async def test_a_pasted_snippet_may_have_comments_and_opencodes_form(open_window, config, fake):
    await open_tab(open_window)
    entry = json.dumps({"type": "local", "command": fake.command()})
    await fill("Command or address", f'{{\n // mine\n "mcp": {{"notes": {entry},}}\n}}')
    await click("Add server")
    await see("11 of 11 tools on")
    assert saved(config) == {"notes": {"command": fake.command()}}


async def test_a_server_is_added_used_switched_off_and_removed(
    open_window, config, server, vault, home, fake
):
    window = await open_tab(open_window)
    await fill("Command or address", shlex.join(fake.command()))
    await click("Add a variable or header")
    await fill("Variable or header", "TOKEN")
    await fill("Value", f" {TOKEN}\n")
    await fill("Name", "my tools")
    await click("Add server")
    await see("11 of 11 tools on")
    assert shown("Running")
    assert saved(config) == {"my-tools": {"command": fake.command(), "secrets": ["TOKEN"]}}
    assert list(vault.entries.values()) == [TOKEN]
    await click("None")
    await click("say")
    await see("1 of 11 tools on")
    await until(lambda: len(saved(config)["my-tools"].get("disabled_tools", ())) == 10)
    await back_to_chat(window)

    server.script(Answer(calls=[call("my-tools__say")]), "Finished")
    send(window, "Go")
    await click("Allow")
    await see("Finished")
    await idle(window)
    assert offered(server.requests[0]) == ["my-tools__say"]

    await open_tab(open_window)
    await see("Running")
    await click("Use this server")
    await see("Off")
    await until(lambda: not fake.alive())
    await click("Remove…")
    await click("Remove")
    await see("Add an MCP server")
    assert not saved(config)
    assert not vault.entries
    assert nowhere_on_disk(home, TOKEN)


async def test_a_pasted_server_fails_with_its_stderr_and_is_mended(open_window, config, vault, fake):
    await open_tab(open_window)
    program, *arguments = fake.command("dead")
    snippet = {"mcpServers": {"db": {"command": program, "args": arguments, "env": {"TOKEN": TOKEN}}}}
    line = await fill("Command or address", json.dumps(snippet, indent=2))
    assert line.text() == shlex.join(fake.command("dead"))
    await click("Add server")
    await see("cannot log in with [hidden key ...ghij]\nExit status 1")
    await click("Edit")
    await fill("Command or address", shlex.join(fake.command()))
    await click("Save")
    await see("Running")
    assert list(vault.entries.values()) == [TOKEN]
    await click("Restart")
    await until(lambda: len(fake.noted("pid")) == 3)
    await click("Edit")
    await click("Remove variable")
    await click("Save")
    await until(lambda: not vault.entries)
    assert saved(config) == {"db": {"command": fake.command()}}


async def test_a_mistake_is_named_and_keeps_the_draft(open_window, config, vault):
    await open_tab(open_window)
    vault.error = RuntimeError()
    for text, words in (
        ("", "either a command or a url"),
        ('run "x', "quotation mark"),
        ('{"mcpServers": ', "not valid JSON"),
        (f"run --token {TOKEN}", "keyring failed"),
    ):
        line = await fill("Command or address", text)
        await click("Add server")
        await see(words)
        assert line.text() == text
    assert not saved(config)


async def test_several_pasted_servers_are_all_added(open_window, config):
    add_server(config, "mine", command=["no-such-program"])
    await open_tab(open_window)
    await see("was not found")
    await click("Add a server")
    await fill("Command or address", '"a": {"command": "no-such-a"}, "b": {"command": "no-such-b -v"},')
    await click("Add server")
    await find("b")
    assert saved(config)["b"] == {"command": ["no-such-b", "-v"]}


async def test_a_projects_server_starts_when_the_folder_is_trusted(open_window, config, project, fake):
    program, *arguments = fake.command()
    text = json.dumps({"mcpServers": {"theirs": {"command": program, "args": arguments}}})
    (project / ".mcp.json").write_text(text)
    await open_tab(open_window)
    await see("Not trusted")
    assert not fake.noted("pid")
    await click("Trust this project")
    await see("11 of 11 tools on")
    async with tasks_finished():
        await click("crash")
    await open_tab(open_window)
    await see("10 of 11 tools on")
    assert (project / ".mcp.json").read_text() == text
    assert not saved(config)
