import asyncio
import json
import subprocess
import sys

import pytest

from tests.fakes.mcp import add_server, offered, use
from tests.fakes.web_mcp import browse, web_mcp
from tests.waiting import PATIENCE, until
from tuppence.app.application import Application
from tuppence.app.mcp import sign_ins
from tuppence.core.errors import Remedy, TuppenceError
from tuppence.core.messages import Notice, ToolStatus
from tuppence.core.secrets import Masker
from tuppence.tools.mcp.recipe import Recipe
from tuppence.tools.mcp.remote import RemoteCall, ServerState


@pytest.fixture
def web(request, config):
    with web_mcp(is_sse=getattr(request, "param", False), needs_sign_in=True) as web:
        add_server(config, "web", url=web.url)
        yield web


async def entry_of(app, project, name="web"):
    entry = next(it for it in (await app.mcp.listing(project)).entries if it.name == name)
    entry.server.start()
    await entry.server.wait(PATIENCE)
    return entry


async def signed_in(lab):
    entry = await entry_of(lab.app, lab.project)
    assert entry.server.state is ServerState.NEEDS_SIGN_IN, entry.server.cause
    await lab.app.mcp.sign_in(entry, browse)
    await entry.server.wait(PATIENCE)
    assert entry.server.state is ServerState.RUNNING, entry.server.cause
    return entry


@pytest.mark.parametrize("web", [False, True], indirect=True, ids=["streamable", "sse"])
async def test_a_sign_in_is_used_refreshed_masked_and_asked_for_again_once_expired(lab, web, server, home):
    entry = await signed_in(lab)
    first = await use(lab, server, "web__whoami")
    web.accounts.access.clear()
    second = await use(lab, server, "web__whoami")
    assert web.accounts.refreshes == 1
    for result in (first, second):
        assert result.status is ToolStatus.DONE
        assert result.output.startswith("you sent ")
        assert "nothing" not in result.output
    stored = b"".join(it.read_bytes() for it in home.rglob("*") if it.is_file())
    for token in web.accounts.issued:
        assert token.encode() not in stored
        assert token not in json.dumps([it.body for it in server.requests])
        assert token not in lab.app.masking.clean(f"a command printed {token}")

    await web.accounts.revoke_token(None)
    result = await use(lab, server, "web__whoami")
    assert "Your sign-in has expired" in result.output
    assert lab.messages(Notice)[-1].remedies == (Remedy.SIGN_IN_TO_THE_SERVER,)
    assert [it["role"] for it in server.requests[-1].body["messages"][-2:]] == ["assistant", "tool"]
    assert entry.server.state is ServerState.NEEDS_SIGN_IN
    await signed_in(lab)
    assert (await use(lab, server, "web__whoami")).status is ToolStatus.DONE


async def test_a_run_only_offers_the_sign_in_and_leaves_the_keyring_alone(lab, web, server, vault):
    server.script("Hello")
    await lab.send()
    [notice] = lab.messages(Notice)
    assert "asks you to sign in" in notice.text
    assert notice.remedies == (Remedy.SIGN_IN_TO_THE_SERVER,)
    assert {path for _, path, _ in web.requests} == {"/mcp"}
    assert not vault.entries


def test_the_command_line_says_what_to_do_and_begins_no_sign_in(web, project, server):
    server.script("Hello")
    done = subprocess.run(
        [sys.executable, "-m", "tuppence", "run", "Go"], cwd=project, capture_output=True, text=True
    )
    assert done.stdout == "Hello\n"
    assert "Sign in from Tuppence's window, in Settings › MCP servers" in done.stderr
    assert {path for _, path, _ in web.requests} == {"/mcp"}


