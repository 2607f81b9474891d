"""A cap binds whatever the provider does. The lab's model costs $2 a million tokens in and $10 out."""

import asyncio
import json
import os
import random
import signal
import subprocess
import sys
from datetime import date, timedelta
from decimal import Decimal

import pytest

from tests.app.money import RUN, ledger, set_budget, total
from tests.fakes.wire import Answer, Raw, call
from tests.harness import Harness, lab_config
from tests.llm.serving import point_at
from tests.waiting import until
from tuppence.app.chats.branching import branch
from tuppence.app.runs.options import RunOptions
from tuppence.app.spending import service
from tuppence.core.events import Outcome, StatusChanged
from tuppence.core.messages import Notice
from tuppence.core.requests import CapReached, NewRunCap
from tuppence.core.usage import CostBasis, Price
from tuppence.store import ledger as ledger_module

PROTOCOLS = ["openai-chat", "openai-responses", "anthropic", "gemini", "ollama"]


def steps(count, **answer):
    return [Answer(calls=[call("read", path="a.txt", limit=step + 1)], **answer) for step in range(count)]


async def paused(lab):
    return (await until(lambda: lab.chat.asked))[0].request


@pytest.mark.parametrize(("local", "status", "requests"), [("false", 3, 3), ("true", 0, 9)])
def test_run_holds_a_model_without_a_price_to_the_default_cap(
    config, server, project, local, status, requests
):
    config.write_text(config.read_text().replace("local = false", f"local = {local}"))
    server.script(*steps(8, usage=(50_000, 8000)), "Done")
    done = subprocess.run(
        [*RUN, "--json", "--model", "lab/zeta", "Go"], cwd=project, capture_output=True, text=True
    )
    assert (done.returncode, len(server.requests) - (status == 3)) == (status, requests)
    if status:
        result = done.stdout.splitlines()[-1]
        assert json.loads(result)["cost_usd"] is None
        assert all(words in result for words in ("$15 in and $75 out", "local = true", "Set its price"))


async def test_the_stand_in_price_binds_the_days_cap_and_is_never_spend(lab, server, config):
    set_budget(config, "day = 2")
    server.script(Answer("One", usage=(130_000, 100)), "Priced", "Two")
    await lab.send(model="lab/zeta")
    assert (await total(lab), lab.app.ledger.spending().today) == (0, 0)
    assert (await lab.send(model="lab/m")).text == "Priced"
    run = lab.send(model="lab/zeta")
    assert (await paused(lab)).cap.presumed == Decimal("1.9575")
    await lab.app.spending.set_price("lab/zeta", Price(Decimal(1), Decimal(1)))
    await lab.app.chats.price_past_calls("lab/zeta", Price(Decimal(1), Decimal(1)))
    lab.answer(None)
    assert (await run).text == "Two"


@pytest.mark.parametrize("usage", [(0, 0), (0, 500), (4000, 0)], ids=str)
@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_a_count_of_zero_is_replaced_by_an_estimate(lab, server, config, protocol, usage):
    config.write_text(lab_config(server, protocol))
    server.script(Answer("word " * 500, usage=usage), Answer("Hi", usage=(4000, 500)))
    for text in ("many words " * 2000, "More"):
        await lab.send(text)
    guessed, counted = await ledger(lab)
    assert (guessed.cost.basis, counted.cost.basis) == (CostBasis.ESTIMATED, CostBasis.PRICED)
    assert guessed.estimate.input >= 4000
    assert guessed.estimate.output >= 500


@pytest.mark.parametrize(
    ("price", "extra", "usd", "basis"),
    [
        (2, {"cost": 0}, "0.00022", "priced"),
        (2, {"cost_in_usd_ticks": 0}, "0.00022", "priced"),
        (2, {"cost": 0.00001, "is_byok": True}, "0.00022", "priced"),
        (2, {"cost": 0.5}, "0.5", "reported"),
        (0, {"cost": 0}, "0", "reported"),
    ],
)
async def test_a_cost_of_zero_counts_only_for_a_free_model(lab, server, config, price, extra, usd, basis):
    config.write_text(config.read_text().replace("2.0", str(price)).replace("10.0", str(price)))
    server.script(Answer("Hi", extra_usage=extra))
    await lab.send()
    [row] = await ledger(lab)
    assert (row.cost.usd, row.cost.basis) == (Decimal(usd), basis)


