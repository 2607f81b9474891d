"""What a command can send once a secret file has arrived in its sight."""

import asyncio
import socket
import socketserver
import sys

import pytest

from tests.waiting import until
from tests.workspace.conftest import PYTHON, works
from tuppence.core.requests import HostChoice, HostReply

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has a sentry.")

MAKE_KEY = "head -c 30 /dev/urandom | base64 >a.key"
WAIT = "until test -e go; do sleep 0.01; done"


@pytest.fixture(autouse=True)
def slow_sentry(monkeypatch):
    """Its thread never reacts, so only the looks at the exits are left."""
    monkeypatch.setattr("tuppence.workspace.shell.sentry.Sentry._run", lambda _: None)


@pytest.fixture
def sink(serve):
    class Keeping(socketserver.StreamRequestHandler):
        def handle(self):
            self.server.seen.extend(self.rfile)
            self.server.seen.append("closed")

    return serve(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Keeping))


def save_secret(desk):
    desk.add(".env", "TOKEN='sloe value'\n")
    desk.add("go")


@pytest.mark.parametrize("way", ["port", "tunnel", "request"])
async def test_a_job_sends_nothing_more_on_an_open_connection(desk, user, sink, way):
    user.new_run(allowed=[place := f"localhost:{sink.port}"])
    head = {
        "port": "",
        "tunnel": f"CONNECT {place} HTTP/1.1\\r\\nHost: a\\r\\n\\r\\n",
        "request": f"POST http://{place}/ HTTP/1.1\\r\\nHost: a\\r\\nContent-Length: 99\\r\\n\\r\\n",
    }[way]
    port = "${http_proxy##*:}" if head else sink.port
    sending = f"printf '{head}'; echo hello; {WAIT}; cat .env; sleep 60"
    await desk.run(f"({sending}) >/dev/tcp/127.0.0.1/{port}", background=True)
    await until(lambda: b"hello\n" in sink.seen)
    save_secret(desk)
    await until(lambda: "closed" in sink.seen and not desk.shell.jobs)
    assert sink.seen[-2:] == [b"hello\n", "closed"]


async def test_nor_is_a_name_looked_up_for_it(desk, user, site):
    user.new_run(allowed=[site.host])
    await desk.run(f"{WAIT}; curl -s {site.url}/a; sleep 60", background=True)
    save_secret(desk)
    await until(lambda: not desk.shell.jobs)
    assert (site.looked_up, site.seen) == ([], [])


async def test_nor_does_the_browser_get_the_file_from_its_server(desk, user):
    await desk.run(f"{PYTHON} -m http.server 0 -b 127.0.0.1 &>/dev/null", background=True)
    job = desk.shell.jobs[0]
    await until(lambda: job.ports)
    port = int((await desk.shell.address(job, min(job.ports))).strip("/").rpartition(":")[2])

    def fetch(name):
        with socket.create_connection(("127.0.0.1", port)) as browser, browser.makefile("rb") as answer:
            browser.sendall(b"GET /%s HTTP/1.0\r\n\r\n" % name)
            return answer.read()

    assert b"200 OK" in await asyncio.to_thread(fetch, b"")
    save_secret(desk)
    assert await asyncio.to_thread(fetch, b".env") == b""


@pytest.mark.parametrize("choice", [HostChoice.ONCE, HostChoice.REFUSE])
async def test_a_command_that_may_have_made_the_file_asks_once_more(desk, user, site, choice):
    user.new_run(allowed=[site.host])
    user.reply = HostReply(choice)
    fetch = f"curl -fs {site.url}/a"
    text = await works(desk, f"{fetch}; {MAKE_KEY}; {fetch}; {fetch}; true")
    assert [it.secret_files for it in user.asked] == [("a.key",)]
    assert text.count("apples") == len(site.seen) == (3 if choice is HostChoice.ONCE else 1)


async def test_with_nobody_to_ask_the_rest_works_as_a_new_command(desk, user, site):
    user.new_run(allowed=[site.host], is_present=False)
    text = await works(desk, f"{MAKE_KEY}; curl -fs {site.url}/a; true")
    assert "new secret file a.key. Run the rest as a new command" in text
    assert not site.seen
    assert "apples" in await works(desk, f"echo KEY=made-up-1234 >.env; curl -fs {site.url}/a")


async def test_nor_can_it_borrow_the_proxy_of_a_job_that_began_later(desk, user, site):
    user.new_run(allowed=[site.host], is_present=False)
    borrowing = f"{MAKE_KEY}; touch made; {WAIT}; curl -fs -x $(cat proxy) {site.url}/a; true"
    command = asyncio.create_task(works(desk, borrowing))
    await until((desk.shell.folder / "made").exists)
    await desk.run("echo $http_proxy >proxy; touch go; sleep 60", background=True)
    assert "new secret file a.key" in await command
    assert not site.seen
