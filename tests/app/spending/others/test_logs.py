import asyncio
import os
import sqlite3
import time
from contextlib import closing
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.app.money import set_budget
from tests.fakes import agent_logs as logs
from tests.fakes.agent_logs import NOON, append, claude_answer, codex_count, codex_start, compact, put_message
from tuppence.app.spending.others import lines
from tuppence.app.spending.others.codex import CodexSession
from tuppence.app.spending.others.list_prices import ListPrices
from tuppence.app.spending.others.service import OtherAgents
from tuppence.core.usage import ModelCall, Usage
from tuppence.llm.pricing import price_for
from tuppence.store.entries import units
from tuppence.store.others.logged import Caller, LogState
from tuppence.store.totals import Grouping, Period


@pytest.fixture
def others(lab, agents_home, home):
    return OtherAgents(home, lab.app.prices, lab.app.reports)


async def counted(others):
    """Each call's input and output after a reading, once the sums are seen to agree with the calls."""
    await others.read()
    entries, reports = [], others.reports(has_ours=False)
    await reports.each_call(Period(), entries.extend)
    sums = (
        len(entries),
        sum(it.call.usage.output for it in entries),
        sum(it.call.cost.usd or 0 for it in entries),
    )
    for grouping in Grouping:
        groups = (await reports.report(Period(), grouping)).groups
        assert tuple(sum(getattr(it, name) for it in groups) for name in ("calls", "output", "usd")) == sums
    return [(it.call.usage.input, it.call.usage.output) for it in entries]


async def costs(others, grouping):
    await others.read()
    return {it.name: it.usd for it in (await others.reports().report(Period(), grouping)).groups}


async def test_each_agent_is_priced_and_grouped_and_no_text_is_kept(others, agents_home, home):
    hour = {"cache_creation": {"ephemeral_1h_input_tokens": 400}}
    answer = claude_answer(1, (1000, 100, 10_000, 1000), text="private words", usage=hour)
    append(
        agents_home / logs.CLAUDE_LOG, logs.claude_result("private words"), answer | {"cwd": "/work/shop/src"}
    )
    append(agents_home / logs.CODEX_LOG, *codex_start("a"), codex_count((9000, 8000, 100)))
    append(agents_home / logs.PI_LOG, logs.pi_start("a"), logs.pi_answer(text="private words"))
    with closing(logs.opencode_database(agents_home / logs.OPENCODE_DB)) as database:
        put_message(database, "m", logs.opencode_answer(reasoning=100))
    claude, codex, opencode, pi = map(Decimal, ("0.01215", "0.00325", "0.006", "0.01"))
    assert await costs(others, Grouping.TOOL) == {
        "claude-code": claude,
        "codex": codex,
        "opencode": opencode,
        "pi": pi,
    }
    assert await costs(others, Grouping.PROJECT) == {
        "/work/shop": claude + opencode + pi,
        "/work/blog": codex,
    }
    assert [*await costs(others, Grouping.MODEL)] == [f"anthropic/{logs.SONNET}", f"openai/{logs.GPT}"]
    assert not any(b"private" in it.read_bytes() for it in home.glob("others.db*"))
    assert os.listdir((agents_home / logs.OPENCODE_DB).parent) == ["opencode.db"]


async def test_they_never_count_against_a_cap_and_can_be_forgotten(
    others, agents_home, lab, config, server, home
):
    set_budget(config, "day = 1\nmonth = 1")
    append(agents_home / logs.CLAUDE_LOG, claude_answer(1, when=time.time(), costUSD=500))
    assert await costs(others, Grouping.TOOL) == {"claude-code": 500}
    server.script("Hi")
    await lab.send("Go")
    assert await costs(others, Grouping.TOOL) == {"claude-code": 500, "tuppence": Decimal("0.0003")}
    await others.forget()
    assert not [*home.glob("others.db*")]
    assert (await others.reports().report(Period(), Grouping.TOOL)).total.calls == 1


