import csv
import json
import subprocess
import sys
import threading
from decimal import Decimal
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.app.money import ledger, set_budget, total
from tests.fakes import searches
from tests.fakes.searches import MODELS, TEXT, URL, searched, streamed, vendor_config
from tests.fakes.wire import Answer, Raw, call
from tests.harness import Harness
from tests.waiting import PATIENCE, until
from tuppence.core.events import Outcome, TextDelta
from tuppence.core.messages import ToolResult, ToolStatus
from tuppence.core.requests import CapReached, NewRunCap
from tuppence.core.usage import CostBasis, Price, Purpose
from tuppence.llm.clients.searching import FORMATS
from tuppence.llm.models.providers import BUILT_IN

TOKENS = Decimal("0.003")  # 1,000 in and 100 out
SEARCH = partial(Answer, calls=[call("web_search", query="flask 4")])


@pytest.fixture
def chat_with(config, server, project, closers, monkeypatch):
    def start(vendor, budget="", **settings):
        monkeypatch.setenv(BUILT_IN[vendor].key_variables[0], "test-key-0123456789")
        config.write_text(vendor_config(server, vendor, **settings) + '[permission]\nweb_search = "allow"\n')
        set_budget(config, budget)
        lab = Harness(project)
        closers.append(lambda: lab.app.close())
        return lab

    return start


async def search_calls(lab):
    return [it for it in await ledger(lab) if it.purpose is Purpose.SEARCH]


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize(
    ("vendor", "count", "fees"),
    [
        ("anthropic", 1, "0.01"),
        ("openai", 2, "0.02"),
        ("google", 3, "0.042"),
        ("google", 12, "0.168"),
        ("xai", 4, "0.02"),
        ("openrouter", 1, "0.007"),
    ],
)
async def test_a_search_is_a_call_of_its_own_with_its_real_fees(
    chat_with, server, vendor, count, fees, stream
):
    lab = chat_with(vendor, stream=stream)
    server.script(SEARCH(), searched(vendor, count, stream), "Done")
    assert (await lab.send()).outcome is Outcome.DONE
    [result], [booked] = lab.messages(ToolResult), await search_calls(lab)
    assert TEXT in result.output
    assert URL in result.output
    assert result.detail.items[0] == (URL, "Changes · flask.example")
    assert (booked.searches, booked.search_fees, booked.position) == (count, Decimal(fees), 2)
    assert booked.cost.usd == TOKENS + Decimal(fees)
    metrics = lab.chat.info.last_run
    assert (metrics.cost.usd, metrics.search_fees) == (await total(lab), Decimal(fees))
    assert lab.app.ledger.spending().held == 0
    assert TEXT not in "".join(it.text for it in lab.seen(TextDelta))
    request = server.requests[1]
    assert len(request.body["tools"]) == 1
    assert b"flask 4" in request.content
    assert str(lab.project).encode() not in request.content


async def test_requests_and_answers_have_the_shapes_of_the_sdks(chat_with, server):
    from anthropic.types import Message, WebSearchTool20250305Param
    from google.genai import types
    from openai.types.responses import ResponseIncludable, WebSearchToolParam
    from openai.types.responses.response import ToolUsageWebSearch
    from openai.types.responses.response_create_params import ResponseCreateParamsBase
    from pydantic import TypeAdapter

    def fields(vendor):
        terms = BUILT_IN[vendor].dialect.search
        return FORMATS[terms.protocol].fields(terms)

    for vendor, kind in (("anthropic", WebSearchTool20250305Param), ("openai", WebSearchToolParam)):
        [tool] = fields(vendor)["tools"]
        assert TypeAdapter(kind).validate_python(tool) == tool
    assert fields("openai").keys() <= ResponseCreateParamsBase.__annotations__.keys()
    TypeAdapter(list[ResponseIncludable]).validate_python(fields("openai")["include"])
    assert types.Tool.model_validate(fields("google")["tools"][0]).google_search is not None
    assert Message.model_validate(searches.anthropic()[0]).usage.server_tool_use.web_search_requests == 1
    assert (
        ToolUsageWebSearch.model_validate(searches.openai()[0]["tool_usage"]["web_search"]).num_requests == 1
    )
    assert types.GenerateContentResponse.model_validate(searches.google()[0]).candidates[0].grounding_metadata


async def test_gemini_2_pays_one_fee_and_its_queries_are_shown(chat_with, server):
    lab = chat_with("google", model="gemini-2.5-flash")
    server.script(SEARCH(), searched("google", 3), "Done")
    await lab.send()
    assert [it.search_fees for it in await search_calls(lab)] == [Decimal("0.035")]
    assert lab.messages(ToolResult)[0].detail.items[-1][0] == "https://www.google.com/search?q=q+2"


@pytest.mark.parametrize("budget", ["run = 0.2", "day = 0.2"])
async def test_a_search_whose_ceiling_passes_a_cap_is_not_sent(chat_with, server, budget):
    lab = chat_with("google", budget)  # the tokens would fit, but not with ten fees
    server.script(SEARCH())
    ended = await lab.send(can_ask=False)
    assert (ended.outcome, len(server.requests)) == (Outcome.BUDGET, 1)
    assert "10 searches and 50,000 tokens" in str(ended.error)
    assert lab.app.ledger.spending().held == 0


