import json
import random

import pytest

from tests.fakes.mcp import FakeMcp, add_server, offered, use
from tuppence.settings.project import project_servers
from tuppence.tools.mcp.notation import is_snippet, read_snippet


async def test_odd_tools_are_mended_and_the_sound_one_works(lab, config, server, tmp_path):
    add_server(config, command=FakeMcp(tmp_path).command("odd"))
    assert (await use(lab, server, "fake__say", {"_words": "hi"})).output == 'say {"$words": "hi"}'
    assert offered(server.requests[0]) == ["fake__bare", "fake__loose", "fake__say", "fake__string"]
    assert (await use(lab, server, "fake__loose", {"a": 1})).output == 'loose {"a": 1}'


@pytest.mark.parametrize(
    "text",
    [
        '{"mcpServers": {/* mine */ "notes": {"command": "notes-mcp", "args": ["-q",], },}}',
        '// "mine"\r\n{"servers": { // don\'t\r\n"notes": {"command": "notes-mcp -q"}, /* , */ }} // end',
        '{"$schema": "https://x/c.json", "mcp": {"notes": {"type": "local", "command": ["notes-mcp", "-q"]}}}',
        '{"mcp": {"servers": {"notes": {"type": "stdio", "command": "notes-mcp", "args": ["-q"]}}}}',
        '"notes": {"command": ["notes-mcp", "-q"]}, // from a list',
    ],
)
def test_other_tools_settings_give_the_server(project, text):
    (project / ".mcp.json").write_text(text)
    [(name, (_, settings))] = project_servers(project).items()
    assert (is_snippet(text), name, settings.command) == (True, "notes", ("notes-mcp", "-q"))


def test_opencodes_variables_addresses_and_switch_are_kept(project):
    local = {"type": "local", "command": ["a"], "environment": {"KEY": "{env:MINE}"}, "enabled": False}
    remote = {"type": "remote", "url": "https://example.org/mcp", "headers": {"X-Key": "${env:MINE}"}}
    (project / ".mcp.json").write_text(json.dumps({"mcp": {"local": local, "remote": remote}}))
    local, remote = (settings for _, settings in project_servers(project).values())
    assert (local.env, local.enabled) == ({"KEY": "${MINE}"}, False)
    assert (remote.url, remote.headers, remote.enabled) == (
        "https://example.org/mcp",
        {"X-Key": "${MINE}"},
        True,
    )


def test_a_server_may_be_named_mcp():
    assert read_snippet('{"mcp": {"command": "a"}}') == {"mcp": {"command": "a"}}


def test_comments_and_commas_within_strings_stay():
    chance, pieces = random.Random(0), ["//", "/*", "*/", '"', "\\", ",", "]", "}", " ", "\n", "a"]
    for _ in range(300):
        entry = {"args": ["".join(chance.choices(pieces, k=6)) for _ in range(3)]}
        lines = json.dumps({"a": entry}, indent=1).split("\n")
        text = "".join(line + chance.choice(["\n", ' // "]\n', " /* ,}\n*/"]) for line in lines)
        assert read_snippet(text) == {"a": entry}
