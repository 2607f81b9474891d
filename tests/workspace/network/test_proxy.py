"""Real clients in the sandbox, against servers of the test's own."""

import asyncio
import base64
import socket
import socketserver
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.fakes.tls import secure_server
from tests.waiting import until
from tests.workspace.conftest import PYTHON, works
from tuppence.core.errors import ToolError
from tuppence.core.requests import HostChoice, HostReply
from tuppence.workspace.network import chat_network, gate, proxy, relay
from tuppence.workspace.network.namespace import Namespace
from tuppence.workspace.permissions.rulebook import SandboxPolicy
from tuppence.workspace.permissions.rules import Rules
from tuppence.workspace.processes.processes import Launch
from tuppence.workspace.processes.scratch import Scratch
from tuppence.workspace.sandbox import seatbelt
from tuppence.workspace.sandbox.view import View
from tuppence.workspace.shell import running
from tuppence.workspace.web.request import is_private

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has a private loopback.")
REFUSE = HostReply(HostChoice.REFUSE)
both_ways = pytest.mark.parametrize("curl", ["curl -fsS", "curl -fsS --proxytunnel"])


@both_ways
async def test_parallel_connections_share_a_card_whose_answer_lasts_for_the_run(desk, user, site, curl):
    assert (await works(desk, f"for i in 1 2 3 4; do {curl} {site.url}/a & done; wait")).count("apples") == 4
    await works(desk, f"{curl} {site.url}/a")
    assert user.cards() == [[site.host]]
    user.new_run()
    user.reply = HostReply(HostChoice.PROJECT)
    await works(desk, f"{curl} {site.url}/a")
    user.new_run()
    await works(desk, f"{curl} {site.url}/a")
    assert len(user.asked) == 2


@pytest.mark.parametrize("options", ["", "-d pears -H 'Expect: 100-continue'"])
async def test_a_plain_answer_tells_the_client_not_to_use_its_connection_again(desk, user, site, options):
    text = await works(desk, f"curl -fsSi {options} {site.url}/a")
    interim, _, final = text.partition("HTTP/1.1 200 OK")
    assert ("100 Continue" in interim, "Connection" in interim) == (bool(options), False)
    assert "Connection: close" in final
    assert ("pears" if options else "apples") in final


@both_ways
async def test_a_refusal_is_reported_by_name_and_nothing_is_looked_up(desk, user, site, curl):
    user.reply = REFUSE
    result = await desk.run(f"({curl} {site.url}/a; {curl} {site.url}/a) >/dev/null 2>&1; true")
    assert result.text.count(f"The user refused {site.host}.") == 1
    assert f"refused {site.host}" in result.summary
    assert (len(user.asked), site.looked_up, site.seen) == (1, [], [])


@pytest.mark.parametrize(
    ("rules", "allowed", "said"),
    [
        ({}, (), "--allow-host index.test:"),
        ({}, ("INDEX.test",), "apples"),
        ({}, ("index.test:1",), "--allow-host"),
        ({"network": {"*.test": "allow"}}, (), "apples"),
        ({"network": {"*.test": "deny"}}, ("index.test",), "The rule network “*.test”: deny"),
        ("allow", (), "--allow-host"),
        (Rules.parse({"network": "allow"}).only_tightening(), (), "--allow-host"),
    ],
)
async def test_rules_and_options_decide_where_nobody_can_be_asked(desk, user, site, rules, allowed, said):
    user.new_run(rules, allowed=allowed, is_present=False)
    result = await desk.run(f"curl -fsS {site.url}/a")
    assert said in result.text
    assert bool(site.seen) == (said == "apples")


async def test_a_name_that_leads_to_a_private_address_asks_again(desk, user, site, monkeypatch):
    monkeypatch.setattr(proxy, "is_private", is_private)
    await works(desk, f"curl -fsS {site.url}/a")
    assert [it.hosts[0].leads_to for it in user.asked] == ["", "127.0.0.1"]
    assert site.looked_up == ["index.test"]
    user.new_run({"network": "allow"}, is_present=False)
    assert "leads to the private address 127.0.0.1" in (await desk.run(f"curl -fsS {site.url}/a")).text