async def test_raising_the_cap_lets_the_search_go(chat_with, server):
    lab = chat_with("google", "run = 0.2")
    server.script(SEARCH(), searched("google"), "Done")
    running = lab.send()
    await until(lambda: lab.asked(CapReached))
    lab.answer(NewRunCap(Decimal(1)))
    assert (await running).outcome is Outcome.DONE
    assert len(await search_calls(lab)) == 1


@pytest.mark.parametrize("how", ["stopped", "cut"])
@pytest.mark.parametrize("vendor", MODELS)
async def test_an_unfinished_search_is_booked_at_its_ceiling(chat_with, server, vendor, how):
    lab, release = chat_with(vendor), threading.Event()

    def events():
        yield searches.ANSWERS[vendor]()[1][0]
        release.wait(PATIENCE * (how == "stopped"))

    server.script(SEARCH(), streamed(events()), "Done")
    running = lab.send(max_retries=0)
    if how == "stopped":
        await until(lambda: len(server.requests) == 2)
        held = lab.app.ledger.spending().held
        lab.chat.stop()
    ended = await running
    release.set()
    [booked], terms = await search_calls(lab), BUILT_IN[vendor].dialect.search
    assert ended.outcome is (Outcome.STOPPED if how == "stopped" else Outcome.DONE)
    assert (booked.cost.basis, booked.search_fees) == (CostBasis.ESTIMATED, terms.fee * terms.most)
    assert booked.estimate.input > terms.tokens
    assert how == "cut" or booked.cost.usd <= held
    assert lab.app.ledger.spending().held == 0


async def test_a_refused_or_failed_search_has_no_fee_and_the_run_goes_on(chat_with, server):
    lab = chat_with("anthropic")
    error = {"type": "web_search_tool_result_error", "error_code": "unavailable"}
    refusal = Raw({"error": {"message": "Web search is not enabled"}}, 400)
    server.script(SEARCH(), refusal, SEARCH(), streamed(searches.anthropic(0, error)[1]), "Done")
    assert (await lab.send()).outcome is Outcome.DONE
    refused, failed = lab.messages(ToolResult)
    assert refused.status is failed.status is ToolStatus.FAILED
    assert "not enabled" in refused.output
    assert "unavailable" in failed.output
    assert [(it.searches, it.cost and it.cost.usd) for it in await search_calls(lab)] == [
        (0, None),
        (0, TOKENS),
    ]


async def test_a_sub_agents_search_is_paid_by_its_parent(chat_with, server):
    lab = chat_with("openai")
    server.script(Answer(calls=[call("task", prompt="Look")]), SEARCH(), searched("openai"), "Found", "Done")
    await lab.send()
    metrics = lab.chat.info.last_run
    assert (metrics.searches, metrics.cost.usd) == (1, await total(lab))


async def test_the_fee_of_a_model_without_a_price_is_booked_and_outlasts_a_late_price(chat_with, server):
    lab = chat_with("openai", model="zeta", priced=False)
    server.script(SEARCH(), searched("openai"), "Done")
    await lab.send()
    assert await total(lab) == Decimal("0.01")
    await lab.app.ledger.apply_price("openai", "zeta", Price(Decimal(2), Decimal(10)))
    assert [it.cost.usd for it in await search_calls(lab)] == [Decimal("0.013")]
    assert await total(lab) == Decimal("0.0136")


async def test_usage_shows_the_fees_in_each_form(chat_with, server, project):
    def usage(*options):
        command = [sys.executable, "-m", "tuppence", "usage", *options]
        return subprocess.run(command, cwd=project, capture_output=True, check=True, text=True).stdout

    lab = chat_with("openai")
    server.script(SEARCH(), searched("openai", 2), "Done")
    await lab.send()
    assert "includes $0.0200 in fees for 2 web searches" in usage()
    assert [it["search_fees_usd"] for it in json.loads(usage("--json"))["calls"]] == [0, 0.02, 0]
    assert [it["searches"] for it in csv.DictReader(usage("--csv").splitlines())] == ["0", "2", "0"]


_NAMES = st.sampled_from(
    [
        "message",
        "usage",
        "server_tool_use",
        "web_search_requests",
        "delta",
        "citation",
        "content",
        "content_block",
        "citations",
        "type",
        "url",
        "title",
        "response",
        "output",
        "item",
        "annotations",
        "action",
        "results",
        "candidates",
        "groundingMetadata",
        "webSearchQueries",
        "groundingChunks",
        "web",
        "uri",
        "choices",
        "url_citation",
    ]
)
_LEAVES = (
    st.none()
    | st.integers()
    | st.sampled_from([URL, "file:///a", "web_search_call", "web_search_tool_result"])
)
_JSON = st.recursive(_LEAVES, lambda it: st.lists(it, max_size=3) | st.dictionaries(_NAMES, it, max_size=4))


@given(st.dictionaries(_NAMES, _JSON, max_size=5))
def test_json_of_any_shape_gives_only_web_pages_and_a_sane_count(data):
    for kind in FORMATS.values():
        (reader := kind()).read(data)
        assert {it.url for it in reader.found.sources} <= {URL}
        assert 0 <= reader.found.searches <= 1000