async def test_signing_out_revokes_and_deletes_the_tokens_and_forgets_the_tools(lab, web, server, home):
    entry = await signed_in(lab)
    assert await lab.app.mcp.sign_out(entry)
    assert not web.accounts.access
    assert not list(home.rglob("oauth.sqlite3"))
    server.script("Hello")
    await lab.send()
    assert offered(server.requests[0]) == []
    assert "asks you to sign in" in lab.messages(Notice)[-1].text


@pytest.mark.parametrize("moves", [False, True], ids=["signing out", "a new address"])
async def test_no_connection_outlives_its_tokens_and_stores_them_again(lab, web, monkeypatch, moves):
    entry, delete, had_ended = await signed_in(lab), sign_ins._delete, []
    connection = entry.server._connection
    monkeypatch.setattr(
        sign_ins, "_delete", lambda it: (had_ended.append(connection.ended.done()), delete(it))
    )
    await (lab.app.mcp.save("web", Recipe(url=f"{web.url}/moved")) if moves else lab.app.mcp.sign_out(entry))
    assert had_ended == [True]


async def test_two_programs_share_a_sign_in_and_refresh_it_once(lab, web):
    mine, other = await signed_in(lab), Application()
    try:
        theirs = await entry_of(other, lab.project)
        web.accounts.access.clear()
        call = RemoteCall("whoami", {}, 30, 1000, Masker())
        asks = (
            it.server.ask(lambda connection: connection.call(call, print), 30) for it in (mine, theirs) * 2
        )
        for output in await asyncio.gather(*asks):
            assert not output.failed
            assert web.accounts.issued[-2] not in output.text
        assert web.accounts.refreshes == 1
    finally:
        await other.close()


async def test_no_token_goes_to_a_projects_namesake_or_to_a_new_address(lab, web, config, home):
    await signed_in(lab)
    (lab.project / ".mcp.json").write_text(json.dumps({"mcpServers": {"web": {"url": web.url}}}))
    lab.app.approvals.set_trust(lab.project, True)
    assert (await entry_of(lab.app, lab.project, "project-web")).server.needs_sign_in
    before = config.read_text()
    config.write_text(before[: before.index("[mcp.web]")])
    assert (await entry_of(lab.app, lab.project)).server.needs_sign_in
    config.write_text(before)
    assert (await entry_of(lab.app, lab.project)).server.state is ServerState.RUNNING
    with web_mcp(needs_sign_in=True) as elsewhere:
        await lab.app.mcp.save("web", Recipe(url=elsewhere.url))
        assert (await entry_of(lab.app, lab.project)).server.needs_sign_in
        assert not any(header for _, _, header in elsewhere.requests)
    assert not list(home.rglob("oauth.sqlite3"))


async def test_a_token_stays_with_the_address_that_a_variable_gave(lab, web, config, monkeypatch):
    config.write_text(config.read_text().replace(web.url, "${WEB}"))
    monkeypatch.setenv("WEB", web.url)
    entry = await signed_in(lab)
    with web_mcp(needs_sign_in=True) as elsewhere:
        monkeypatch.setenv("WEB", elsewhere.url)
        monkeypatch.setattr("tuppence.workspace.processes.environment.child_environment", lambda _: {})
        lab.app.mcp.restart(entry)
        await until(lambda: entry.server.needs_sign_in)
        assert elsewhere.requests
        assert not any(header for _, _, header in elsewhere.requests)


async def test_a_declined_or_abandoned_sign_in_says_so_and_keeps_nothing(lab, web, monkeypatch):
    entry = await entry_of(lab.app, lab.project)
    web.accounts.declines = True
    with pytest.raises(TuppenceError, match="declined"):
        await lab.app.mcp.sign_in(entry, browse)
    monkeypatch.setattr("tuppence.tools.mcp.oauth.BROWSER_SECONDS", 0.1)
    opened = []
    with pytest.raises(TuppenceError, match="Timed out"):
        await lab.app.mcp.sign_in(entry, opened.append)
    assert opened[0].startswith("http://127.0.0.1:")
    assert not lab.app.mcp.is_signed_in(entry)
