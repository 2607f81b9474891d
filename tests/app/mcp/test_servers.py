import asyncio
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.e2e.parts.processes import running, wait_for
from tests.fakes.mcp import FakeMcp, add_server, offered, use
from tests.fakes.wire import Answer, call
from tests.waiting import until
from tuppence.app.mcp import service as mcp
from tuppence.app.mcp.offers import McpOffers
from tuppence.core.actions import Mode
from tuppence.core.events import Outcome
from tuppence.core.messages import Notice, ToolStatus, UserMessage
from tuppence.core.requests import Approval
from tuppence.tools.mcp.recipe import Recipe
from tuppence.tools.mcp.remote import ServerState

TOKEN = "tok-0123456789abcdefghij"
RUN = [sys.executable, "-m", "tuppence", "run"]


async def news_of_servers(lab):
    notices = []
    await McpOffers(lab.app.mcp, lab.project).for_run(notices.append, is_only_chance=True)
    return [notice.text for notice in notices]


@pytest.fixture
def fake(tmp_path):
    return FakeMcp(tmp_path)


async def only_server(lab):
    [entry] = (await lab.app.mcp.listing(lab.project)).entries
    return entry.server


def notices(lab):
    return [notice.text for notice in lab.messages(Notice)]


async def test_tools_have_valid_names_in_order_and_calls_reach_the_right_one(lab, config, server, fake):
    add_server(config, command=fake.command("chatty"), disabled_tools=["flood"])
    result = await use(lab, server, "fake__odd_name", {"_words": "hi"})
    assert result.output == 'odd.name {"$words": "hi"}'
    names = offered(server.requests[0])
    assert names[:3] == ["fake__crash", "fake__environment", "fake__fail"]
    assert len(set(names)) == 10
    [twin] = [name for name in names if name.startswith("fake__odd_name_")]
    assert (await use(lab, server, twin)).output == "odd/name {}"
    assert "There is no tool" in (await use(lab, server, "fake__flood")).output
    assert len(fake.noted("pid")) == 1


async def test_calls_ask_even_in_auto_and_plan_mode_takes_only_those_that_read(lab, config, server, fake):
    add_server(config, command=fake.command())
    await use(lab, server, "fake__say", {"_words": "x" * 400 + "the end"})
    assert "the end" in lab.asked()[0].request.reason
    assert (await use(lab, server, "fake__say", mode=Mode.PLAN)).status is ToolStatus.REFUSED
    assert (await use(lab, server, "fake__look", mode=Mode.PLAN)).status is ToolStatus.DONE
    assert len(lab.asked()) == fake.noted("method").count("tools/call") == 2


async def test_errors_timeouts_and_floods_go_back_to_the_model_bounded(lab, config, server, fake):
    add_server(config, command=fake.command())
    flood = await use(lab, server, "fake__flood")
    assert len(flood.output.encode()) < 50_100
    assert flood.output.endswith("Ask for less.]")
    for name, words in (("fail", "no such row"), ("refuse", "not today"), ("hang", "within 0.5 seconds")):
        if name == "hang":
            config.write_text(config.read_text() + "timeout_seconds = 0.5\n")
        result = await use(lab, server, f"fake__{name}")
        assert result.status is ToolStatus.FAILED
        assert words in result.output
    assert len(fake.noted("pid")) == 1


async def test_stop_ends_a_call_and_tells_the_server(lab, config, server, fake):
    add_server(config, command=fake.command())
    server.script(Answer(calls=[call("fake__hang")]))
    run = lab.send()
    [asked] = await until(lambda: lab.asked())
    lab.chat.answer(asked.id, Approval(True))
    await until(lambda: "tools/call" in fake.noted("method"))
    lab.chat.stop()
    assert (await run).outcome is Outcome.STOPPED
    await until(lambda: "notifications/cancelled" in fake.noted("method"))
    assert (await use(lab, server, "fake__say")).status is ToolStatus.DONE


async def test_a_crashed_server_starts_again_on_its_next_use(lab, config, server, fake):
    add_server(config, command=fake.command())
    crash = await use(lab, server, "fake__crash")
    assert "out of cheese\nExit status 1" in crash.output
    assert (await only_server(lab)).state is ServerState.FAILED
    assert (await use(lab, server, "fake__say")).output == "say {}"
    assert len(fake.noted("pid")) == 2