@pytest.mark.parametrize("name", ["day", "month", "run"])
@pytest.mark.parametrize(("edit", "requests"), [("0.01", 1), ("8", 2), ("= mistake", 2)])
async def test_a_cap_changed_in_the_file_holds_from_the_next_call(lab, server, config, name, edit, requests):
    set_budget(config, f"{name} = 9")

    def first(_):
        config.write_text(config.read_text().replace(f"{name} = 9", f"{name} = {edit}"))
        return steps(1, usage=(4000, 500))[0]

    server.script(first, "Done")
    ended = await lab.send(can_ask=False)
    assert (len(server.requests), ended.outcome is Outcome.BUDGET) == (requests, requests == 1)


@pytest.mark.parametrize(("cap", "outcome"), [("0.5", Outcome.BUDGET), ("2", Outcome.DONE)])
async def test_without_its_output_limit_a_call_needs_room_for_the_whole_output(
    lab, server, config, cap, outcome
):
    config.write_text(lab_config(server, "anthropic"))

    def answer(request):
        if "max_tokens" in request.body:
            return Raw({"error": {"message": "max_tokens is not supported; use max_completion_tokens"}}, 400)
        return Answer("Long", usage=(100, 128_000))

    server.script(answer, answer)
    ended = await lab.send(can_ask=False, max_cost=Decimal(cap))
    assert (ended.outcome, await total(lab) <= Decimal(cap)) == (outcome, True)
    assert outcome is Outcome.DONE or "128,000 tokens" in str(ended.error)


@pytest.mark.parametrize(("written", "requests"), [(32_000, 2), (60_000, 1)])
async def test_a_provider_that_ignored_the_limit_is_not_trusted_with_it_again(lab, server, written, requests):
    server.script(*steps(1, usage=(100, written)), "Done")
    await lab.send(can_ask=False, max_cost=Decimal(1))
    assert len(server.requests) == requests


@pytest.mark.parametrize(("cap", "requests"), [("0.03", 0), ("1", 1)])
@pytest.mark.parametrize("model", ["xai/grok-4.7", "lab/grok-4.7"])
async def test_grok_needs_room_for_its_whole_output(lab, server, config, monkeypatch, model, cap, requests):
    if model.startswith("xai"):
        point_at(server, config, monkeypatch, "xai")
    server.script(Answer("Hi", usage=(100, 30_000)))
    await lab.send(model=model, can_ask=False, max_cost=Decimal(cap))
    assert len(server.requests) == requests


@pytest.mark.parametrize("counted_before", [False, True])
@pytest.mark.parametrize(
    ("alphabet", "tokens_each"),
    [("0123456789", 1), ("0123456789abcdef", 0.95), ("龘靐齉爩鱻", 3), ("acgt", 0.5)],
)
async def test_a_cut_streams_estimate_is_above_the_bill_for_dense_text(
    lab, server, alphabet, tokens_each, counted_before
):
    text, earlier = "".join(random.Random(1).choices(alphabet, k=60_000)), 50_000 * counted_before
    if counted_before:
        server.script(Answer("Hi", usage=(earlier, 1)))
        await lab.send()
    server.script(Answer([text[:8000], "more"], cut_after=1))
    await lab.send(text, max_retries=0)
    estimate = (await ledger(lab))[-1].estimate
    assert estimate.input >= earlier + 60_000 * tokens_each
    assert estimate.output >= 8000 * tokens_each


async def test_the_estimate_of_prose_is_well_below_a_token_a_byte(lab, server):
    server.script(Answer(["a", "b"], cut_after=1))
    await lab.send(text := "The quick brown fox jumps over the lazy dog. " * 4000, max_retries=0)
    assert len(text) / 4 < (await ledger(lab))[0].estimate.input < len(text) * 0.65


