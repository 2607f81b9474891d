from decimal import Decimal

from tests.fakes.wire import Raw
from tests.llm.serving import listed, point_at


async def test_anthropics_list_is_read_to_its_last_page_and_kept(lab, server, config, monkeypatch):
    point_at(server, config, monkeypatch, "anthropic")
    yes = {"supported": True}
    abilities = {
        "thinking": yes | {"types": {"adaptive": yes}},
        "effort": {"low": yes, "max": yes, "xhigh": None},
    }
    first = {"id": "claude-new", "max_input_tokens": 1_000_000, "capabilities": abilities}
    server.pages["/v1/models?limit=1000"] = {"data": [first], "has_more": True, "last_id": "claude-new"}
    server.pages["/v1/models?limit=1000&after_id=claude-new"] = {
        "data": [{"id": "b"}, {"id": "c", "lifecycle": "retired"}]
    }
    check, models = await listed(lab, "anthropic")
    assert (check.models, list(models), server.requests) == (2, ["b", "claude-new"], [])
    assert (models["claude-new"].context_length, models["claude-new"].efforts) == (1_000_000, ("low", "max"))
    server.script("Hi")
    await lab.send(model="anthropic/b")
    await lab.restart()
    provider = lab.app.catalog.providers()["anthropic"]
    assert (len(lab.app.catalog.models(provider)), lab.app.catalog.is_stale(provider)) == (2, False)


async def test_geminis_list_is_paged_and_holds_only_chat_models(lab, server, config, monkeypatch):
    point_at(server, config, monkeypatch, "google")
    embedder = {"name": "models/e", "supportedGenerationMethods": ["embedContent"]}
    server.pages["/v1beta/models?pageSize=1000"] = {"models": [embedder], "nextPageToken": "a+b="}
    server.pages["/v1beta/models?pageSize=1000&pageToken=a%2Bb%3D"] = {
        "models": [{"name": "models/gemini-4-neon"}]
    }
    _, models = await listed(lab, "google")
    assert list(models) == ["gemini-4-neon"]
    assert server.lookups[0].headers["x-goog-api-key"] == "key-0123456789"


async def test_openrouters_public_list_does_not_pass_for_a_key_test(lab, server, config, monkeypatch):
    point_at(server, config, monkeypatch, "openrouter")
    entry = {
        "id": "a/b",
        "pricing": {"prompt": "0.000002", "completion": "0.00001"},
        "supported_parameters": ["seed"],
    }
    server.pages["/v1/models"] = {
        "data": [entry, {"id": "auto", "pricing": {"prompt": "-1", "completion": "-1"}}]
    }
    server.pages["/v1/key"] = Raw({"error": {"message": "User not found."}}, 401)
    assert (await listed(lab, "openrouter"))[0].key_rejected
    server.pages["/v1/key"] = {"data": {}}
    _, models = await listed(lab, "openrouter")
    assert (models["a/b"].listed_price.input, models["a/b"].tools) == (Decimal(2), False)
    assert models["auto"].listed_price is None


async def test_a_list_of_another_shape_is_a_failed_test(lab, server):
    server.pages["/v1/models"] = {"data": ["just", "words"]}
    assert "not a list of models" in (await listed(lab, "lab"))[0].problem


async def test_the_suggested_local_model_has_tools_and_stays_on_this_machine(lab, server):
    names = ("qwen3-coder:480b-cloud", "qwen3:8b", "qwenvl:7b")
    server.pages["/api/tags"] = {"models": [{"name": name} for name in names]}
    server.pages["/api/show"] = lambda it: {
        "capabilities": ["completion"] + ["tools"] * ("vl" not in it.body["model"])
    }
    await listed(lab, "ollama")
    assert lab.app.catalog.suggested(lab.app.catalog.providers()["ollama"]).id == "qwen3:8b"
