import subprocess

import pytest
from keyring.errors import KeyringLocked

from tests.fakes.server import FakeServer
from tests.fakes.wire import Answer, Raw, call
from tests.harness import Harness
from tests.waiting import until
from tuppence.app.providers.key_checks import Check
from tuppence.app.services import log
from tuppence.core.errors import TuppenceError
from tuppence.core.messages import ToolResult
from tuppence.core.requests import Approval
from tuppence.core.secrets import placeholder

A, B = "sk-saved-0000000001", "sk-other-0000000002"


def provider(lab, id="lab"):
    lab.app.settings.load()
    return lab.app.catalog.providers()[id]


def sent_keys(server):
    return [request.headers["authorization"].removeprefix("Bearer ") for request in server.requests]


def stored(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())


async def test_a_key_too_long_for_the_keyring_names_the_limit_and_keeps_the_old(lab, vault):
    vault.longest = 1280
    save = lab.app.credentials.save
    await save(provider(lab), "Work", A)
    with pytest.raises(TuppenceError, match=r"1,281 characters.*1,280"):
        await save(provider(lab), "Work", "k" * 1281)
    for number in range(25):
        await save(provider(lab), f"Key {number}", f"{number}" * 60)
    assert (len(vault.entries), vault.entries["tuppence", "lab/Work"]) == (26, A)


async def test_a_key_is_read_once_a_launch_and_a_denial_is_not_retried(lab, server, vault):
    server.script(*"123456")
    await lab.app.credentials.save(provider(lab), "Work", A)
    await lab.app.credentials.save(provider(lab), "Unused", B)
    await lab.send()
    await lab.restart()
    vault.reads, vault.error = 0, KeyringLocked()
    assert "access was denied" in str((await lab.send()).error)
    assert vault.reads == 1
    vault.error = None
    for turn in "abcde":
        await lab.send(turn)
    await lab.app.checks.test(provider(lab), lab.app.credentials.chosen(provider(lab)))
    assert vault.reads == 2


async def test_the_saved_key_wins_and_a_project_can_choose_another(lab, server, monkeypatch):
    monkeypatch.setenv("TUPPENCE_LAB_API_KEY", B)
    (lab.project / ".env").write_text("TUPPENCE_LAB_API_KEY=sk-project-3")
    server.script("1", "2", "3")
    await lab.send("a")
    await lab.app.credentials.save(provider(lab), "Work", A)
    await lab.send("b")
    personal = await lab.app.credentials.save(provider(lab), "Personal", "sk-personal-4")
    await lab.app.settings.change({("projects", str(lab.project), "keys", "lab"): "Personal"})
    await lab.send("c")
    assert sent_keys(server) == [B, A, "sk-personal-4"]
    assert lab.chat.info.last_run.last_call.key_name == "Personal"
    await lab.app.settings.change({("providers", "lab", "keys"): ["Work"]})
    assert "“Personal”, which is gone" in str((await lab.send("d")).error)
    await lab.app.credentials.remove(personal)
    assert lab.app.credentials.chosen(provider(lab), lab.project).name == "Work"


async def test_a_saved_key_is_masked_though_the_keyring_was_never_asked(lab, server, vault):
    secret = "sk-" + "0123456789" * 3
    await lab.app.checks.save(provider(lab, "openai"), "Work", secret, Check(0))
    (lab.project / "a.txt").write_text(f"6789 KEY={secret}")
    server.script("Hi", Answer(calls=[call("read", path="a.txt")]), "Seen.")
    await lab.send()
    await lab.restart()
    vault.reads = 0
    await lab.send()
    assert (lab.messages(ToolResult)[0].output, vault.reads) == (f"6789 KEY={placeholder(secret)}", 0)


async def test_the_environments_address_gets_only_the_environments_key(lab, server, config, monkeypatch):
    with FakeServer() as gateway:
        monkeypatch.setenv("OPENAI_API_KEY", B)
        monkeypatch.setenv("OPENAI_BASE_URL", f"{gateway.url}/v1/")
        gateway.script("Hi")
        await lab.send(model="openai/m")
        assert sent_keys(gateway) == [B]
    openai = provider(lab, "openai")
    saved = await lab.app.credentials.save(openai, "Work", A)
    assert lab.app.connections.address(openai, saved) == "https://api.openai.com/v1"


async def test_a_key_reaches_no_child_log_database_error_or_model(lab, server, config, home, monkeypatch):
    config.write_text('log_content = true\nlog_level = "debug"\n' + config.read_text())
    monkeypatch.setenv("TUPPENCE_LAB_API_KEY", A)
    monkeypatch.setenv("GROQ_API_KEY", B)
    (lab.project / "conf.py").write_text(f"KEY = '{B}'\nDEBUG = 1\n")
    rewrite = call("write", path="conf.py", content=f"KEY = '{placeholder(B)}'\nDEBUG = 1\n")
    edit = call("edit", path="conf.py", edits=[{"old": "= 1", "new": "= 0"}])
    server.script(
        "Hi", Answer(calls=[call("read", path="conf.py"), rewrite, edit]), Raw({"error": f"Bad {A}"}, 400)
    )
    await lab.send()
    await lab.restart()
    ended = await lab.send(f"My key is {A}")
    assert [result.status.value for result in lab.messages(ToolResult)] == ["done"] * 3
    assert (lab.project / "conf.py").read_text() == f"KEY = '{B}'\nDEBUG = 0\n"
    places = [
        stored(home),
        str(ended.error).encode(),
        subprocess.check_output(["env"]),
        server.requests[-1].content,
    ]
    assert not [place for place in places for key in (A, B) if key.encode() in place]
    assert b"My key is" in stored(home / "logs")


async def test_the_log_holds_no_prompts_unless_asked_and_is_bounded(lab, server, home, monkeypatch):
    monkeypatch.setattr(log, "MAX_BYTES", 1000)
    (home / "logs").mkdir()
    for day in range(1, 20):
        (home / f"logs/2001-01-{day:02}.log").write_text("old")
    lab.app.log.start("debug")
    for _ in range(6):
        server.script(Answer(calls=[call("read", path="a.txt")]), "Private answer")
        await lab.send("Private question")
    text = stored(home / "logs")
    assert b"INFO chat" in text
    assert not [word for word in (b"Private", b"a.txt", b"alpha") if word in text]
    sizes = [path.stat().st_size for path in (home / "logs").iterdir()]
    assert (len(sizes) <= log.FILES_KEPT, max(sizes) <= 1001) == (True, True)


async def test_a_key_that_the_keyring_cuts_short_in_silence_is_noticed(lab, vault, monkeypatch):
    await lab.app.credentials.save(provider(lab), "Work", A)
    keep = vault.set_password
    monkeypatch.setattr(vault, "set_password", lambda service, name, key: keep(service, name, key[:100]))
    with pytest.raises(TuppenceError, match="keyring"):
        await lab.app.credentials.save(provider(lab), "Work", "k" * 101)
    assert vault.entries == {("tuppence", "lab/Work"): A}


async def test_an_agent_that_runs_env_sees_no_key(config, project, server, home, closers, monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", B)
    monkeypatch.setenv("MY_COPY", B)
    lab = Harness(project)
    closers.append(lab.app.close)
    server.script(Answer(calls=[call("shell", command="env", unsandboxed=True)]), "Seen.")
    run = lab.send()
    [asked] = await until(lambda: lab.asked())
    lab.chat.answer(asked.id, Approval(True))
    await run
    assert b"PATH=" in server.requests[1].content
    assert B.encode() not in server.requests[1].content + stored(home)
