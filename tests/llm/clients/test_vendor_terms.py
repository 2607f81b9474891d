"""What each vendor charges and lists beyond its protocol."""

import json
import random
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from msgspec.structs import replace

from tests.app.money import ledger, total
from tests.fakes.wire import PATHS, Answer, Raw, call
from tests.harness import lab_config
from tests.llm.serving import listed, point_at
from tuppence.app.providers.catalog import MODEL_LIST
from tuppence.core.events import Outcome
from tuppence.core.usage import Price, Usage
from tuppence.llm import pricing
from tuppence.llm.clients.anthropic import AnthropicClient
from tuppence.llm.models.providers import BUILT_IN

ODD_VALUES = [7, -3, 1.5, 10**30, True, "12", "a\nb", "x" * 5000, [], [1], {"a": 1}, None, float("nan")]


async def read_back(lab, provider):
    """Its list, as the next launch finds it in the database."""
    await listed(lab, provider)
    await lab.app.database.committed()
    lab.app.state.reread(MODEL_LIST.of(provider))


@pytest.fixture
def vendor(lab, server, config, monkeypatch):
    async def use(id, *entries, extra=""):
        point_at(server, config, monkeypatch, id)
        config.write_text(f"{config.read_text()}\n{extra}\n")
        server.pages |= {"/v1/models": {"data": list(entries)}, "/v1/key": {"data": {}}}
        if entries:
            await read_back(lab, id)

    return use


@pytest.mark.parametrize(
    ("card", "rate"),
    [
        ({"billing_model_name": "mistral-large-2512", "aliases": ["mistral-large-2411"]}, "0.5"),
        (
            {
                "billing_model_name": "large-launch-discount",
                "aliases": ["mistral-large", "mistral-large-2512"],
            },
            "0.5",
        ),
        ({"aliases": ["nobody-knows-2601"]}, "2"),
    ],
)
async def test_mistral_is_priced_by_billing_name_then_version_then_id(lab, server, vendor, card, rate):
    await vendor("mistral", {"id": "mistral-large-latest", "max_images": 8, **card})
    server.script(Answer("Hi", model="mistral-large-latest"))
    await lab.send(model="mistral/mistral-large-latest")
    assert (await ledger(lab))[0].rates.input == Decimal(rate)
    assert lab.app.catalog.model("mistral/mistral-large-latest").traits.max_images == 8


def openai(project_tier, refuses=False):
    """It writes all that it may, at the tier that was sent or else at the project's."""

    def answer(request):
        tier = request.body.get("service_tier", "auto")
        if refuses and tier != "auto":
            return Raw({"error": {"message": "Unsupported parameter: service_tier"}}, 400)
        whole = PATHS["/responses"].whole(Answer("Hi", usage=(900, request.body["max_output_tokens"])))
        return Raw(whole | {"service_tier": project_tier if tier == "auto" else tier})

    return answer


@pytest.mark.parametrize(
    ("chosen", "refuses", "sent", "rate"),
    [
        (None, False, "default", 10),
        ("flex", False, "flex", 5),
        ("Priority", False, "priority", 20),
        ("auto", False, "auto", 20),
        (None, True, None, 20),
    ],
)
async def test_openai_is_reserved_at_the_tier_that_is_sent(lab, server, vendor, chosen, refuses, sent, rate):
    await vendor("openai", extra=f'service_tier = "{chosen}"' if chosen else "")
    server.script(*[openai("priority", refuses)] * 2)
    await lab.send(model="openai/gpt-6.1-sol", max_cost=Decimal("0.2"), stream=False)
    assert (server.requests[-1].body.get("service_tier"), (await ledger(lab))[-1].rates.output) == (
        sent,
        rate,
    )
    assert Decimal("0.1") < await total(lab) <= Decimal("0.2")


async def test_a_gateway_gets_no_tier_and_is_reserved_dearly_until_it_answers(lab, server, config):
    config.write_text(lab_config(server, "openai-responses"))
    server.script("One", "Two")
    for text in "ab":
        await lab.send(text, model="lab/gpt-6.2-sol", max_cost=Decimal("0.2"))
    first, second = (request.body for request in server.requests)
    assert "service_tier" not in first
    assert first["max_output_tokens"] < 10_000 < second["max_output_tokens"]


@pytest.mark.parametrize(("region", "rate"), [("us", 11), ("global", 10), ("not_available", 10)])
async def test_anthropics_us_region_costs_more_and_is_reserved_until_ruled_out(
    lab, server, vendor, region, rate
):
    await vendor("anthropic")
    server.script(*[Answer("Hi", extra_usage={"inference_geo": region})] * 2)
    for text in "ab":
        await lab.send(text, model="anthropic/claude-sonnet-5-6", max_cost=Decimal("0.55"))
    first, second = (request.body["max_tokens"] for request in server.requests)
    assert first < 50_000
    assert (second > 50_000) == (region != "us")
    assert await total(lab) == 2 * Decimal("0.0003") * rate / 10


