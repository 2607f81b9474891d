from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fakes.wire import Raw
from tests.llm.serving import point_at
from tests.waiting import PATIENCE
from tuppence.app.providers import balances
from tuppence.llm.clients import endpoint

PATHS = {"openrouter": "/v1/key", "deepseek": "/v1/user/balance"}


@pytest.fixture
def ask(lab, server, config, monkeypatch):
    async def ask(id, answer):
        point_at(server, config, monkeypatch, id)
        lab.app.settings.load()
        server.pages[PATHS[id]] = answer
        client = await lab.app.connections.client_for(lab.app.catalog.providers()[id])
        return await balances.balance_from(client)

    return ask


def account(*sums, **others):
    return {"balance_infos": [{"currency": it, "total_balance": total} for total, it in sums], **others}


WORKSPACE = {"scope": "workspace", "remaining_usd": -0.001, "limit_usd": 1500, "reset_interval": "weekly"}


@pytest.mark.parametrize(
    ("id", "answer", "text", "is_used_up"),
    [
        (
            "openrouter",
            {"data": {"limit": None, "limit_remaining": None, "usage": 0.004}},
            "spent <0.01 USD in all",
            False,
        ),
        (
            "openrouter",
            {"data": {"limit": 5, "limit_remaining": 0}},
            "0.00 USD left of this key's limit of 5.00",
            True,
        ),
        (
            "openrouter",
            {"data": {"limit": 50, "limit_remaining": 40, "effective_budget": WORKSPACE}},
            "0.00 USD left of the workspace's weekly limit of 1,500.00 USD",
            True,
        ),
        ("deepseek", account(("110.00", "CNY"), ("2.5", "USD")), "balance: 110.00 CNY and 2.50 USD", False),
        ("deepseek", account(("-0.30", "USD"), is_available=False), "-0.30 USD", True),
    ],
)
async def test_a_figure_says_what_it_is(ask, id, answer, text, is_used_up):
    balance = await ask(id, answer)
    assert text in balance.text
    assert balance.when
    assert balance.is_used_up is is_used_up


@pytest.mark.parametrize("id", PATHS)
async def test_an_odd_answer_gives_a_short_message_and_no_figure(ask, server, id, monkeypatch):
    amounts = [None, "lots", "NaN", "1e999", True, [], 10**400, "9" * 10_000]
    for answer in (
        *({"data": {"limit": 5, "limit_remaining": it}, **account((it, "USD"))} for it in amounts),
        account(("1", "<b>")),
        account(*[("1", "USD")] * 1000),
        *map(Raw, ("null", "[]", '"text"', "{}", "", "<html>" + "x" * 10_000, " " * 17 * 2**20)),
        *(Raw("key-0123456789 " * 1000, status) for status in (401, 404, 500)),
        Raw("", 302, headers={"location": f"{server.url}/elsewhere"}),
    ):
        balance = await ask(id, answer)
        assert balance.text.startswith("No balance")
        assert len(balance.text) < 120
        assert not balance.when
    assert {it.path for it in server.lookups} == {PATHS[id]}
    monkeypatch.setattr(endpoint, "LOOKUP_SECONDS", 0.05)
    assert "Could not reach" in (await ask(id, lambda _: server.closing.wait(PATIENCE) and {})).text


_NAMES = "data effective_budget remaining_usd limit_usd limit limit_remaining limit_reset usage scope"
_FIELDS = st.sampled_from([*_NAMES.split(), "balance_infos", "currency", "total_balance"])
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just("USD"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_FIELDS, inner),
    max_leaves=8,
)


@given(st.dictionaries(_FIELDS, _JSON))
def test_any_json_is_read_briefly_or_refused(fields):
    for _, read in balances._FORMATS.values():
        with suppress(ValueError):
            assert len(read({"data": fields, "balance_infos": [fields]})[0]) < 200
