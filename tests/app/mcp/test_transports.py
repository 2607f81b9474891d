import json

import pytest

from tests.fakes.mcp import add_server, use
from tests.fakes.web_mcp import web_mcp


@pytest.mark.parametrize(("given", "first"), [({"type": "SSE"}, "GET"), ({}, "POST")])
async def test_sse_is_used_when_it_is_named_or_as_a_fallback(lab, server, given, first):
    with web_mcp(is_sse=True) as web:
        (lab.project / ".mcp.json").write_text(json.dumps({"mcpServers": {"old": {"url": web.url, **given}}}))
        lab.app.approvals.set_trust(lab.project, True)
        assert (await use(lab, server, "old__whoami")).output == "you sent nothing to me"
    assert web.requests[0][:2] == (first, "/sse")


@pytest.mark.parametrize(("given", "ending"), [({"type": "sse"}, "/sse"), ({}, "/mcp")])
async def test_a_wrong_address_is_explained(lab, config, given, ending):
    with web_mcp() as web:
        add_server(config, url=f"{web.url}-not", **given)
        [entry] = (await lab.app.mcp.started(lab.project, is_only_chance=True)).entries
    assert f"404 Not Found. Check the address, which often ends in {ending}." in entry.server.cause


async def test_an_image_in_a_result_is_scaled_and_sent_to_the_model(lab, config, server):
    with web_mcp() as web:
        add_server(config, url=web.url)
        result = await use(lab, server, "fake__chart")
    assert (result.summary, [it.width for it in result.images]) == ("1 image", [1568])
    assert "data:image/png;base64," in json.dumps(server.requests[-1].body)
