import asyncio
import json
import random
import subprocess
import threading
import time
from decimal import Decimal

import pytest

from tests.app.money import RUN, ledger, set_budget, total
from tests.fakes.wire import Answer, Raw, call
from tests.harness import Harness
from tests.waiting import until
from tuppence.app.runs.options import RunOptions
from tuppence.core.events import Outcome
from tuppence.core.messages import Notice
from tuppence.core.requests import NewRunCap
from tuppence.core.usage import CostBasis


class Biller:
    """A provider that keeps its own bill, and writes as much as it is allowed to."""

    def __init__(self, seed, faults):
        self.chance, self.faults = random.Random(seed), faults
        self.bill, self.lock = Decimal(0), threading.Lock()

    def __call__(self, request):
        with self.lock:
            fault = self.chance.choice([None, None, *self.faults])
            if fault == "busy":
                return Raw("busy", 503)
            wanted, limit = self.chance.choice([20, 300, 900, 10**6]), request.body["max_tokens"]
            tokens, words = len(request.content) // 3, min(wanted, limit)
            cut = self.chance.randrange(1, 4) if fault == "cut" else None
            pieces = ["abc " * (words // 4)] * 4
            self.bill += (tokens * 2 + (words // 4 * cut if cut else words) * 10) / Decimal(10**6)
            calls = [call("read", path="a.txt", limit=self.chance.randrange(1, 10**6))] * (wanted <= limit)
            return Answer(pieces, calls, usage=(tokens, words), length=wanted > limit, cut_after=cut)


@pytest.mark.parametrize("faults", [(), ("busy",), ("busy", "cut")], ids=str)
@pytest.mark.parametrize("seed", range(4))
async def test_the_bill_never_passes_the_cap_and_the_ledger_is_never_below_it(
    lab, server, config, closers, seed, faults
):
    cap = Decimal(random.Random(seed).randrange(5, 90)) / 100
    set_budget(config, f"day = {cap}")
    biller = Biller(seed, faults)
    server.script(*[biller] * 2000)
    others = [Harness(lab.project) for _ in range(2)]
    closers += [other.app.close for other in others]

    async def work(harness):
        chat = harness.app.chats.new(lab.project)
        while (
            await chat.send("Go on", RunOptions(can_ask=False, max_retries=2))
        ).outcome is not Outcome.BUDGET:
            pass

    await asyncio.gather(*(work(harness) for harness in [lab, *others] * 2))
    spent = await total(lab)
    assert cap / 3 < biller.bill <= spent
    assert biller.bill <= cap
    if "cut" not in faults:
        assert spent == biller.bill
    assert len(await ledger(lab)) == len(server.requests)
    assert lab.app.ledger.spending().held == 0


@pytest.mark.parametrize("seed", range(4))
async def test_stops_at_any_moment_keep_the_bill_under_the_cap(lab, server, config, seed):
    set_budget(config, "month = 0.2")
    chance, bill = random.Random(seed), []

    def answer(request):
        words, tokens = min(200, request.body["max_tokens"]), len(request.content) // 3
        bill.append((tokens * 2 + words * 10) / Decimal(10**6))  # in full, though it is stopped
        return Answer(["abc "] * words, usage=(tokens, words), interval=0.0001)

    server.script(*[answer] * 500)
    while True:
        lab.use(lab.app.chats.new(lab.project))
        run = lab.send(can_ask=False)
        await asyncio.sleep(chance.random() / 30)
        lab.chat.stop()
        if (await run).outcome is Outcome.BUDGET:
            break
    assert 0 < sum(bill) <= await total(lab) <= Decimal("0.2")


async def test_separate_processes_share_a_cap(lab, server, config):
    set_budget(config, "day = 0.5")
    biller = Biller(1, ("busy",))
    server.script(*[biller] * 2000)
    options = {"cwd": lab.project, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    runs = [subprocess.Popen([*RUN, "Go"], **options) for _ in range(4)]
    assert 3 in await asyncio.to_thread(lambda: [run.wait() for run in runs])
    assert await total(lab) == biller.bill <= Decimal("0.5")


async def test_a_crashed_processs_reservation_becomes_an_estimate(lab, server, config):
    set_budget(config, "day = 0.3")
    server.script(Answer(["a", "b"], hold_after=1), "Hi")
    with subprocess.Popen([*RUN, "Go"], cwd=lab.project) as process:
        await until(lambda: server.requests)
        assert lab.app.ledger.spending().held > Decimal("0.29")
        run = lab.send()
        await until(lambda: "waiting_for_budget" in lab.statuses())
        process.kill()
    assert (await run).text == "Hi"
    assert [call.cost.basis for call in await ledger(lab)] == [CostBasis.ESTIMATED, CostBasis.PRICED]
    assert lab.app.ledger.spending().held == 0


async def test_the_default_cap_is_five_dollars_and_raising_it_holds_for_one_run(lab, server):
    dear = Answer(calls=[call("list")], usage=(100, 499_900))
    server.script(dear, "Done.", dear)
    run = lab.send()
    [asked] = await until(lambda: lab.chat.asked)
    assert (asked.request.cap.limit, len(server.requests)) == (5, 1)
    lab.answer(NewRunCap(Decimal(12)))
    assert (await run).text == "Done."
    assert (await lab.send(can_ask=False)).outcome is Outcome.BUDGET


async def test_an_answer_that_a_cap_cut_short_goes_on_once_it_is_raised(lab, server, config):
    set_budget(config, "day = 0.025")
    server.script(Answer("First half", length=True, usage=(900, 1000)), "second half")
    run = lab.send()
    [asked] = await until(lambda: lab.chat.asked)
    assert 256 <= server.requests[0].body["max_tokens"] < 2000
    await lab.app.settings.change({asked.request.cap.setting: 1.0})
    lab.answer(None)
    assert (await run).text == "second half"
    assert "day = 1.0" in config.read_text()


async def test_a_keys_cap_binds_that_key_alone_and_yesterday_does_not_count(lab, server, config, monkeypatch):
    set_budget(config, 'day = 1.5\nkeys = { "lab/Work" = 1 }')
    provider = lab.app.catalog.providers()["lab"]
    server.script(*[Answer("Hi", usage=(0, 100_000))] * 2, "Hi")
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda now=time.time: now() - 40 * 86_400)
        await lab.send("long ago")
    key = lab.app.credentials.hold(provider, "Work", "secret-1")
    await lab.send("today")
    assert "the key lab/Work this month" in str((await lab.send("more", can_ask=False)).error)
    await lab.app.credentials.remove(key)
    assert (await lab.send("more", can_ask=False)).text == "Hi"


async def test_a_limit_that_is_too_high_for_the_model_is_lowered(lab, server):
    def answer(request):
        return (
            Raw({"error": "max_tokens must be at most 8192"}, 400)
            if request.body["max_tokens"] > 8192
            else "Hi"
        )

    server.script(*[answer] * 4)
    assert [(await lab.send(text)).text for text in "ab"] == ["Hi", "Hi"]
    assert [request.body["max_tokens"] for request in server.requests] == [32_000, 16_000, 8000, 8000]


async def test_a_local_model_is_never_capped(lab, server, config):
    set_budget(config, "run = 0\nday = 0")
    server.script("Hi")
    assert (await lab.send(model="ollama/m")).text == "Hi"
    assert not lab.messages(Notice)


def test_run_refuses_an_unpriced_model_under_the_users_cap_and_otherwise_says_so(config, server, project):
    def run(*arguments):
        return subprocess.run(
            [*RUN, "--json", "--model", "lab/zeta", *arguments], cwd=project, capture_output=True, text=True
        )

    refused = run("--max-cost", "1", "Go")
    assert (refused.returncode, json.loads(refused.stdout.splitlines()[-1])["outcome"], server.requests) == (
        3,
        "budget",
        [],
    )
    server.script("Hi")
    allowed = run("Go")
    assert (allowed.returncode, json.loads(allowed.stdout.splitlines()[-1])["cost_usd"]) == (0, None)
    assert "stand-in price" in allowed.stderr


async def test_thinking_that_comes_back_unseen_and_uncounted_cannot_pass_the_cap(lab, server):
    server.script(
        Answer("", [call("read", path="a.txt")], thinking="In short.", usage=(1000, 8000)),
        lambda request: Answer("Done", usage=(9050, request.body["max_tokens"])),
    )
    await lab.send(max_cost=Decimal("0.12"))
    assert len(server.requests) == 2
    assert await total(lab) <= Decimal("0.12")