async def test_a_slow_server_is_left_out_once_and_then_offered_from_memory(
    lab, config, server, fake, monkeypatch
):
    monkeypatch.setattr(mcp, "BRIEF_WAIT", 0.05)
    add_server(config, command=fake.command())
    fake.hold.touch()
    server.script("One", "Two", "Three", "Four")
    await lab.send()
    await lab.send()
    assert offered(server.requests[1]) == []
    assert notices(lab) == ["The MCP server “fake” is left out. It is still starting."]
    fake.hold.unlink()
    slow = await only_server(lab)
    await until(lambda: slow.state is ServerState.RUNNING)
    await lab.send()
    await lab.restart()
    assert not fake.alive()
    fake.hold.touch()
    await lab.send()
    fake.hold.unlink()
    assert offered(server.requests[3])
    assert server.requests[3].body["tools"] == server.requests[2].body["tools"]


async def test_servers_that_cannot_start_are_named_with_the_cause(lab, config, server, fake):
    add_server(config, "absent", command=["no-such-program"])
    add_server(config, "lost", command=fake.command(), secrets=["TOKEN"])
    add_server(config, "unset", command=fake.command("${NOT_SET}"))
    add_server(config, "worn", command=[sys.executable, "-c", "exit('too tired')"])
    add_server(config, "off", command=fake.command(), enabled=False)
    server.script("Hello")
    assert (await lab.send()).text == "Hello"
    for words, notice in zip(
        ("was not found", "not in the system keyring", "NOT_SET", "too tired"), notices(lab), strict=True
    ):
        assert words in notice
    assert not fake.noted("pid")


async def test_a_server_that_never_answers_is_given_up(lab, config, fake, monkeypatch):
    monkeypatch.setattr("tuppence.tools.mcp.connection.START_SECONDS", 0.3)
    add_server(config, command=fake.command())
    fake.hold.touch()
    [news] = await news_of_servers(lab)
    assert "did not answer within 0.3 seconds" in news
    assert not fake.alive()


async def test_a_changed_tool_list_holds_from_the_next_run(lab, config, server, fake):
    add_server(config, command=fake.command())
    await use(lab, server, "fake__grow")
    grower = await only_server(lab)
    await until(lambda: len(grower.tools) == 12)
    assert (await use(lab, server, "fake__grown")).status is ToolStatus.DONE


