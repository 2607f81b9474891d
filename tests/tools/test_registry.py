import asyncio
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from tests.waiting import PATIENCE, until
from tuppence.core.actions import Label
from tuppence.core.errors import ToolError
from tuppence.core.messages import ToolCall
from tuppence.workspace.disk import threads


def test_specs_are_small_and_plain(project):
    names = [spec.name for spec in project.tools.specs]
    assert names == ["read", "list", "glob", "grep", "fetch", "edit", "write", "mkdir", "move", "delete"]
    encoded = msgspec.json.encode(project.tools.specs)
    assert len(encoded) <= 2900
    assert not any(word in encoded for word in (b"$ref", b"title", b"anyOf", b"null"))
    assert project.tools.specs[0].parameters == {
        "type": "object",
        "properties": {
            "path": {"type": "string"},
            "offset": {"type": "integer"},
            "limit": {"type": "integer"},
            "encoding": {"type": "string"},
        },
        "required": ["path"],
    }


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("cat", "{}", "The tools are: read, list"),
        ("read", '{"path": ', "not valid JSON"),
        pytest.param("read", "[" * 100_000, "not valid JSON", id="nested"),
        ("read", "[]", "Expected `object`"),
        ("read", "", "missing required field `path`"),
        ("read", '{"file": "a"}', 'unknown field `file`. read takes {"path": string, "offset"?: integer'),
        ("read", '{"path": "a", "offset": "ten"}', "$.offset"),
        ("read", '{"path": "a\\u0000"}', "NUL"),
        ("read", '{"path": "missing"}', "missing does not exist"),
        ("read", '{"path": "\\udcff"}', "does not exist"),
        ("write", '{"path": "a", "content": "\\ud83d"}', "surrogate"),
        ("write", '{"path": "a", "content": null}', "missing required field `content`"),
        ("delete", '{"paths": [""]}', "length >= 1"),
        ("grep", '{"pattern": "a(?=b)"}', "without lookaround"),
        ("glob", '{"pattern": "a[b"}', "not a valid glob"),
    ],
)
async def test_a_bad_call_says_how_to_fix_it(project, name, arguments, words):
    call = ToolCall("1", name, arguments)
    assert msgspec.json.encode(project.tools.label(call))
    with pytest.raises(ToolError) as raised:
        await (await project.tools.prepare(call)).run()
    assert words.encode() in str(raised.value).encode()


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("list", "", "a.txt"),
        ("list", "null", "a.txt"),
        ("read", '{"path": "a.txt", "offset": "2", "limit": null}', "404"),
        ("read", '{"path": "a.txt", "offset": 0, "limit": 0}', "one\n404"),
        ("read", '"{\\"path\\": \\"a.txt\\"}"', "one"),
        ("grep", '{"pattern": 404, "path": "", "include": ""}', "a.txt:2:404"),
        ("edit", '{"path": "a.txt", "edits": {"old": "one\n", "new": "", "all": "false"}}', "Edited"),
        ("edit", '{"path": "a.txt", "edits": "[{\\"old\\": \\"one\\", \\"new\\": \\"1\\"}]"}', "Edited"),
        ("delete", '{"paths": "a.txt"}', "Deleted"),
    ],
)
async def test_unambiguous_slips_are_accepted(project, name, arguments, words):
    project.add("a.txt", "one\n404\n")
    assert words in (await (await project.tools.prepare(ToolCall("1", name, arguments))).run()).text


def test_labels_and_concurrency_come_from_the_call_alone(project):
    read, move = ToolCall("1", "read", '{"path": "src/a.py"}'), ToolCall("2", "move", "{")
    unknown = ToolCall("3", "cat", "")
    assert [project.tools.label(call) for call in (read, move, unknown)] == [
        Label("Read", "src/a.py"),
        Label("Move"),
        Label("Call", "cat"),
    ]
    assert [project.tools.only_reads(call) for call in (read, move, unknown)] == [True, False, False]


def test_search_libraries_load_only_when_needed():
    code = "import sys, tuppence.tools.registry; print({'re2', 'pathspec'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


async def cancel_during(monkeypatch, function, action):
    """Cancel `action` while it is held in `os.<function>`, then let it go on. Returns the calls."""
    real, calls, release = getattr(os, function), [], threading.Event()

    def held(*arguments):
        calls.append(arguments)
        release.wait(PATIENCE)
        return real(*arguments)

    monkeypatch.setattr(os, function, held)
    task = asyncio.ensure_future(action.run())
    await until(lambda: calls)
    task.cancel()
    await asyncio.wait([task], timeout=PATIENCE / 2)
    assert task.cancelled()
    release.set()
    return calls


async def test_a_cancelled_search_stops(project, monkeypatch):
    for number in range(20):
        project.add(f"{number}/file")
    action = await project.prepare("grep", pattern="nothing")
    monkeypatch.setattr(threads, "_pool", pool := ThreadPoolExecutor(1))
    calls = await cancel_during(monkeypatch, "scandir", action)
    pool.shutdown()  # waits for the search's thread
    assert len(calls) == 1


async def test_a_change_cancelled_midway_is_finished(project, monkeypatch):
    path = project.add("a", "old\n")
    action = await project.prepare("edit", path="a", edits=[{"old": "old", "new": "new"}])
    await cancel_during(monkeypatch, "fsync", action)
    await until(lambda: path.read_text() == "new\n")
    assert os.listdir(project.root) == ["a"]
