"""The card that asks about hosts, and what follows from its answers."""

import asyncio
import json
import sys

import pytest

from tests.cli.running import tuppence
from tests.fakes.wire import Answer, call
from tests.ui.chatting import idle
from tests.ui.looking import click, see
from tests.waiting import until
from tuppence.workspace.sandbox.choice import sandbox_problem

pytestmark = pytest.mark.skipif(
    bool(sandbox_problem()) or sys.platform != "linux", reason="It needs bubblewrap."
)


async def test_hosts_are_answered_together_and_can_be_revoked(start, project):
    (project / "yarn.lock").write_text('resolved "https://a.test/x"\nresolved "https://b.test/x"')
    window = await start("touch made", hosts=["a.test"])
    await see("b.test · named in yarn.lock")
    await click("b.test")
    await click("Always everywhere")
    await idle(window)
    assert (project / "made").exists()
    approvals = window.app.approvals
    elsewhere = approvals.of_chat("other", project / "x")
    assert {it.subject for it in elsewhere.given()} & {"a.test", "b.test"} == {"a.test"}
    window.open_settings(tab="Permissions")
    await see("Allow commands to reach a.test: always, in every project")
    await click("Revoke commands to reach a.test")
    assert "a.test" not in {it.subject for it in elsewhere.given()}


async def test_a_refusal_is_named_in_the_row(start):
    await start("curl -fsS https://a.test")
    await see("Let a command reach a.test?")
    await click("Refuse")
    await see("refused a.test")


async def test_a_command_that_can_read_a_new_secret_file_asks_again(start):
    await start("head -c 30 /dev/urandom | base64 >a.key; curl -fsS https://a.test")
    await see("Let a command reach a.test?")
    await click("Allow once")
    await see("Let a command that can read a.key use the network?")
    await click("Refuse")
    await see("offline after a.key")


async def test_a_job_can_ask_after_its_run_has_ended(start, project):
    window = await start("until [ -e go ]; do sleep .02; done; curl -s a.test >said", background=True)
    await see("Done.")
    await idle(window)
    opened, marks = window.bridge.current, []
    window.bridge.chat_changed.connect(lambda it: marks.append(it.is_waiting))
    (project / "go").touch()
    await click("Refuse")
    await until(lambda: not opened.chat.shell.jobs)
    assert "may not reach a.test" in (project / "said").read_text()
    assert (True in marks, marks[-1]) == (True, False)


async def test_a_copy_of_a_new_secret_file_is_still_masked_in_a_later_launch(config, server, project):
    copying = call("shell", command="echo pear-$((6 * 7))-cider >a.key; cp a.key a.txt")
    server.script(Answer(calls=[copying]), "Done.", Answer(calls=[call("read", path="a.txt")]), "Done.")
    first = await asyncio.to_thread(tuppence, project, "run", "--mode", "auto", "--json", "Go")
    chat = json.loads(first.stdout.splitlines()[-1])["chat"]
    await asyncio.to_thread(tuppence, project, "run", "--chat", chat, "Read it")
    assert b"[hidden secret" in server.requests[-1].content
    assert b"pear-42-cider" not in server.requests[-1].content


@pytest.mark.parametrize("is_allowed", [True, False])
async def test_a_script_allows_a_host_by_an_option(config, server, project, is_allowed):
    port = server.url.rpartition(":")[2]
    server.script(Answer(calls=[call("shell", command="touch made", hosts=[f"localhost:{port}"])]), "Done.")
    options = ["--allow-host", f"127.0.0.1:{port}"] * is_allowed
    await asyncio.to_thread(tuppence, project, "run", "--mode", "auto", *options, "Go")
    assert (project / "made").exists() == is_allowed
    assert (f"--allow-host localhost:{port}".encode() in server.requests[-1].content) != is_allowed
