"""Servers that never stop, and servers of the newest protocol."""

import asyncio
import json
import sys
import zlib
from itertools import chain, repeat

import pytest
from mcp import types

from tests.fakes.wire import Raw
from tests.waiting import until
from tuppence.core.secrets import Masker
from tuppence.tools.mcp.connection import Connection
from tuppence.tools.mcp.launch import ServerLaunch
from tuppence.tools.mcp.remote import RemoteCall
from tuppence.tools.mcp.results import output_of

MEGABYTE = b"x" * 2**20
_STDIO = """
import json, sys
def send(**message): print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
def tool(name, about=""): return {"name": name, "description": about, "inputSchema": {"type": "object"}}
for line in sys.stdin:
    request = json.loads(line)
    id, method, params = request.get("id"), request["method"], request.get("params", {})
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "x", "version": "1"}}
        send(id=id, result={"protocolVersion": params["protocolVersion"], **about})
    elif method == "tools/list":
        LISTING
    elif method == "tools/call":
        CALL
    elif id is not None:
        send(id=id, error={"code": -32601, "message": "no"})
"""
_NEWEST = """
from mcp.server.mcpserver import Context, MCPServer
server = MCPServer("newest")
@server.tool()
async def grow(context: Context) -> str:
    server.add_tool(lambda: "", name="grown")
    await context.notify_tools_changed()
    return "done"
server.run()
"""


@pytest.fixture
def connect(tmp_path, closers):
    def connect(script="", url=""):
        lists = []
        command = [sys.executable, "-c", script] if script else []
        connection = Connection(ServerLaunch(command, url, {}, tmp_path, []), lists.append, print)

        async def close():
            connection.close()
            await connection.ended

        closers.append(close)
        return connection, lists

    return connect


def stdio(listing='send(id=id, result={"tools": [tool("t")]})', call="pass"):
    return _STDIO.replace("LISTING", listing).replace("CALL", call)


async def cause_of(connection):
    return (await asyncio.wait_for(asyncio.shield(connection.ended), 60))[0]


@pytest.mark.parametrize(
    ("listing", "limit"),
    [
        ('while True: sys.stdout.write("x" * 2**20)', "64 MiB"),
        ('while True: send(id=(id := id + 1), method="ping")', "1,000 requests"),
        ('send(id=id, result={"tools": [], "nextCursor": "more"})', "1,000 pages"),
        (
            'send(id=id, result={"tools": [tool(f"{id}-{n}") for n in range(99)], "nextCursor": "m"})',
            "1,000 tools",
        ),
        ('send(id=id, result={"tools": [tool("t", "x" * 2**20)], "nextCursor": "more"})', "16 MiB"),
    ],
)
async def test_a_line_or_a_list_without_end_meets_a_limit(connect, listing, limit):
    assert limit in await cause_of(connect(stdio(listing))[0])


async def test_the_limit_is_for_each_line_and_floods_of_stderr_or_progress_are_thinned(connect):
    call = (
        'sys.stderr.write("x" * 2**24); token = params["_meta"]["progressToken"]; '
        '[send(method="notifications/progress", params={"progressToken": token, "progress": n}) for n in range(3000)]; '
        'send(id=id, result={"content": [{"type": "text", "text": "x" * 2**25}]})'
    )
    connection, lists = connect(stdio(call=call))
    await until(lambda: lists)
    reports = []
    for _ in range(2):  # together, they pass the limit
        assert (
            "Cut after"
            in (await connection.call(RemoteCall("t", {}, 60, 1000, Masker()), reports.append)).text
        )
    assert 0 < len(reports) < 3000


def zipped(pieces):
    packer = zlib.compressobj(1, wbits=31)
    return (packer.compress(it) + packer.flush(zlib.Z_SYNC_FLUSH) for it in pieces)


@pytest.mark.parametrize(
    "body",
    [
        lambda: Raw(repeat(MEGABYTE)),
        lambda: Raw(repeat(MEGABYTE), 500),
        lambda: Raw(zipped(repeat(MEGABYTE)), headers={"content-encoding": "gzip"}),
        lambda: Raw(chain([b"data: "], repeat(MEGABYTE)), content_type="text/event-stream"),
        lambda: Raw(repeat(b"data: %s\n" % MEGABYTE), content_type="text/event-stream"),
    ],
    ids=["body", "error", "packed", "line", "event"],
)
async def test_a_body_or_an_event_without_end_meets_the_limit(connect, server, body):
    server.pages["/mcp"] = lambda _: body()
    assert "64 MiB" in await cause_of(connect(url=f"{server.url}/mcp")[0])


async def test_the_newest_protocols_changes_of_the_list_arrive(connect):
    connection, lists = connect(_NEWEST)
    await until(lambda: len(lists) > 1)  # it lists again once it is listening
    await connection.call(RemoteCall("grow", {}, 60, 1000, Masker()), print)
    await until(lambda: [it.name for it in lists[-1]] == ["grow", "grown"])


@pytest.mark.parametrize("can_listen", [True, False])
async def test_a_lost_subscription_is_renewed_and_the_list_read_again(connect, server, can_listen):
    listens = []

    def reply(request):
        id, method = request.body.get("id"), request.body["method"]
        if method == "subscriptions/listen":
            listens.append(id)
            if not can_listen:
                return {"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "no"}}
            params = request.body["params"] | {"_meta": {"io.modelcontextprotocol/subscriptionId": id}}
            heard = {"jsonrpc": "2.0", "method": "notifications/subscriptions/acknowledged", "params": params}
            return Raw(f"data: {json.dumps(heard)}\n\n", content_type="text/event-stream")
        result = {
            "supportedVersions": ["2026-07-28"],
            "capabilities": {"tools": {"listChanged": True}},
            "tools": [{"name": "new" if len(listens) > 1 else "old", "inputSchema": {"type": "object"}}],
            "content": [],
        }
        result |= {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        packed = zlib.compress(json.dumps({"jsonrpc": "2.0", "id": id, "result": result}).encode(), wbits=31)
        return Raw(packed, headers={"content-encoding": "gzip"})

    server.pages["/mcp"] = reply
    connection, lists = connect(url=f"{server.url}/mcp")
    await until(lambda: listens and lists and lists[-1][0].name == ("new" if can_listen else "old"))
    assert (await connection.call(RemoteCall("old", {}, 60, 1000, Masker()), print)).text == "(no output)"


@pytest.mark.parametrize(
    ("texts", "data", "is_added"),
    [
        (["Found 3"], {"rows": [1, 2, 3]}, True),
        (["Found 3"], {"count": 3}, True),
        ([], {"rows": []}, True),
        (['{\n "b": 2, "a": "\\u00e9"}'], {"a": "é", "b": 2}, False),
        (['Here: {"a":1}'], {"a": 1}, False),
        (["done"], {"result": "done"}, False),
        (["1", "2"], {"result": [1, 2]}, False),
    ],
)
def test_structured_content_is_added_unless_the_text_holds_it(texts, data, is_added):
    blocks = [types.TextContent(type="text", text=it) for it in texts]
    output = output_of(types.CallToolResult(content=blocks, structured_content=data), 1000, (), Masker())
    assert output.text == "\n".join(texts + [json.dumps(data)] * is_added)
