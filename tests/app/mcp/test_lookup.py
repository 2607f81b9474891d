import json

import pytest

from tests.fakes.mcp import FakeMcp, add_server, offered, use
from tests.waiting import until
from tuppence.core.actions import Mode
from tuppence.core.messages import ToolStatus
from tuppence.tools.mcp import lookup


@pytest.fixture
def fake(tmp_path, config):
    fake = FakeMcp(tmp_path)
    add_server(config, command=fake.command("many"), disabled_tools=["flood"])
    return fake


def names_in(request):
    return [it["function"]["name"] for it in request.body["tools"]]


async def call(lab, server, name, arguments="{}", **options):
    return await use(lab, server, "mcp_call", {"name": name, "arguments": arguments}, **options)


async def test_many_tools_are_found_and_called_while_the_list_stays_the_same(lab, server, fake):
    found = await use(lab, server, "mcp_find", {"query": "the environments"})
    assert not lab.asked()
    assert json.loads(found.output.splitlines()[0])["name"] == "fake__environment"
    assert offered(server.requests[0]) == []
    assert names_in(server.requests[0])[-2:] == ["mcp_find", "mcp_call"]
    for arguments in ('{"_words": "hi"}', {"_words": "hi"}):
        result = await call(lab, server, "fake__tool299", arguments)
        assert result.output == 'tool299 {"$words": "hi"}'
        assert result.label.subject.startswith("fake__tool299 ")
    assert {it.request.tool for it in lab.asked()} == {"fake__tool299"}
    assert (await use(lab, server, "fake__say")).output == "say {}"

    await call(lab, server, "fake__grow")
    [entry] = await lab.app.mcp.usable(lab.project)
    await until(lambda: "grown" in entry.tool_sizes())
    assert "fake__grown" in (await use(lab, server, "mcp_find", {"query": "fake__grown"})).output
    assert len({json.dumps(it.body["tools"]) for it in server.requests}) == 1


async def test_rules_switches_and_plan_mode_apply_by_the_real_name(lab, config, server, fake):
    config.write_text(config.read_text() + '[permission]\nfake__say = "allow"\nfake__crash = "deny"\n')
    assert (await call(lab, server, "fake__say")).status is ToolStatus.DONE
    assert not lab.asked()
    assert (await call(lab, server, "fake__crash")).status is ToolStatus.REFUSED
    for name in ("fake__flood", "shell", "mcp_call", None):
        assert "There is no MCP tool" in (await call(lab, server, name)).output
    assert "one JSON object" in (await call(lab, server, "fake__say", "{oops")).output
    found = await use(lab, server, "mcp_find", {"query": "crash flood"}, mode=Mode.PLAN)
    assert found.output.startswith("None matches")
    assert "fake__crash" not in found.output
    assert (await call(lab, server, "fake__tool1", mode=Mode.PLAN)).status is ToolStatus.REFUSED
    assert (await call(lab, server, "fake__look", mode=Mode.PLAN)).status is ToolStatus.DONE
    assert fake.noted("method").count("tools/call") == 2


async def test_an_agent_with_few_of_the_tools_gets_them_directly_and_reaches_no_others(
    lab, config, server, fake
):
    (config.parent / "agents").mkdir()
    (config.parent / "agents/narrow.md").write_text("---\ntools: [fake__say]\n---\nBe brief.")
    lab.chat.choose(agent="narrow")
    assert (await call(lab, server, "fake__look")).status is ToolStatus.FAILED
    assert names_in(server.requests[0]) == ["fake__say"]
    assert "tools/call" not in fake.noted("method")


def test_the_size_counts_as_well_as_the_number():
    assert not lookup.are_too_many([80] * 100)
    assert lookup.are_too_many([4_000, 4_001])
    assert lookup.are_too_many([1] * 101)