async def test_the_timeout_stands_still_while_the_card_is_open(desk, user, site, monkeypatch):
    clock = SimpleNamespace(now=0.0)
    for module in (gate, running):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    user.reply = None
    command = asyncio.ensure_future(
        works(desk, f"curl -fsS {site.url}/a & until [ -e go ]; do sleep .01; done; echo on; wait")
    )
    (asked,) = await until(lambda: user.requests.open)
    clock.now += 1000
    desk.add("go")
    await until(lambda: desk.live)
    user.requests.answer(asked.id, HostReply(HostChoice.ONCE))
    assert "apples" in await command


async def test_a_host_that_is_allowed_too_late_is_not_called_unreachable(desk, user, site, monkeypatch):
    served, serve = [], proxy.HttpProxy.serve

    def serve_and_tell(self, *arguments):
        try:
            serve(self, *arguments)
        finally:
            served.append(self.gate)

    monkeypatch.setattr(proxy.HttpProxy, "serve", serve_and_tell)
    user.reply = None
    command = asyncio.ensure_future(desk.run(f"curl -fsS -m 0.5 {site.url}/a"))
    await until(lambda: user.requests.open and not desk.shell._running)
    user.requests.answer(user.requests.open[0].id, HostReply(HostChoice.ONCE))
    await command
    await until(lambda: served)
    assert [row for _, row in served[0].record] == [""]


async def test_the_card_outlasts_a_client_that_gives_up_and_goes_with_stop(desk, user, site):
    user.reply = None
    gives_up = f"curl -fsS -m 0.5 {site.url}/a"
    command = asyncio.ensure_future(desk.run(gives_up))
    await until(lambda: user.requests.open and not desk.shell._running)
    user.requests.answer(user.requests.open[0].id, HostReply(HostChoice.ONCE))
    assert "now allowed. Run it again." in (await command).text
    user.new_run()
    command = asyncio.ensure_future(desk.run(gives_up))
    await until(lambda: user.requests.open)
    command.cancel()
    await until(lambda: command.done() and not user.requests.open)


@pytest.mark.parametrize("is_shared", [True, False])
async def test_a_port_of_the_users_machine_works_for_any_client_once_allowed(
    desk, user, site, database, monkeypatch, is_shared
):
    if not is_shared:
        monkeypatch.setattr(Namespace, "shared", lambda: None)
    client = f"head -1 </dev/tcp/127.0.0.1/{database.port}; true"
    assert "Connection refused" in (await desk.run(client)).text
    assert "ready" in await works(desk, client, hosts=[f"127.0.0.1:{database.port}"])
    assert "ready" in await works(desk, client)
    assert user.cards() == [[f"localhost:{database.port}"]]
    assert desk.shell.network.ports() == {}
    assert "apples" in await works(desk, f"cat; curl -fsS {site.url}/a")
    user.new_run()
    assert "Connection refused" in (await desk.run(client)).text


async def test_a_command_does_not_run_if_its_hosts_are_refused_or_misspelt(desk, user):
    user.reply = REFUSE
    with pytest.raises(ToolError, match=r"refused a\.test"):
        await desk.run("touch made", hosts=["https://A.test./x"])
    for wrong in ("localhost", "a b", "a.test:99999", "*"):
        with pytest.raises(ToolError, match="Write each of hosts"):
            await desk.run("touch made", hosts=[wrong])
    assert not (desk.project / "made").exists()


async def test_a_read_only_command_has_no_proxy(desk, user):
    user.new_run({"network": "allow"})
    for changes_nothing in (True, False):
        result = await desk.shell.run(
            "echo $http_proxy",
            sandboxed=True,
            timeout=20,
            most_bytes=999,
            progress=lambda _: None,
            policy=SandboxPolicy(changes_nothing=changes_nothing),
            gate=gate.HostGate(desk.permissions, desk.context.answers, None, ""),
        )
        assert ("127.0.0.1" in result.text) != changes_nothing


async def test_a_body_is_passed_on_and_a_bad_request_is_answered(desk, user, site):
    desk.add("body", "x" * 300_000)
    assert "300000" in await works(desk, f"curl -fsS --data-binary @body {site.url}/echo | wc -c")
    assert "431" in (await desk.run(f'curl -fsS -H "a: $(head -c 100000 body)" {site.url}/a')).text
    assert "400" in (await desk.run("curl -fsS $http_proxy/a")).text


async def test_a_host_that_is_down_is_reported_as_such(desk, user, site):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        result = await desk.run(f"curl -fsS http://index.test:{silent.getsockname()[1]}")
    assert "is allowed, but could not be reached: Connection refused" in result.text


