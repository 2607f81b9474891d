"""What is sent to each cloud, beside what its vendor's SDK sends, and what it costs."""

import asyncio
import json
from decimal import Decimal
from importlib import import_module
from urllib.parse import urlsplit

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fakes.clouds import KEY, MODELS, SETTINGS, set_up
from tests.fakes.wire import Answer, Raw, call
from tests.llm.serving import listed
from tuppence.core.events import ModelCallEnded
from tuppence.core.messages import Notice
from tuppence.llm import pricing
from tuppence.llm.models.clouds import Azure, Bedrock, Vertex
from tuppence.llm.models.providers import BUILT_IN

PROJECT = "/v1/projects/shop-1/locations/global"
# They tell of the client, or of the connection.
NOT_COMPARED = ("user-agent", "accept", "x-stainless", "x-goog-api-client", "content-length", "connection")


class Sdk:
    """Imported when first used. These take seconds to load, and every worker collects this file."""

    def __init__(self, name):
        self._name = name

    def __getattr__(self, attribute):
        if attribute.startswith("_"):  # pytest's search for fixtures
            raise AttributeError(attribute)
        return getattr(import_module(self._name), attribute)


anthropic, genai, oauth = Sdk("anthropic"), Sdk("google.genai"), Sdk("google.oauth2.credentials")
openai, providers = Sdk("openai"), Sdk("openai.providers")


def use_key(monkeypatch, cloud):
    monkeypatch.setenv(BUILT_IN[cloud].key_variables[0], KEY)


def last_error(lab):
    return [it.text for it in lab.messages(Notice) if it.is_error][-1]


def claude(client, model, body):
    fields = {name: it for name, it in body.items() if name != "anthropic_version"}
    list(client.messages.create(**fields | {"model": model}))


def responses(client, model, body):
    list(client.responses.create(**body | {"model": model}))


def chat(client, model, body):
    list(client.chat.completions.create(**body | {"model": model}))


def gemini(client, model, body):
    config = body["generationConfig"] | {
        "systemInstruction": body["systemInstruction"],
        "tools": body["tools"],
    }
    list(client.models.generate_content_stream(model=model, contents=body["contents"], config=config))


def genai_client(url, **account):
    return genai.Client(vertexai=True, http_options={"base_url": url, "api_version": "v1"}, **account)


def adc(token):
    return oauth.Credentials(token, quota_project_id="payer")


PLACE = {"project": "shop-1", "location": "global"}
SDK_CASES = {
    "bedrock claude": (
        "bedrock/global.anthropic.claude-sonnet-5-6",
        claude,
        lambda url, it: anthropic.AnthropicBedrockMantle(api_key=it, base_url=f"{url}/anthropic"),
    ),
    "bedrock gpt": (
        "bedrock/openai.gpt-6.2-sol",
        responses,
        lambda url, it: openai.OpenAI(provider=providers.bedrock(api_key=it, base_url=f"{url}/openai/v1")),
    ),
    "bedrock open model": (
        "bedrock/openai.gpt-oss-120b",
        chat,
        lambda url, it: openai.OpenAI(provider=providers.bedrock(api_key=it, base_url=f"{url}/v1")),
    ),
    "vertex gemini": ("vertex/gemini-helium", gemini, lambda url, it: genai_client(url, api_key=it, **PLACE)),
    "vertex gemini, signed in": (
        "vertex/gemini-helium",
        gemini,
        lambda url, it: genai_client(url, credentials=adc(it), **PLACE),
    ),
    "vertex claude, signed in": (
        "vertex/claude-haiku-4-5@20251001",
        claude,
        lambda url, it: anthropic.AnthropicVertex(
            region="global",
            project_id="shop-1",
            access_token=it,
            base_url=f"{url}/v1",
            default_headers={"x-goog-user-project": "payer"},  # this SDK alone forgets the quota project
        ),
    ),
    "vertex gpt, signed in": (
        "vertex/gpt-6.2-sol",
        responses,
        lambda url, it: openai.OpenAI(
            provider=providers.vertex(credentials=adc(it), base_url=f"{url}{PROJECT}/publishers/openai/v1")
        ),
    ),
    "azure claude": (
        "azure/main",
        claude,
        lambda url, it: anthropic.AnthropicFoundry(api_key=it, base_url=f"{url}/anthropic"),
    ),
    "azure claude, signed in": (
        "azure/main",
        claude,
        lambda url, it: anthropic.AnthropicFoundry(
            azure_ad_token_provider=lambda: it, base_url=f"{url}/anthropic"
        ),
    ),
    "azure gpt": (
        "azure/other",
        responses,
        lambda url, it: openai.OpenAI(api_key=it, base_url=f"{url}/openai/v1"),
    ),
}