@pytest.mark.skipif(sys.platform == "win32", reason="it has no Ctrl+Z")
@pytest.mark.parametrize(("cap", "outcome"), [("0.3", Outcome.BUDGET), ("0.39", Outcome.DONE)])
async def test_a_suspended_process_is_named_and_not_waited_for(
    lab, server, config, monkeypatch, cap, outcome
):
    monkeypatch.setattr(ledger_module, "SUSPENDED_AFTER_SECONDS", 3)
    set_budget(config, f"day = {cap}")
    server.script(Answer(["a", "b"], hold_after=1), "Hi")
    with subprocess.Popen([*RUN, "Tidy the shop"], cwd=lab.project) as process:
        try:
            await until(lambda: server.requests)
            lock = next((lab.app.folders.data / "locks").glob(f"process-*-{process.pid}"))
            touched = lock.stat().st_mtime
            run = lab.send(can_ask=False)
            await until(lambda: lock.stat().st_mtime > touched)
            assert not run.done()
            os.kill(process.pid, signal.SIGSTOP)
            ended = await run
            held = lab.app.ledger.spending().held
        finally:
            process.kill()
    holder = f"the chat “Tidy the shop” in shop (process {process.pid})"
    assert holder in [status.detail for status in lab.seen(StatusChanged)]
    assert any(holder in notice.text for notice in lab.messages(Notice))
    assert ended.outcome is outcome
    assert outcome is Outcome.DONE or f"{holder}, which seems suspended" in str(ended.error)
    if outcome is Outcome.DONE:
        assert held + Decimal(server.requests[1].body["max_tokens"]) / 100_000 <= Decimal(cap)


async def test_a_price_of_ones_own_keeps_the_context_length(lab, server):
    server.script("One", "Two")
    await lab.send(model="lab/gpt-6.2-sol")
    before = lab.chat.info.last_counted.context_window
    await lab.app.spending.set_price("lab/gpt-6.2-sol", Price(Decimal(1), Decimal(1)))
    await lab.restart()
    await lab.send()
    assert (lab.chat.info.last_counted.context_window, lab.chat.info.last_counted.rates.input) == (before, 1)
    assert before > 100_000


@pytest.mark.parametrize("how", ["retry", "restart", "branch"])
async def test_a_raised_run_cap_holds_for_a_retry_and_not_for_the_next_message(lab, server, config, how):
    set_budget(config, "run = 0.001")
    server.script(Raw("no", 400), "Hi")
    run = lab.send()
    await paused(lab)
    lab.answer(NewRunCap(Decimal(1)))
    assert (await run).outcome is Outcome.FAILED
    if how == "restart":
        await lab.restart()
    if how == "branch":
        lab.use(await branch(lab.app, lab.app.chats, lab.chat, 1))
    assert (await lab.chat.resume(RunOptions(can_ask=False))).text == "Hi"
    assert (await lab.send("More", can_ask=False)).outcome is Outcome.BUDGET


@pytest.mark.parametrize(("setting", "days"), [("day", 1), ("month", 31), ('keys."lab/"', 31)])
@pytest.mark.parametrize("end", ["time passes", "the setting changes"])
async def test_a_raise_for_a_period_holds_in_every_process_until_it_lapses(
    lab, server, config, closers, monkeypatch, setting, days, end
):
    set_budget(config, f"{setting} = 0.001")
    saved, other = config.read_text(), Harness(lab.project)
    closers.append(other.app.close)
    server.script("One", "Two")
    assert (await other.send(can_ask=False)).outcome is Outcome.BUDGET
    run = lab.send()
    lab.app.spending.raise_for_period((await paused(lab)).cap, Decimal(1))
    lab.app.chats.follow_settings()
    assert [(await run).text, (await other.send(can_ask=False)).text] == ["One", "Two"]
    assert (config.read_text(), len(lab.asked(CapReached))) == (saved, 1)
    if end == "time passes":
        later = date.today() + timedelta(days)
        monkeypatch.setattr(service, "date", type("Later", (date,), {"today": staticmethod(lambda: later)}))
    else:
        config.write_text(saved.replace("0.001", "0.002"))
    assert (await other.send(can_ask=False)).outcome is Outcome.BUDGET


async def test_calls_of_one_process_wait_for_each_other_by_name(lab, server, config):
    set_budget(config, "day = 0.3")
    server.script(first := Answer(["a", "b"], hold_after=1), "Hi")
    earlier = lab.app.chats.new(lab.project).send("Sort the shelves", RunOptions())
    await until(lambda: server.requests)
    run = lab.send()
    await until(
        lambda: "the chat “Sort the shelves” in shop" in [it.detail for it in lab.seen(StatusChanged)]
    )
    first.release.set()
    assert [ended.text for ended in await asyncio.gather(earlier, run)] == ["ab", "Hi"]
