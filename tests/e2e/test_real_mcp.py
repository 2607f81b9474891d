from jsonschema import Draft202012Validator

from tests.e2e.parts.mcp_servers import over_http
from tests.fakes.mcp import add_server, offered, use
from tuppence.core.actions import Mode
from tuppence.core.events import ToolProgress
from tuppence.core.messages import ToolStatus


async def test_the_filesystem_server_works_on_the_project(mcp_servers, lab, config, server, project):
    add_server(config, "files", command=[mcp_servers.filesystem, "."])
    path = str(project / "a.txt")
    assert (
        await use(lab, server, "files__read_text_file", {"path": path}, mode=Mode.PLAN)
    ).output == "alpha\n"
    writing = {"path": path, "content": "beta"}
    assert (await use(lab, server, "files__write_file", writing, mode=Mode.PLAN)).status is ToolStatus.REFUSED
    await use(lab, server, "files__write_file", writing)
    assert (project / "a.txt").read_text() == "beta"
    missing = await use(lab, server, "files__read_text_file", {"path": str(project / "none.txt")})
    assert missing.status is ToolStatus.FAILED
    assert "ENOENT" in missing.output


async def test_the_everything_server_gives_every_kind_of_result(mcp_servers, lab, config, server):
    add_server(config, "all", command=[mcp_servers.everything])
    assert "is 5" in (await use(lab, server, "all__get-sum", {"a": 2, "b": 3})).output
    for tool in server.requests[0].body["tools"]:
        Draft202012Validator.check_schema(tool["function"]["parameters"])
    assert len((await use(lab, server, "all__get-tiny-image")).images) == 1
    assert "[Link to " in (await use(lab, server, "all__get-resource-links", {"count": 1})).output
    assert "[demo://" in (await use(lab, server, "all__get-resource-reference")).output
    assert (
        "humidity" in (await use(lab, server, "all__get-structured-content", {"location": "Chicago"})).output
    )
    assert (await use(lab, server, "all__get-sum", {"a": "two"})).status is ToolStatus.FAILED
    await use(lab, server, "all__trigger-long-running-operation", {"duration": 0.3, "steps": 3})
    assert lab.seen(ToolProgress)


async def test_a_server_over_http_is_found_again_after_it_was_down(
    mcp_servers, lab, config, server, tmp_path, port
):
    echo = "web__echo", {"message": "hi"}
    with over_http(mcp_servers, tmp_path, port) as url:
        add_server(config, "web", url=url)
        assert (await use(lab, server, *echo)).output == "Echo: hi"
    assert "could not be reached" in (await use(lab, server, *echo)).output
    with over_http(mcp_servers, tmp_path, port):
        assert (await use(lab, server, *echo)).output == "Echo: hi"
    with over_http(mcp_servers, tmp_path, port):  # it has forgotten the session
        assert (await use(lab, server, *echo)).output == "Echo: hi"
    assert offered(server.requests[0]) == offered(server.requests[-1])


async def test_a_server_over_sse_is_recognised_and_found_again(
    mcp_servers, lab, config, server, tmp_path, port
):
    add_server(config, "web", url=f"http://127.0.0.1:{port}/sse")
    for _ in range(2):
        with over_http(mcp_servers, tmp_path, port, is_sse=True):
            assert (await use(lab, server, "web__echo", {"message": "hi"})).output == "Echo: hi"