def essence(request):
    headers = {name: it for name, it in request.headers.items() if not name.startswith(NOT_COMPARED)}
    return request.path, headers, in_camel_case(request.body)


def in_camel_case(body):
    """Google takes both spellings of a field, and its SDK mixes them."""
    text = json.dumps(body).replace("parameters_json_schema", "parametersJsonSchema")
    return json.loads(text.replace("include_thoughts", "includeThoughts"))


@pytest.mark.parametrize("case", SDK_CASES)
async def test_a_request_is_the_one_that_the_vendors_sdk_sends(
    lab, config, server, sign_ins, monkeypatch, case
):
    ref, send, sdk = SDK_CASES[case]
    cloud, _, model = ref.partition("/")
    set_up(config, server, cloud, 'region = "us-east-1"' if cloud == "bedrock" else None)
    if "signed in" not in case:
        use_key(monkeypatch, cloud)
    lab.app.settings.load()
    server.script(Answer(calls=[call("read", path="a.txt")]), "Done", "Done")
    await lab.send(model=ref)
    assert lab.chat.messages[-1].text == "Done"
    ours = server.requests[1]
    secret = ours.headers["authorization"].removeprefix("Bearer ") if sign_ins.issued else KEY
    monkeypatch.delenv("HTTPS_PROXY")
    await asyncio.to_thread(send, sdk(server.url, secret), model, ours.body)
    assert essence(ours) == essence(server.requests[2])


@pytest.mark.parametrize(
    ("ref", "settings", "sdks_address"),
    [
        (
            "bedrock/anthropic.claude-sonnet-5-6",
            'region = "eu-west-1"',
            lambda: anthropic.AnthropicBedrockMantle(api_key=KEY, aws_region="eu-west-1").base_url,
        ),
        *(
            (
                f"bedrock/{model}",
                f'region = "{region}"',
                lambda e=endpoint, r=region: (
                    openai.OpenAI(provider=providers.bedrock(api_key=KEY, region=r, endpoint=e)).base_url
                ),
            )
            for model, endpoint, region in (
                ("openai.gpt-6.2-sol", "mantle", "us-east-1"),
                ("global.openai.gpt-6.2-sol", "runtime", "us-west-2"),
                ("openai.gpt-oss-120b-1:0", "runtime", "eusc-de-east-1"),
            )
        ),
        *(
            (
                "vertex/gemini-helium",
                f'region = "{region}"',
                lambda r=region: (
                    anthropic.AnthropicVertex(region=r, project_id="p", access_token=KEY).base_url
                ),
            )
            for region in ("global", "eu", "us-east5")
        ),
        (
            "azure/main",
            SETTINGS["azure"],
            lambda: anthropic.AnthropicFoundry(api_key=KEY, resource="shop").base_url,
        ),
        ("azure/other", SETTINGS["azure"], lambda: "https://shop.openai.azure.com/openai/v1/"),
    ],
)
async def test_the_usual_address_is_the_sdks(lab, config, monkeypatch, ref, settings, sdks_address):
    def refuse(request):
        sent.append(str(request.url))
        return httpx.Response(400)

    cloud, sent = ref.partition("/")[0], []
    config.write_text(f"[providers.{cloud}]\n{settings}")
    use_key(monkeypatch, cloud)
    lab.app.settings.load()
    lab.app.connections._pool = httpx.AsyncClient(transport=httpx.MockTransport(refuse))
    await lab.send(model=ref)
    assert sent[0].startswith(str(sdks_address()))


