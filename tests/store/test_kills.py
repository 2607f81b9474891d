"""Kills `tuppence run` at seeded points. `TUPPENCE_KILLS=200` is the long form."""

import asyncio
import os
import random
import subprocess
import sys
import time
from decimal import Decimal

import pytest

from tests.app.money import ledger
from tests.fakes.wire import Answer, call
from tests.harness import lab_config
from tuppence.core.events import Outcome, ToolStarted
from tuppence.core.messages import AssistantMessage, Notice, ToolResult, ToolStatus
from tuppence.core.usage import CostBasis

KILLS = int(os.environ.get("TUPPENCE_KILLS", "4"))
PROTOCOLS = ("openai-chat", "anthropic", "openai-responses", "gemini")
STEPS = 3
LINES = 24  # about as many as a whole run prints
PRICE_OF_A_CALL = Decimal("0.0003")


def answers():
    for step in range(STEPS):
        calls = [
            call("read", path="a.txt"),
            call("write", path=f"made-{step}", content="x"),
            call("shell", command=f"echo {step} >> ran"),
        ]
        yield Answer(["Step ", f"{step}."], calls[step % 2 :], interval=0.002)
    yield Answer(["All ", "done."], interval=0.002)


def run_and_kill(project, chance):
    """The kill comes a moment after one of the run's lines, or during its start. Gives all that it printed."""
    command = [sys.executable, "-m", "tuppence", "run", "--json", "--mode", "auto", "Go"]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, text=True) as process:
        lines = [process.stdout.readline() for _ in range(chance.randint(0, LINES))]
        time.sleep(chance.choice([0, 0.002, 0.02]) * chance.random() if lines else chance.random() / 2)
        process.kill()
        return "".join(lines) + process.stdout.read()


@pytest.mark.parametrize("seed", range(KILLS))
async def test_a_killed_run_loses_nothing_and_its_chat_goes_on(lab, server, config, project, seed):
    config.write_text(lab_config(server, PROTOCOLS[seed % len(PROTOCOLS)]))
    script = list(answers())
    server.script(*script)
    printed = await asyncio.to_thread(run_and_kill, project, random.Random(seed))
    await asyncio.to_thread(server.drain)  # a request may have been on its way
    asked, has_ended = len(server.requests), '"type": "result"' in printed
    assert '"outcome": "failed"' not in printed

    lab.app.settings.load()
    if not (chats := await lab.app.index.all()):
        assert (asked, os.listdir(project)) == (0, ["a.txt"])
        return
    [info] = chats
    lab.use(lab.app.chats.open(info.id))

    # An answer is surely finished once the next request, or the result, has left the process.
    finished = asked if has_ended else max(asked - 1, 0)
    saved, results = lab.messages(AssistantMessage), lab.messages(ToolResult)
    assert lab.chat.messages[0].text == "Go"
    assert finished <= len(saved) <= asked
    assert [it.text for it in saved] == ["".join(it.text) for it in script[: len(saved)]]
    assert [it.call_id for it in results] == [it.id for answer in saved for it in answer.tool_calls]
    settled = sum(len(it.calls) for it in script[:finished])
    assert ToolStatus.INTERRUPTED not in [it.status for it in results[:settled]]

    await lab.app.ledger.record_crashed_calls()
    costs = [it.cost for it in await ledger(lab)]
    assert asked <= len(costs) <= asked + 1
    assert [(it.usd, it.basis) for it in costs[: len(saved)]] == [(PRICE_OF_A_CALL, CostBasis.PRICED)] * len(
        saved
    )
    assert all(it.usd >= PRICE_OF_A_CALL for it in costs)
    assert lab.app.ledger.spending().held == 0

    marks = [it for it in lab.messages(Notice) if "closed during this run" in it.text]
    is_done = lab.chat.info.outcome is Outcome.DONE
    assert not lab.chat.info.running
    assert len(marks) == (not is_done)
    assert saved[-1].text == "All done." if is_done else not has_ended

    made = sorted(project.glob("made-*"))
    assert len(made) <= len(saved)
    server.answers.clear()
    server.script("Going on.")
    assert (await lab.send("Next")).text == "Going on."
    assert (lab.seen(ToolStarted), sorted(project.glob("made-*"))) == ([], made)
    ran = (project / "ran").read_text().split() if (project / "ran").exists() else []
    assert ran == [str(step) for step in range(len(saved))][: len(ran)]

    if runs := await lab.app.undo.runs(info.id):
        await lab.chat.restore(runs)
    assert not list(project.glob("made-*"))


@pytest.mark.parametrize("local", ["true", "false"])
async def test_on_a_slow_disk_no_request_leaves_before_its_record(lab, server, config, monkeypatch, local):
    config.write_text(lab_config(server).replace("local = false", f"local = {local}"))
    lab.app.settings.load()
    database, unsaved = lab.app.database, []
    commit = database._commit
    monkeypatch.setattr(database, "_commit", lambda connection: time.sleep(0.05) or commit(connection))
    script = Answer(calls=[call("read", path="a.txt")]), "Done."
    server.script(*(lambda _, it=it: unsaved.append(database.has_unsaved) or it for it in script))
    await lab.send()
    assert unsaved == [False, False]
