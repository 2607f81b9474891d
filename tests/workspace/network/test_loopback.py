"""The loopback that a chat's commands share."""

import asyncio
import socket
import sys
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.waiting import until
from tests.workspace.conftest import PYTHON, works
from tuppence.workspace.shell.jobs import Shell

pytestmark = [
    pytest.mark.usefixtures("sandbox"),
    pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has a private loopback."),
]


async def serve(desk, address="127.0.0.1"):
    desk.add("page.txt", "served")
    await desk.run(f"{PYTHON} -m http.server 0 --bind {address} >/dev/null 2>&1 &")
    (port,) = await until(desk.shell.network.ports)
    return port


def read(port):
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/page.txt") as page:
        return page.read()


async def test_a_later_command_reaches_a_server_and_another_chat_does_not(desk, closers):
    port = await serve(desk)
    assert "served" in await works(desk, f"curl -sS localhost:{port}/page.txt")
    other = Shell(desk.project)
    closers.append(other.close)
    result = await other.run(
        f"curl -sS localhost:{port}", sandboxed=True, timeout=20, most_bytes=999, progress=lambda _: None
    )
    assert result.status == 7


@pytest.mark.parametrize("address", ["127.0.0.1", "0.0.0.0", "::1", "::"])
async def test_the_user_reaches_a_forwarded_port_until_the_chat_closes(desk, address):
    if ":" in address and (await desk.run("grep -q lo /proc/net/if_inet6")).failed:
        pytest.skip("This machine has no IPv6.")
    inside = await serve(desk, address)
    port = desk.shell.network.forward(inside, lambda: lambda: True)
    for _ in range(40 if address == "127.0.0.1" else 1):  # more than one batch of sockets
        assert await asyncio.to_thread(read, port) == b"served"
    await desk.shell.close()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))