@given(st.sampled_from([Bedrock, Vertex, Azure]), st.text("us-eat1./@:#?\\\n é", max_size=14), st.booleans())
def test_no_setting_leads_outside_the_clouds_domain(kind, text, after_a_good_start):
    start = {Bedrock: "us-east-1", Vertex: "us-east5", Azure: "shop"}[kind] if after_a_good_start else ""
    cloud = kind(region=start + text, resource=start + text)
    if cloud.address:
        domain = (".amazonaws.com", ".googleapis.com", ".openai.azure.com")
        assert cloud.address == f"https://{urlsplit(cloud.address).hostname}"
        assert (cloud.address.endswith(domain), "." in text) == (True, False)


@pytest.mark.parametrize(
    ("cloud", "settings", "message"),
    [
        ("bedrock", "", "Amazon Bedrock needs a region"),
        ("bedrock", 'region = "x.invalid/"', "The region is not valid. It must look like us-east-1"),
        ("vertex", "", "Google Vertex needs a project"),
        ("vertex", 'project = "a/../b"', "The project is not valid"),
        ("azure", "", "Azure needs a resource"),
        ("azure", 'resource = "x.invalid#"', "The resource is not valid"),
    ],
)
async def test_a_missing_or_wrong_setting_is_named(lab, config, sign_ins, cloud, settings, message):
    config.write_text(f"[providers.{cloud}]\n{settings}")
    lab.app.settings.load()
    await lab.send(model=MODELS[cloud])
    assert (message in last_error(lab), sign_ins.issued) == (True, 0)


@pytest.mark.parametrize(
    ("ref", "settings", "dollars", "searches"),
    [
        ("bedrock/global.anthropic.claude-sonnet-5-6", "", "2", False),
        ("bedrock/eu.anthropic.claude-sonnet-5-6", "", "2.2", False),
        ("bedrock/openai.gpt-6.2-sol", "", "2.2", False),
        ("bedrock/anthropic.claude-sonnet-5-6", 'region = "us-gov-west-1"', None, False),
        ("bedrock/arn:a/b", 'models."arn:a/b".model = "global.anthropic.claude-opus-5-6"', "4", False),
        ("vertex/claude-sonnet-5-6", "", "2", True),
        ("vertex/claude-sonnet-5-6", 'region = "eu"', "2.2", True),
        ("vertex/gemini-helium", 'region = "us-central1"', "1.65", True),
        ("vertex/claude-opus-4-1@20250805", 'region = "us-east5"', "15", True),
        ("azure/gpt-6-luna", 'models.gpt-6-luna.model = "gpt-6.3-astra"', "8", False),
        ("azure/x", 'models.x = { model = "Claude-Opus-5-6", deployment = "data-zone" }', "4.4", True),
        ("azure/gpt-6-luna", 'models.gpt-6-luna.model = "brand-new"', None, False),
        ("azure/gpt-6-luna", "", None, False),
    ],
)
async def test_the_price_follows_the_cloud_the_region_and_the_model(
    lab, config, ref, settings, dollars, searches
):
    config.write_text(f"[providers.{ref.partition('/')[0]}]\n{settings}")
    lab.app.settings.load()
    await lab.app.prices.load()
    model = lab.app.catalog.model(ref)
    price = pricing.price_for(model, 1_799_000_000)
    assert (price and price.input) == (dollars and Decimal(dollars))
    assert bool(pricing.search_terms(model)) == searches
    assert not dollars or (model.traits.thinking and pricing.context_window(model))