@pytest.mark.parametrize("order", [1, -1])
async def test_claude_codes_repeated_lines_count_once_in_any_order(others, agents_home, order):
    first = [
        claude_answer(1, (10, 1, 0, 0)),
        claude_answer(1, (10, 50, 0, 0)),
        claude_answer(0, model="<synthetic>"),
    ]
    aside = [
        claude_answer(1, (10, 99, 0, 0), isSidechain=True, requestId="new"),
        claude_answer(1, (10, 1, 0, 0)),
    ]
    aside.append(claude_answer(2, (20, 2, 0, 0), NOON + 1, isSidechain=True))
    aside.append({"type": "progress", "data": {"message": claude_answer(3, (30, 3, 0, 0), NOON + 2)}})
    for name, records in [("a", first), ("b", aside)][::order]:
        append(agents_home / f".claude/projects/p/{name}.jsonl", *records)
        calls = await counted(others)
    assert calls == [(10, 50), (20, 2), (30, 3)]


async def test_a_log_may_grow_be_rewritten_moved_and_deleted(others, agents_home):
    one, two, three = (claude_answer(it, (it, it, 0, 0), NOON + it) for it in (1, 2, 3))
    log = append(agents_home / logs.CLAUDE_LOG, one, compact(two)[:90])
    assert (await counted(others), (await others.read()).damaged) == ([(1, 1)], 0)
    append(log, compact(two)[90:])
    assert await counted(others) == [(1, 1), (2, 2)]
    log.write_text("")
    append(log, three, two, one)
    assert await counted(others) == [(1, 1), (2, 2), (3, 3)]
    log = log.rename(log.with_name("b.jsonl"))
    assert len(await counted(others)) == 3
    log.unlink()
    assert len(await counted(others)) == 3


async def test_damaged_lines_are_skipped_and_counted_once(others, agents_home):
    damaged = [
        "{oops\n",
        "[1]\n",
        "\0\0\0\n",
        "[" * 9999 + "\n",
        compact(logs.claude_result("cut"))[:-9] + "\n",
    ]
    damaged += [
        claude_answer(5, (-1, 1, 0, 0)),
        claude_answer(6, (10**30, 1, 0, 0)),
        claude_answer(7) | {"timestamp": None},
    ]
    whole = compact(claude_answer(1, text="half an emoji: \ud83d"))
    log = append(agents_home / logs.CLAUDE_LOG)
    log.write_text(f"\ufeff{whole}\r\n\r\n", encoding="utf-8", newline="")
    append(log, *damaged)
    assert (await others.read()).remarks == [f"Skipped 8 damaged lines, in {log.resolve()}."]
    append(log, claude_answer(2, (1000.0, "100", 0, 0)), "{}\r{}\r")
    assert (await counted(others), (await others.read()).damaged) == ([(1000, 100)] * 2, 9)


@pytest.mark.parametrize("seconds_per_line", [0, 2])
async def test_codexs_totals_and_forks_count_once(others, agents_home, seconds_per_line):
    totals = (100, 0, 10), (100, 0, 10), (300, 100, 30)
    start = codex_start("fork", later := NOON + 999, forked_from_id="a")
    replay = [codex_count(it, when=later + seconds_per_line * at) for at, it in enumerate(totals, 1)]
    fork = *start, *codex_start("a", later), *replay, codex_count((700, 300, 70), when=later + 9)
    append(agents_home / ".codex/archived_sessions/fork.jsonl", *fork)
    log = append(agents_home / logs.CODEX_LOG, *codex_start("a"), codex_count(totals[0], totals[0]))
    await others.read()
    append(log, codex_count(totals[1], totals[1], NOON + 1), codex_count(totals[2], when=NOON + 2))
    append(log.with_name("alike.jsonl"), *codex_start("b"), codex_count(totals[0], when=NOON + 3))
    assert await counted(others) == [(100, 10), (200, 20), (100, 10), (400, 40)]
    assert [*await costs(others, Grouping.MODEL)] == [f"openai/{logs.GPT}"]


async def test_a_fork_of_pi_counts_only_its_own_calls(others, agents_home):
    log = append(agents_home / logs.PI_LOG, logs.pi_start("a"), logs.pi_answer())
    append(log.with_name("b.jsonl"), logs.pi_start("b"), logs.pi_answer(), logs.pi_answer(when=NOON + 1))
    assert await counted(others) == [(1000, 100)] * 2


