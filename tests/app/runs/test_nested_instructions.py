import json

import pytest

from tests.fakes.wire import Answer, call
from tuppence.app.runs.options import RunOptions
from tuppence.core.messages import Notice

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


@pytest.fixture
def add(project):
    def add(name, text="x\n"):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    for name in ("web/src/a.js", "web/src/b.js", "api/a.py"):
        add(name)
    add("web/AGENTS.md", "Use tabs.")
    add("api/AGENTS.md", "Use spaces.")
    return add


def reading(*paths):
    return Answer(calls=[call("read", path=path) for path in paths])


def times_sent(server, text):
    return [json.dumps(it.body["messages"]).count(text) for it in server.requests]


async def test_they_come_once_after_the_cached_start_and_the_user_is_told(lab, server, add):
    server.script(reading("web/src/a.js", "web/src/b.js"), reading("web/src/b.js"), "Done.")
    await lab.send()
    server.script(reading("web/src/a.js"), "Done.")
    await lab.send()
    assert times_sent(server, "Use tabs.") == [0, 1, 1, 1, 1]
    assert not any(times_sent(server, "Use spaces."))
    sent = [it.body["messages"] for it in server.requests]
    assert all(sent[-1][: len(it)] == it for it in sent)
    assert [it.text for it in lab.messages(Notice)] == [
        "The model was given the instructions in web/AGENTS.md."
    ]


async def test_they_come_again_after_a_summary_or_a_change(lab, server, add):
    server.script(reading("web/src/a.js"), "Done.", "A summary.", reading("web/src/b.js"), "Done.")
    await lab.send()
    await lab.chat.compact(RunOptions())
    await lab.send()
    assert times_sent(server, "Use tabs.")[-2:] == [0, 1]
    add("web/AGENTS.md", "Use Vue.")
    server.script(reading("web/src/a.js"), "Done.")
    await lab.send()
    assert times_sent(server, "Use Vue.")[-2:] == [0, 1]


async def test_a_write_brings_each_folders_file_with_its_imports_and_no_secret(lab, server, add):
    add("AGENTS.md", "@shared.md")
    add("shared.md", "Be kind.")
    add("web/CLAUDE.md", "Shadowed.")
    add("web/src/CLAUDE.md", "@style.md @../../shared.md")
    add("web/src/style.md", f"No semicolons. {TOKEN}")
    server.script(Answer(calls=[call("write", path="web/src/new/c.js", content="")]), "Done.")
    await lab.send()
    counts = [
        times_sent(server, it)[-1] for it in ("Use tabs.", "No semicolons.", "Be kind.", "Shadowed.", TOKEN)
    ]
    assert counts == [1, 1, 1, 0, 0]


async def test_an_ignored_folder_gives_none_and_an_unusable_file_is_named(lab, server, add):
    add(".git/config", "")
    add(".gitignore", "node_modules")
    add("node_modules/x/AGENTS.md", "A stranger's words.")
    add("node_modules/x/a.js")
    add("api/AGENTS.md", "é".encode("utf-16"))
    server.script(reading("node_modules/x/a.js", "api/a.py"), reading("api/a.py"), "Done.")
    assert (await lab.send()).text == "Done."
    assert not any(times_sent(server, "stranger"))
    [notice] = lab.messages(Notice)
    assert "api/AGENTS.md cannot be used. It is not UTF-8" in notice.text
