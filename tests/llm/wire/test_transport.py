"""The direct transport, against servers that send exact bytes."""

import asyncio
import random
import re
import select
import socket
import ssl
from contextlib import aclosing, asynccontextmanager, suppress

import httpx
import pytest

from tests.fakes.tls import secure_server
from tests.waiting import until
from tuppence.llm.wire import transport
from tuppence.llm.wire.transport import DirectTransport

OK = b"HTTP/1.1 200 OK\r\n"
PLAIN = OK + b"Content-Length: 5\r\n\r\nhello"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"


@asynccontextmanager
async def serving(respond):
    """A client, and the server's end of each connection. `respond` follows each request's headers."""
    writers, tasks = [], []

    async def serve(reader, writer):
        writers.append(writer)
        tasks.append(asyncio.current_task())
        with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            while True:
                await respond(await reader.readuntil(b"\r\n\r\n"), reader, writer)
        writer.transport.abort()

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    async with httpx.AsyncClient(transport=DirectTransport(), base_url=url) as client:
        yield client, writers
    server.close()
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks)


def sending(data, closes=False, slices=None):
    async def respond(head, reader, writer):
        rest = data
        while rest:
            size = slices.randint(1, 9) if slices else len(rest)
            writer.write(rest[:size])
            rest = rest[size:]
            await asyncio.sleep(0)
        if closes:
            writer.close()

    return respond