async def test_opencode_is_read_while_in_use_and_across_its_stores(others, agents_home):
    path, first = agents_home / logs.OPENCODE_DB, logs.opencode_answer((1, 1, 0, 0))
    append(path.parent / "storage/message/ses_a/m1.json", first)
    with closing(logs.opencode_database(path)) as database:
        put_message(database, "m1", first)
        put_message(database, "forked", first, "ses_b")
        put_message(database, "m2", logs.opencode_answer((2, 1, 0, 0), NOON + 1))
        put_message(database, "bad", "{oops")
        assert await counted(others) == [(1, 1), (2, 1)]
        put_message(database, "m2", logs.opencode_answer((2, 9, 0, 0), NOON + 1), updated=NOON + 5)
        database.execute("CREATE TABLE session_message (id, session_id, type, data)")
        newer = {"model": {"id": "acme-1", "providerID": "acme"}, "time": {"created": NOON * 1000 + 2000}}
        newer["tokens"] = {"input": 3, "output": -1, "reasoning": 4}
        database.execute("INSERT INTO session_message VALUES ('m3', 's', 'assistant', ?)", (compact(newer),))
        database.execute("BEGIN IMMEDIATE")
        put_message(database, "unsaved", logs.opencode_answer(when=NOON + 9))
        assert await counted(others) == [(1, 1), (2, 9), (3, 3)]
    assert (await others.read()).damaged == 1
    unpriced = (await others.reports().report(Period(), Grouping.MODEL)).groups[-1]
    assert (unpriced.name, unpriced.cost.usd) == ("acme/acme-1", None)


async def test_a_bad_log_is_named_and_a_damaged_store_is_rebuilt(others, agents_home, home):
    append(agents_home / logs.OPENCODE_DB, "not a database\n" * 99)
    append(agents_home / logs.CLAUDE_LOG, claude_answer(1))
    (home / "others.db").write_bytes(b"junk" * 999)
    assert "opencode.db: file is not a database" in (await others.read()).remarks[0]
    assert await counted(others) == [(1000, 100)]


async def test_a_call_without_a_price_gets_one_when_the_table_has_it(others, agents_home, home):
    append(agents_home / logs.CLAUDE_LOG, claude_answer(1))
    await others.read()
    with closing(sqlite3.connect(home / "others.db")) as database, database:
        database.execute("UPDATE calls SET cost = NULL")
    assert await costs(others, Grouping.TOOL) == {"claude-code": Decimal("0.0045")}


async def test_a_stopped_reading_is_finished_by_the_next(others, agents_home):
    append(agents_home / logs.CLAUDE_LOG, *(claude_answer(it, text="x" * 9000) for it in range(500)))
    append(agents_home / logs.PI_LOG, *(logs.pi_answer(when=NOON + it) for it in range(500)))
    shares = []
    reading = asyncio.ensure_future(others.read(lambda share: (shares.append(share), reading.cancel())))
    await asyncio.wait([reading])
    assert (reading.cancelled(), 0 < shares[0] < 1) == (True, True)
    assert len(await counted(others)) == 1000


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow], max_examples=40)
@given(st.lists(st.integers(0, 2000), max_size=5))
def test_a_log_reads_the_same_wherever_its_writing_pauses(tmp_path, cuts):
    counts = [codex_count((it * 100, it, it * 10), when=NOON + it) for it in range(1, 8)]
    text = "".join(f"{compact(it)}\n" for it in (*codex_start("a"), *counts))
    log, state, calls = tmp_path / "log.jsonl", LogState(), {}
    for cut in (*sorted(cuts), len(text)):
        log.write_text(text[:cut])
        [(found, state, _)] = lines.read_lines(CodexSession, str(log), "", state)
        calls |= {(it.family, it.variant): (it.caller.model, it.counts[0]) for it in found}
    assert ([*calls.values()], state.damaged) == ([(logs.GPT, 100)] * 7, 0)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(
    st.sampled_from([f"anthropic/{logs.SONNET}", "openai/gpt-5.4", "deepseek/deepseek-chat"]),
    st.tuples(*[st.sampled_from([0, 7, 5000, 200_000, 200_001, 272_001])] * 6),
    st.integers(0, 86_400),
)
def test_list_prices_agree_with_our_own_pricing(lab, ref, counts, later):
    usage, when = Usage(*counts), NOON + later
    price = price_for(lab.app.catalog.model(ref), when, usage.input)
    saved = ModelCall(started=when, provider="", model="", usage=usage, rates=price).saved
    priced = ListPrices(lab.app.prices).of(Caller("", "", *ref.split("/")), when, counts, None)
    assert priced == (units(price.of(usage)), units(saved))