@both_ways
async def test_it_goes_on_through_the_users_proxy_whose_password_stays_outside(
    desk, user, site, serve, monkeypatch, curl
):
    class Onward(socketserver.StreamRequestHandler):
        def handle(self):
            head = b"".join(iter(self.rfile.readline, b"\r\n"))
            self.server.seen.append(head)
            with socket.create_connection(("127.0.0.1", site.port)) as origin:
                if head.startswith(b"CONNECT"):
                    self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                else:
                    origin.sendall(head.replace(site.url.encode(), b"") + b"\r\n")
                relay.join(self.connection, origin, lambda: True)

    onward = serve(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Onward))
    for name in ("http_proxy", "HTTPS_PROXY"):
        monkeypatch.setenv(name, f"http://ada:hush%40hush@127.0.0.1:{onward.port}")
    text = await works(desk, f"{curl} {site.url}/a; env | grep -c hush; true")
    assert text.startswith("apples0\n")
    assert base64.b64encode(b"ada:hush@hush") in onward.seen[0]
    assert site.looked_up == []
    monkeypatch.setenv("NO_PROXY", "example.test, .test")
    await works(desk, f"{curl} {site.url}/a")
    assert (len(onward.seen), site.looked_up) == (1, ["index.test"])


async def test_it_goes_on_through_a_socks_proxy(desk, user, site, serve, monkeypatch):
    class Socks(socketserver.StreamRequestHandler):
        def handle(self):
            for size, reply in ((3, b"\5\2"), (10, b"\1\0"), (17, b"\5\0\0\1" + bytes(6))):
                self.server.seen.append(self.rfile.read(size))
                self.wfile.write(reply)
            with socket.create_connection(("127.0.0.1", site.port)) as origin:
                relay.join(self.connection, origin, lambda: True)

    onward = serve(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks))
    monkeypatch.setenv("ALL_PROXY", f"socks5://ada:hush@127.0.0.1:{onward.port}")
    assert "apples" in await works(desk, f"curl -fsS {site.url}/a")
    assert onward.seen[1:] == [b"\1\3ada\4hush", b"\5\1\0\3\nindex.test" + site.port.to_bytes(2)]


async def test_tls_is_the_clients_own_with_the_users_certificates(desk, user, serve, monkeypatch):
    server, certificate = secure_server(desk.home)
    serve(server)
    curl = f"curl -sS -m 10 --noproxy '' {server.url}/v1/models"
    assert "certificate" in (await desk.run(curl)).text
    monkeypatch.setenv("CURL_CA_BUNDLE", str(certificate))
    assert "(60)" not in (await desk.run(curl)).text
    assert len(server.lookups) == 1


async def test_the_macos_profile_opens_only_the_proxy_and_allowed_ports(desk, user, monkeypatch):
    monkeypatch.setattr(chat_network, "HAS_NAMESPACES", False)
    user.new_run({"network": {"127.0.0.1:5432": "allow", "localhost:6379": "deny"}})
    asker = gate.HostGate(desk.permissions, desk.context.answers, None, "")
    view, scratch = View(), Scratch()
    with ExitStack() as ending:
        ending.callback(scratch.remove)
        launch, _ = chat_network.ChatNetwork().connect(
            Launch([PYTHON], desk.project, {}), view, asker, {}, ending
        )
        profile = seatbelt.wrap("sandbox-exec", launch, view, scratch).arguments[2]
    port = launch.environment["HTTPS_PROXY"].rpartition(":")[2]
    assert [it for it in profile.splitlines() if "localhost" in it] == [
        f'(allow network-outbound (remote ip "localhost:{it}"))' for it in (port, 5432)
    ]


async def test_the_users_proxy_may_speak_tls(desk, user, site, serve, monkeypatch):
    onward, certificate = secure_server(desk.home)
    monkeypatch.setenv("http_proxy", serve(onward).url)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    await works(desk, f"curl -sS -m 10 {site.url}/v1/models")
    assert (len(onward.lookups), site.looked_up) == (1, [])


async def test_a_host_that_is_refused_to_a_job_is_named_once_with_its_output(desk, user, site):
    user.reply = REFUSE
    await desk.run(f"until test -e go; do sleep 0.01; done; curl -s {site.url}/a >/dev/null", background=True)
    desk.add("go")
    for action, times in (("wait", 1), ("output", 0)):
        result = await (await desk.prepare("job", id=1, action=action)).run(len)
        assert result.text.count(f"The user refused {site.host}.") == times