async def test_bedrock_books_the_geography_that_was_asked_for_and_caches_the_whole_chat(
    lab, config, server, monkeypatch
):
    use_key(monkeypatch, "bedrock")
    set_up(config, server, "bedrock", "")
    lab.app.settings.load()
    server.script(Answer(calls=[call("read", path="a.txt")]), Answer("Done", model="claude-sonnet-5-6"))
    await lab.send(model=MODELS["bedrock"])
    assert lab.seen(ModelCallEnded)[-1].call.rates.input == 2
    body = server.requests[1].body
    marked = ["cache_control" in it["content"][-1] for it in body["messages"]]
    assert (marked, "cache_control" in body) == ([False, False, True], False)


async def test_a_deployment_of_an_unknown_model_does_not_pass_a_cap(lab, config, server, monkeypatch):
    use_key(monkeypatch, "azure")
    set_up(config, server, "azure", before="[budget]\nday = 5")
    lab.app.settings.load()
    await lab.send(model="azure/gpt-6-luna", can_ask=False)
    assert ("Say which model it runs" in last_error(lab), server.requests) == (True, [])


async def test_bedrock_lists_what_either_list_has(lab, config, server, monkeypatch):
    use_key(monkeypatch, "bedrock")
    set_up(config, server, "bedrock", "")
    ids = ["global.anthropic.claude-sonnet-5-6", "us.amazon.nova-pro-v1:0"]
    page = {"inferenceProfileSummaries": [{"inferenceProfileId": it} for it in ids]}
    server.pages["/inference-profiles?maxResults=1000"] = page
    assert list((await listed(lab, "bedrock"))[1]) == [ids[0], "m", "other"]
    server.pages["/v1/models"] = Raw({"message": "not allowed"}, 403)
    assert list((await listed(lab, "bedrock"))[1]) == [ids[0]]
    server.key = "another"
    assert (await listed(lab, "bedrock"))[0].key_rejected


async def test_the_check_of_vertex_asks_about_the_project(lab, config, server, monkeypatch):
    use_key(monkeypatch, "vertex")
    set_up(config, server, "vertex")
    count = f"{PROJECT}/publishers/google/models/gemini-helium:countTokens"
    server.pages[count] = Raw({"error": {"message": "Permission denied on shop-1"}}, 403)
    assert "Permission denied on shop-1" in (await listed(lab, "vertex"))[0].problem
    server.pages[count] = {"totalTokens": 1}
    assert set((await listed(lab, "vertex"))[1]) == set(BUILT_IN["vertex"].suggested)
    names = [{"name": f"publishers/google/models/{it}"} for it in ("gemini-9", "gemini-9-image", "veo-5")]
    server.pages["/v1beta1/publishers/google/models?pageSize=100"] = {"publisherModels": names}
    assert list((await listed(lab, "vertex"))[1]) == ["gemini-9"]


async def test_an_address_for_one_protocol_serves_the_others(lab, config, server, monkeypatch):
    use_key(monkeypatch, "azure")
    config.write_text(f'[providers.azure]\nbase_url = "{server.url}/openai/v1/?v=1"\n{SETTINGS["azure"]}')
    lab.app.settings.load()
    server.script("Hello")
    await lab.send(model="azure/main")
    assert server.requests[0].path == "/anthropic/v1/messages?v=1"


async def test_a_server_that_the_user_named_after_a_cloud_stays_as_it_was(lab, config, server, monkeypatch):
    monkeypatch.setenv("TUPPENCE_AZURE_API_KEY", KEY)
    config.write_text(config.read_text().replace("lab", "azure"))
    lab.app.settings.load()
    server.script("Hello")
    await lab.send(model="azure/m")
    [sent] = server.requests
    assert (sent.path, sent.headers["authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")


async def test_an_open_model_on_bedrock_has_one_price_under_both_its_ids(lab):
    await lab.app.prices.load()
    models = (lab.app.catalog.model(f"bedrock/openai.gpt-oss-120b{it}") for it in ("", "-1:0"))
    assert [pricing.price_for(it, 1_799_000_000).input for it in models] == [Decimal("0.15")] * 2
