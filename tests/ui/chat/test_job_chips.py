"""A job's port opens in the user's browser."""

import asyncio
import socket
import sys
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
from PySide6.QtGui import QDesktopServices

from tests.fakes.wire import Answer, call
from tests.ui.chatting import idle, send
from tests.ui.looking import click, see, settled, shown
from tests.waiting import until
from tuppence.core.actions import Mode
from tuppence.core.events import ToolProgress
from tuppence.workspace.sandbox.choice import sandbox_problem

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or bool(sandbox_problem()), reason="Needs bubblewrap."
)

# It speaks first and keeps the connection open, as the server of a WebSocket may.
SERVER = """
import socket, sys
host, port = sys.argv[1], int(sys.argv[2])
server = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
while True:
    client = server.accept()[0]
    client.sendall(b"hello\\n")
    while data := client.recv(100):
        client.sendall(data.upper())
"""


@pytest.fixture
def browser(monkeypatch):
    urls = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: urls.append(url.toString()) or True)
    return urls


@pytest.fixture
def serve(open_window, config, server, project, port):
    async def serve(host="127.0.0.1", prompt="Go", **wishes):
        if ":" in host:
            try:
                socket.create_server((host, 0), family=socket.AF_INET6).close()
            except OSError:
                pytest.skip("There is no IPv6.")
        (project / "serve.py").write_text(SERVER)
        start = call("shell", command=f"python3 serve.py {host} {port}", background=True, **wishes)
        server.script(Answer(calls=[start]), "Done.")
        window = await open_window()
        window.bridge.current.chat.choose(mode=Mode.AUTO)
        send(window, prompt)
        if wishes:
            await click("Allow")
        await idle(window)
        return window

    return serve


async def talk_to(url):
    reader, writer = await asyncio.open_connection(urlsplit(url).hostname, urlsplit(url).port)
    assert await reader.readline() == b"hello\n"
    for word in (b"one\n", b"two\n"):
        writer.write(word)
        assert await reader.readline() == word.upper()
    writer.close()


def is_free(port, host="127.0.0.1"):
    with suppress(OSError), socket.create_server((host, port)):
        return True
    return False


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0", "::1"])
async def test_the_chip_opens_the_port_on_loopback_and_goes_with_the_job(serve, browser, port, host):
    await serve(host)
    chip = (await see(f" · localhost:{port}"))[0]
    assert is_free(port)
    await click(chip)
    assert await until(lambda: browser) == [f"http://127.0.0.1:{port}/"]
    await talk_to(browser[0])
    assert (is_free(port), is_free(port, "127.0.0.2")) == (False, True)
    await click("1 job")
    await click((await see("Stop job 1"))[0])
    await until(lambda: not shown("localhost:") and is_free(port))
    await until(lambda: not [it for it in asyncio.all_tasks() if "PortWatch" in repr(it)])


async def test_in_a_narrow_window_the_chip_leaves_room_for_the_title(serve, port):
    window = await serve(prompt="Serve the shop")
    await see(f" · localhost:{port}")
    window.resize(800, 600)
    await settled()
    assert window.chat_page.header.title.shown_text() == "Serve the shop"
    assert shown(f":{port}") == [f":{port}"]
    window.resize(1400, 600)
    await see(f" · localhost:{port}")


async def test_a_port_that_the_user_has_taken_opens_on_another(serve, browser, port):
    with socket.create_server(("127.0.0.1", port)):
        await serve()
        await click(f"localhost:{port}")
        await until(lambda: browser)
        assert urlsplit(browser[0]).port != port
        await talk_to(browser[0])


async def test_an_unsandboxed_job_shows_only_its_own_port(serve, browser, port):
    window = await serve(unsandboxed=True)
    await click(f"localhost:{port}")
    await talk_to((await until(lambda: browser))[0])
    assert [*window.bridge.current.chat.shell.jobs[0].ports] == [port]


async def test_polling_a_job_does_not_pause_the_run_and_undo_covers_it(open_window, config, server, project):
    start = call(
        "shell", command="echo up; until [ -e go ]; do sleep 0.02; done; echo new > a.txt", background=True
    )
    polls = [Answer(calls=[call("job", id=1, action="output")]) for _ in range(7)]
    ending = [call("job", id=1, action="wait")]
    server.script(Answer(calls=[start]), *polls, Answer(calls=ending), "All done.")
    before = (project / "a.txt").read_text()
    window = await open_window()
    window.pane.choose("Changes")
    window.bridge.current.chat.choose(mode=Mode.AUTO)
    # Only a wait shows live output.
    window.bridge.current.chat.listeners.listen(
        lambda it: isinstance(it, ToolProgress) and (project / "go").touch()
    )
    send(window, "Go")
    await see("All done.")
    await idle(window)
    assert (project / "a.txt").read_text() == "new\n"
    await click("Undo…")
    await see("Undo will change")
    await click("Undo")
    await until(lambda: (project / "a.txt").read_text() == before)