def routed(*overrides):
    return {
        "id": "a/b",
        "pricing": {"prompt": "0.000001", "completion": "0.000002", "overrides": list(overrides)},
    }


@pytest.mark.parametrize(
    ("moment", "tokens", "rates"),
    [
        ("2027-01-04 12:00", 1000, (1, 2)),
        ("2027-01-04 12:00", 1001, (3, 4)),
        ("2027-01-04 22:30", 1001, (3, 5)),
        ("2027-01-05 01:59", 0, (1, 5)),
        ("2027-01-05 02:00", 0, (1, 2)),
        ("2027-01-03 09:00", 0, (6, 2)),
        ("2027-01-03 10:00", 0, (1, 2)),
        ("2027-01-04 09:00", 0, (1, 2)),
    ],
)
async def test_openrouters_overrides_hold_by_size_day_and_hour(lab, vendor, moment, tokens, rates):
    await vendor(
        "openrouter",
        routed(
            {"min_prompt_tokens": 1000, "prompt": "0.000003", "completion": "0.000004"},
            {"utc_start": 2230, "utc_end": 200, "completion": "0.000005"},
            {"utc_days": ["sunday"], "utc_start": 900, "utc_end": 1000, "prompt": "0.000006"},
        ),
    )
    when = datetime.fromisoformat(moment).replace(tzinfo=UTC).timestamp()
    price = pricing.price_for(lab.app.catalog.model("openrouter/a/b"), when, tokens)
    assert (price.input, price.output) == rates


@pytest.mark.parametrize(("above", "is_dear"), [(100, True), (10**6, False)])
async def test_openrouters_overrides_are_reserved_and_estimated(lab, server, vendor, above, is_dear):
    await vendor("openrouter", routed({"min_prompt_tokens": above, "completion": "0.00002"}))
    server.script(Answer(["a", "b"], cut_after=1))
    await lab.send(model="openrouter/a/b", max_cost=Decimal("0.1"), max_retries=0)
    assert (server.requests[0].body["max_tokens"] <= 5000) == is_dear
    assert (await ledger(lab))[0].rates.output == (20 if is_dear else 2)


@pytest.mark.parametrize("seed", range(20))
def test_no_usage_costs_more_than_at_the_dearest_price(seed):
    chance = random.Random(seed)
    prices = [
        Price(
            *(Decimal(chance.randrange(50)) if at < 2 or chance.random() < 0.5 else None for at in range(7))
        )
        for _ in range(3)
    ]
    usage = Usage(*(chance.randrange(10**5) for _ in range(6)))
    assert Price.dearest(prices).of(usage) >= max(price.of(usage) for price in prices)


@pytest.mark.parametrize(
    ("id", "is_marked"), [("~anthropic/claude-sonnet-latest", True), ("~openai/gpt", False)]
)
async def test_openrouters_aliases_of_claude_ask_for_caching(lab, server, vendor, id, is_marked):
    await vendor("openrouter")
    server.script("Hi")
    await lab.send(model=f"openrouter/{id}")
    assert ("cache_control" in server.requests[0].body) == is_marked


@pytest.mark.parametrize(
    ("address", "has_both"),
    [("https://bedrock-mantle.us-east-1.api.aws/anthropic", False), ("https://gateway.example", True)],
)
def test_bedrock_gets_the_bearer_alone(address, has_both):
    headers = AnthropicClient.key_headers(replace(BUILT_IN["anthropic"], base_url=address))
    assert ("authorization" in headers, "x-api-key" in headers) == (True, has_both)


@pytest.mark.parametrize(
    ("host", "is_xai"), [("api.x.ai", True), ("api.grok.com", True), ("grok.example", False)]
)
async def test_both_of_xais_hosts_have_its_dialect(lab, config, host, is_xai):
    config.write_text(f'[providers.own]\nprotocol = "openai-chat"\nbase_url = "https://{host}/v1"')
    lab.app.settings.load()
    own = lab.app.catalog.providers()["own"]
    assert (own.dialect == BUILT_IN["xai"].dialect, own.vendor == "x-ai") == (is_xai, is_xai)


@pytest.mark.parametrize("key", ["AIzaMadeUp", "AQ.MadeUp"])
def test_both_shapes_of_a_gemini_key_are_known(key):
    assert [it.id for it in BUILT_IN.values() if key.startswith(it.key_prefixes)] == ["google"]