async def test_a_server_gets_its_own_secret_and_none_of_our_keys(lab, home, server, fake, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-ours-0123456789abcdefgh")
    await lab.app.mcp.save("fake", Recipe(tuple(fake.command()), env={"TOKEN": TOKEN, "STAGE": "production"}))
    seen = json.loads((await use(lab, server, "fake__environment")).output)
    assert (seen["TOKEN"], seen["STAGE"]) == ("[hidden key ...ghij]", "production")
    assert "OPENAI_API_KEY" not in seen
    await lab.restart()
    server.script("Seen")
    await lab.send(f"Is {TOKEN} right?")  # before the keyring has been read
    assert TOKEN not in lab.messages(UserMessage)[-1].content
    assert not any(TOKEN.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


async def test_a_locked_keyring_is_asked_once_and_holds_up_no_chat(lab, config, server, vault, fake):
    add_server(config, command=fake.command(), secrets=["TOKEN"])
    vault.error = RuntimeError()
    server.script("One", "Two")
    await lab.send()
    assert (await lab.send()).text == "Two"
    assert vault.reads == 1


async def test_the_users_server_runs_in_a_project_only_once_it_is_trusted(lab, config, server, fake):
    add_server(config, command=fake.command("", "."))
    seen = json.loads((await use(lab, server, "fake__environment")).output)
    assert seen["arguments"] == [str(lab.project)] != [seen["folder"]]
    lab.app.approvals.set_trust(lab.project, True)
    assert json.loads((await use(lab, server, "fake__environment")).output)["folder"] == str(lab.project)


@pytest.mark.parametrize("file", [".mcp.json", ".tuppence/config.toml"])
async def test_a_projects_server_waits_for_trust_and_gets_no_stored_secret(lab, server, fake, file):
    await lab.app.mcp.save("fake", Recipe(("no-such-program",), env={"TOKEN": TOKEN}))
    program, *arguments = command = fake.command()
    (lab.project / ".tuppence").mkdir()
    texts = {
        ".mcp.json": json.dumps({"mcpServers": {"fake": {"command": program, "args": arguments}}}),
        ".tuppence/config.toml": f'[mcp.fake]\r\ncommand = {json.dumps(command)}\r\nsecrets = ["TOKEN"]\r\n',
    }
    (lab.project / file).write_text(texts[file], "utf-8-sig")
    server.script("Hello")
    await lab.send()
    assert "until you trust it" in notices(lab)[-1]
    assert not fake.noted("pid")
    lab.app.approvals.set_trust(lab.project, True)
    assert "TOKEN" not in json.loads((await use(lab, server, "project-fake__environment")).output)
    lab.app.approvals.set_trust(lab.project, False)
    assert "There is no tool" in (await use(lab, server, "project-fake__say")).output
    await until(lambda: not fake.alive())


async def test_a_broken_entry_is_named_and_hides_no_other(lab):
    servers = {"old": {"type": "ws", "url": "http://127.0.0.1/sse"}, "empty": {}, "good": {"command": "x"}}
    (lab.project / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    listing = await lab.app.mcp.listing(lab.project)
    assert [entry.name for entry in listing.entries] == ["good"]
    assert [problem.split()[0] for problem in listing.problems] == ["“empty”", "“old”"]
    (lab.project / ".mcp.json").write_text("{oops")
    assert "not valid JSON" in (await lab.app.mcp.listing(lab.project)).problems[0]


async def test_headers_are_sent_and_a_refusal_is_explained_without_them(lab):
    seen = []

    class Refuser(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            seen.append((self.path, self.headers["authorization"], self.headers["SECRET_1"]))
            error = {"code": -32000, "message": f"bad {self.headers['authorization']}"}
            self.send_response(401)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": request["id"], "error": error}).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Refuser) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{http.server_port}/mcp?key=${{SECRET_1}}"
        await lab.app.mcp.save(
            "web", Recipe(url=url, headers={"Authorization": f"Bearer {TOKEN}", "SECRET_1": "k"})
        )
        [news] = await news_of_servers(lab)
        await asyncio.to_thread(http.shutdown)
    assert seen[0] == ("/mcp?key=k", f"Bearer {TOKEN}", None)
    assert "401 Unauthorized" in news
    assert TOKEN not in news


def test_a_run_without_servers_never_loads_the_package(config, project, server):
    server.script("Hello")
    command = [sys.executable, "-X", "importtime", *RUN[1:], "Go"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert done.stdout == "Hello\n"
    assert " mcp.client" not in done.stderr


def test_a_headless_run_waits_for_a_new_server_and_leaves_none_behind(config, project, server, fake):
    add_server(config, command=fake.command("chatty"))
    server.script(Answer(calls=[call("fake__say")]), "Hello")
    done = subprocess.run([*RUN, "Go"], cwd=project, capture_output=True, text=True)
    assert done.stdout == "Hello\n"
    assert "Traceback" not in done.stderr
    assert "fake__say" in offered(server.requests[0])
    assert "nobody can be asked" in server.requests[1].body["messages"][-1]["content"]
    assert not fake.alive()


def test_a_stubborn_server_ends_even_when_tuppence_is_killed(config, project, server, fake):
    add_server(config, command=fake.command("stubborn"))
    server.script(Answer("Never finished", hold_after=1))
    with running([*RUN, "Go"], cwd=project) as process:
        wait_for(lambda: server.requests, "the request")
        assert fake.alive()
        process.kill()
    wait_for(lambda: not fake.alive(), "the server to end")


async def test_a_server_of_the_newest_protocol_works(lab, config, server, fake):
    source = """
from mcp.server.mcpserver import MCPServer
server = MCPServer()
@server.tool()
def double(number: int) -> int:
    return 2 * number
server.run()
"""
    add_server(config, command=[sys.executable, "-c", source])
    assert (await use(lab, server, "fake__double", {"number": 21})).output == "42"