async def test_fast_mode_has_its_own_price(others, agents_home):
    append(agents_home / logs.CLAUDE_LOG, claude_answer(1, model="claude-opus-4-8", usage={"speed": "fast"}))
    assert await costs(others, Grouping.TOOL) == {"claude-code": Decimal("0.015")}


async def test_claude_codes_advisor_counts_once_under_its_own_model(others, agents_home):
    own = {"type": "message", "input_tokens": 500, "output_tokens": 50}
    advice = {
        "type": "advisor_message",
        "model": "claude-opus-4-7",
        "input_tokens": 9000,
        "output_tokens": 800,
    }
    answer = claude_answer(1, usage={"iterations": [own, advice, own, advice]})
    append(agents_home / logs.CLAUDE_LOG, claude_answer(1), answer, answer)
    assert sorted(await counted(others)) == [(1000, 100), (9000, 800), (9000, 800)]
    assert (await costs(others, Grouping.MODEL))["anthropic/claude-opus-4-7"] == Decimal("0.13")


@pytest.mark.parametrize("is_in_totals", [False, True])
async def test_codexs_summary_counts_once_whether_or_not_its_totals_hold_it(
    others, agents_home, is_in_totals
):
    def response(id, sent):
        usage = {"input_tokens": sent, "output_tokens": 10}
        return logs.codex_line("token_usage_record", {"response_id": id, "usage": usage})

    log, totals = agents_home / logs.CODEX_LOG, (100, 0, 10)
    append(log, *codex_start("a"), response("r1", 100), codex_count(totals), response("r2", 700))
    await others.read()
    append(
        log,
        codex_count((800, 0, 20) if is_in_totals else totals),
        logs.codex_line("compacted", {"message": "", "compaction_response_id": "r2"}),
    )
    assert sorted(await counted(others)) == [(100, 10), (700, 10)]


async def test_pis_summaries_count_in_its_own_folder_of_sessions(others, agents_home, monkeypatch):
    monkeypatch.setenv("PI_CODING_AGENT_SESSION_DIR", str(agents_home / "mine"))
    usage = {"input": 9000, "output": 500, "cost": {"total": 0.25}}
    append(
        agents_home / "mine/a.jsonl",
        logs.pi_start("a"),
        logs.pi_answer(),
        {"type": "compaction", "timestamp": logs.stamp(NOON + 1), "usage": usage},
        {"type": "model_change", "provider": "openai", "modelId": "gpt-5"},
        {"type": "branch_summary", "timestamp": logs.stamp(NOON + 2), "usage": usage},
    )
    spent = await costs(others, Grouping.MODEL)
    assert spent == {f"anthropic/{logs.SONNET}": Decimal("0.26"), "openai/gpt-5": Decimal("0.25")}


async def test_opencodes_summaries_count(others, agents_home):
    with closing(logs.opencode_database(agents_home / logs.OPENCODE_DB)) as database:
        database.execute("CREATE TABLE session_message (id, session_id, type, data)")
        row = "msg_1", "ses_a", "compaction", compact(logs.opencode_answer())
        database.execute("INSERT INTO session_message VALUES (?, ?, ?, ?)", row)
    assert await counted(others) == [(1000, 100)]


async def test_a_compressed_log_is_not_left_out_in_silence(others, agents_home):
    append(agents_home / f"{logs.CODEX_LOG}.zst", "packed")
    assert ".jsonl.zst: it is compressed" in (await others.read()).remarks[-1]