@pytest.mark.parametrize(
    ("provider", "entry", "efforts"),
    [
        ("openrouter", {"reasoning": {"supported_efforts": ["max", "high", None, "none"]}}, "none high max"),
        ("openrouter", {"reasoning": {"supported_efforts": ["high", "none"], "mandatory": True}}, "high"),
        ("openrouter", {"reasoning": {"supported_efforts": None, "mandatory": True}}, "minimal low medium high xhigh max"),
        ("openrouter", {"supported_parameters": ["reasoning"]}, "low medium high"),
        ("openrouter", {}, ""),
        ("xai", {"id": "grok-4.6"}, "low medium high xhigh"),
        ("xai", {"id": "grok-4.5"}, "low medium high"),
        ("xai", {"id": "grok-4.6", "capabilities": {"reasoning_effort": ["high", "low"]}}, "low high"),
        ("groq", {"id": "qwen/qwen3.8-27b"}, "none low medium high"),
    ],
)  # fmt: skip
async def test_efforts_come_from_the_list_or_else_the_family(lab, vendor, provider, entry, efforts):
    await vendor(provider, entry := {"id": "a/b"} | entry)
    assert lab.app.catalog.model(f"{provider}/{entry['id']}").traits.efforts == tuple(efforts.split())


async def test_groqs_speech_models_are_hidden(lab, vendor):
    await vendor("groq", {"id": "canopylabs/orpheus-v1-english"}, {"id": "openai/gpt-oss-20b"})
    assert [it.id for it in lab.app.catalog.models(lab.app.catalog.providers()["groq"])] == [
        "openai/gpt-oss-20b"
    ]


def spoilt(value, odd):
    """With `odd` in place of everything inside it, at each depth in turn."""
    yield odd
    if isinstance(value, dict) and value:
        for inner in zip(*(spoilt(it, odd) for it in value.values()), strict=False):
            yield dict(zip(value, inner, strict=True))


@pytest.mark.parametrize(
    ("protocol", "path"),
    [
        ("openai-chat", "/chat/completions"),
        ("openai-responses", "/responses"),
        ("anthropic", "/v1/messages"),
        ("gemini", "enerateContent"),
    ],
)
async def test_a_replys_field_of_the_wrong_type_is_ignored(lab, server, config, protocol, path):
    config.write_text(lab_config(server, protocol))
    others = ("cost", "cost_in_usd_ticks", "cache_creation", "prompt_tokens_details", "output_tokens_details")
    for odd in ODD_VALUES:
        whole = PATHS[path].whole(Answer("Hi", model=odd, extra_usage=dict.fromkeys(others)))
        name = "usageMetadata" if protocol == "gemini" else "usage"
        for usage in spoilt(whole[name], odd):
            server.script(Raw(json.dumps(whole | {name: usage, "service_tier": odd})))
            ended = await lab.send(stream=False, max_cost=Decimal("inf"))
            assert (ended.outcome, ended.text) == (Outcome.DONE, "Hi"), (odd, usage)
    await lab.restart()
    rows = await ledger(lab)
    assert len(lab.chat.messages) == 2 * len(rows) == 2 * len(server.requests)
    assert {row.model for row in rows} == {"m", "12"}
    assert all(0 < row.cost.usd < 10 for row in rows)


@pytest.mark.parametrize("odd", [7, {"a": 1}, [1]], ids=str)
@pytest.mark.parametrize("protocol", ["openai-chat", "openai-responses", "anthropic"])
async def test_a_call_with_an_id_of_the_wrong_type_gets_one_of_ours(lab, server, config, protocol, odd):
    config.write_text(lab_config(server, protocol))
    read = call("read", path="a.txt")
    read.id = odd
    server.script(Answer(calls=[read]), "Done")
    assert (await lab.send()).text == "Done"
    await lab.restart()
    assert "alpha" in lab.chat.messages[2].output


@pytest.mark.parametrize("odd", ODD_VALUES, ids=lambda it: str(it)[:9])
@pytest.mark.parametrize("provider", ["mistral", "anthropic", "google"])
async def test_a_lists_field_of_the_wrong_type_is_ignored(lab, server, vendor, provider, odd):
    await vendor(provider)
    fields = """context_length max_completion_tokens max_images capabilities architecture top_provider aliases
        supported_parameters reasoning reasoning_efforts billing_model_name max_input_tokens max_tokens
        inputTokenLimit outputTokenLimit supportedGenerationMethods"""
    prices = {
        "prompt": odd,
        "completion": "0",
        "overrides": [odd, {"prompt": odd, "utc_days": odd, "utc_end": odd}],
    }
    entries = [
        {"id": "a", "name": "a", "pricing": prices} | dict.fromkeys(fields.split(), odd),
        odd,
        {"id": 5},
    ]
    for path in ("/v1/models", "/v1/models?limit=1000", "/v1beta/models?pageSize=1000"):
        server.pages[path] = {"data": entries, "models": entries}
    await read_back(lab, provider)
    [model] = lab.app.catalog.models(lab.app.catalog.providers()[provider])
    expected = 7 if odd == 7 else None
    assert (model.id, model.traits.context_length, model.traits.max_output) == ("a", expected, expected)