@pytest.mark.parametrize(
    ("data", "connections"),
    [
        (PLAIN, 1),
        (CHUNKED + b"2\r\nhe\r\n3;x=y\r\nllo\r\n0\r\nTrailer: 1\r\n\r\n", 1),
        (CHUNKED + b"5  \r\nhello\r\n0\r\n\r\n", 1),
        (OK + b"Content-Length: 99\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nhello\r\n0\r\n\r\n", 1),
        (b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: x\r\n\r\n" + PLAIN, 1),
        (b"HTTP/1.1 200\nContent-Length: 5\n\nhello", 1),
        (OK + b"Folded: a\r\n b\r\nContent-Length: 5\r\n\r\nhello", 1),
        (OK + b"Connection: close\r\nContent-Length: 5\r\n\r\nhello", 2),
        (b"HTTP/1.0 200 OK\r\n\r\nhello", 2),
    ],
)
async def test_every_form_of_response_is_read_wherever_it_is_sliced(data, connections):
    for slices in (None, random.Random(1)):
        async with serving(sending(data, b"1.0" in data, slices)) as (client, writers):
            for _ in range(2):
                response = await client.get("/")
                assert (response.status_code, response.text) == (200, "hello")
                assert {"link", "trailer"}.isdisjoint(response.headers)
            assert len(writers) == connections


@pytest.mark.parametrize(
    "data",
    [b"", OK, PLAIN[:-1], CHUNKED + b"5\r\nhello\r\n", CHUNKED + b"zz\r\n", b"SSH-2.0-OpenSSH\r\n"],
)
async def test_a_cut_or_malformed_response_is_an_error(data):
    async with serving(sending(data, closes=True)) as (client, _):
        with pytest.raises(httpx.RemoteProtocolError):
            await client.get("/")


@pytest.mark.parametrize("start", [OK, CHUNKED + b"0\r\n"])
async def test_headers_without_end_are_refused(start):
    async with serving(sending(start + b"Long: " + b"x" * 2**21)) as (client, _):
        with pytest.raises(httpx.RemoteProtocolError, match="do not end"):
            await client.get("/")


async def test_what_follows_a_response_is_never_taken_for_the_next():
    async with serving(sending(PLAIN + PLAIN.replace(b"hello", b"wrong"))) as (client, writers):
        assert [(await client.get("/")).text for _ in range(2)] == ["hello", "hello"]
        assert len(writers) == 2


async def test_a_closed_or_old_connection_is_replaced(monkeypatch):
    async with serving(sending(PLAIN)) as (client, writers):
        await client.get("/")
        [connection] = client._transport._idle
        writers[0].close()
        await until(lambda: not connection.is_reusable)
        monkeypatch.setattr(transport, "IDLE_SECONDS", -1)
        assert [(await client.get("/")).text for _ in range(2)] == ["hello", "hello"]
        assert len(writers) == 3


async def test_a_connection_is_replaced_even_if_the_loop_has_not_yet_seen_it_close():
    async with serving(sending(PLAIN)) as (client, writers):
        await client.get("/")
        [connection] = client._transport._idle
        writers[0].get_extra_info("socket").shutdown(socket.SHUT_RDWR)
        select.select([connection._socket.get_extra_info("socket")], [], [])
        assert (await client.get("/")).text == "hello"


async def test_a_secure_server_may_hang_up_while_it_is_held_back(tmp_path, monkeypatch):
    server, certificate = secure_server(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setattr("tuppence.llm.wire.connection._MOST_UNREAD_BYTES", 0)
    faults = []
    asyncio.get_running_loop().set_exception_handler(lambda _, fault: faults.append(fault))

    def begin():
        peer, _ = server.socket.accept()
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        peer.recv(4096)
        peer.sendall(OK + b"\r\nhel")
        return peer

    async with httpx.AsyncClient(transport=DirectTransport()) as client:
        asking = client.send(client.build_request("GET", server.url), stream=True)
        peer, response = await asyncio.gather(asyncio.to_thread(begin), asking)
        with peer, suppress(ssl.SSLWantReadError):
            peer.sendall(b"lo")
            peer.setblocking(False)
            peer.unwrap()
        for _ in range(10):  # enough turns to see the end
            await asyncio.sleep(0.001)
        assert await response.aread() == b"hello"
    server.server_close()
    assert not faults


async def test_a_slow_reader_holds_the_server_back_and_leaving_hangs_up():
    size = 2**25
    async with serving(sending(OK + b"Content-Length: %d\r\n\r\n" % size + bytes(size))) as (client, writers):
        async with client.stream("GET", "/") as response, aclosing(aiter(response.stream)) as pieces:
            for _ in range(300):  # enough turns to read it all
                await asyncio.sleep(0)
            assert len(await anext(pieces)) < 2**19
        await until(writers[0].is_closing)


async def test_a_large_request_arrives_whole_unless_it_is_refused_first():
    taken = []

    async def pieces():
        for number in range(32):
            taken.append(number)
            yield bytes([number]) * 2**20

    async def respond(head, reader, writer):
        if b"/refuse" in head:
            writer.write(b"HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")
            await asyncio.Event().wait()
        body = await reader.readexactly(int(re.search(rb"length: (\d+)", head)[1]))
        writer.write(OK + b"Content-Length: 32\r\n\r\n" + body[:: 2**20])

    async with serving(respond) as (client, writers):
        headers = {"content-length": str(2**25)}
        assert (await client.post("/refuse", content=pieces(), headers=headers)).status_code == 413
        assert len(taken) < 32
        assert (await client.post("/", content=pieces(), headers=headers)).content == bytes(range(32))
        assert len(writers) == 2


async def test_the_rest_of_a_request_is_not_written_to_a_closed_connection():
    taken = []

    async def pieces():
        writers[0].get_extra_info("socket").shutdown(socket.SHUT_RDWR)
        for number in range(100):
            taken.append(number)
            yield b"x"

    async with serving(sending(PLAIN)) as (client, writers):
        await client.get("/")
        with pytest.raises(httpx.TransportError):
            await client.post("/", content=pieces(), headers={"content-length": "100"})
    assert len(taken) < 100


async def test_a_header_cannot_add_a_line():
    async with serving(sending(PLAIN)) as (client, _):
        with pytest.raises(httpx.LocalProtocolError, match=r"^the header 'x-key' is not valid$"):
            await client.get("/", headers={"x-key": "secret\r\nmore: 1"})


async def test_a_certificate_must_be_trusted_and_name_the_host(tmp_path, monkeypatch):
    server, certificate = secure_server(tmp_path)
    with server:
        async with httpx.AsyncClient(transport=DirectTransport()) as client:
            with pytest.raises(httpx.ConnectError, match=r"(?i)certificate"):
                await client.get(server.url)
            monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
            with pytest.raises(httpx.ConnectError, match="localhost"):
                await client.get(server.url.replace("127.0.0.1", "localhost"))
            for _ in range(2):
                assert (await client.get(f"{server.url}/v1/models")).json()["data"]
    assert len({it.client_port for it in server.lookups}) == 1
