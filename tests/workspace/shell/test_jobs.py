import asyncio
import random

import pytest

from tests.waiting import until
from tests.workspace.conftest import GIT, works
from tuppence.core.errors import ToolError
from tuppence.workspace.permissions.rules import Decision
from tuppence.workspace.shell.output import Capture

UNTIL_TOLD = "until [ -e go ]; do sleep 0.02; done"


async def job(desk, action, number=1, **arguments):
    prepared = await desk.prepare("job", id=number, action=action, **arguments)
    assert desk.permissions.judge(prepared.accesses).decision is Decision.ALLOW
    return await prepared.run(desk.live.append)


async def test_a_background_command_is_read_and_waited_for(desk, run):
    started = await run(f"echo first; touch ready; {UNTIL_TOLD}; echo second; exit 3", background=True)
    assert ("Job 1 is running" in started.text, started.failed) == (True, False)
    await until(desk.shell.jobs[0].output.path.exists)
    assert (started.text + (await job(desk, "output")).text).count("first") == 1
    assert (await job(desk, "output")).text.startswith("[Job 1 is running")
    desk.add("go")
    ended = await job(desk, "wait")
    assert (ended.text, ended.failed) == ("second\n[Exit 3. Job 1 has ended.]", True)
    assert not desk.shell.jobs


async def test_rows_say_only_what_stays_true_once_the_job_has_ended(desk, run):
    assert (await run(UNTIL_TOLD, background=True)).summary.startswith("job 1 · ")
    assert (await job(desk, "output")).summary.startswith("job 1 had not ended · ")


async def test_a_job_that_ends_just_as_it_is_waited_for_is_no_longer_listed(desk, run):
    await run(UNTIL_TOLD, background=True)
    (running,) = desk.shell.jobs
    desk.add("go")
    while not running.ended.done():
        await asyncio.sleep(0)
    await running.follow(running.ended, 10, len)
    assert not desk.shell.jobs


async def test_jobs_count_from_one_and_stop_one_by_one(desk, run):
    await run("true")
    assert "Exit 0. Job 1 is running" in (await run("sleep 300 &")).text
    assert "Job 2 is running" in (await run("sleep 300", background=True)).text
    await until(lambda: len(desk.sleepers()) == 2)
    stopped = await job(desk, "stop")
    assert (stopped.text, stopped.failed) == ("[Job 1 was stopped.]", False)
    assert (len(desk.sleepers()), [it.number for it in desk.shell.jobs]) == (1, [2])
    with pytest.raises(ToolError, match=r"no job 7. Running: 2 \(sleep 300\)"):
        await job(desk, "stop", 7)
    with pytest.raises(ToolError, match="one of: output, wait, stop"):
        await job(desk, "pause")


async def test_a_job_started_with_an_ampersand_claims_no_status(desk, run):
    await run(f"({UNTIL_TOLD}; echo late; exit 3) &")
    desk.add("go")
    assert (await job(desk, "wait")).text.startswith("late\n[Job 1 has ended.")


async def test_a_wait_that_times_out_or_is_cancelled_leaves_the_job(desk, run):
    await run("while :; do echo tick; sleep 0.05; done", background=True)
    waiting = asyncio.create_task(job(desk, "wait"))
    await until(lambda: desk.live)
    waiting.cancel()
    assert "Job 1 is running" in (await job(desk, "wait", timeout=1)).text
    assert desk.shell.jobs


async def test_output_is_masked_and_bounded(desk, run):
    desk.secrets.append("hunter2-hunter2-hunter2")
    await run(f"{UNTIL_TOLD}; seq 100000; echo hunter2-hunter2-hunter$((1+1))", background=True)
    desk.add("go")
    text = (await job(desk, "wait")).text
    assert text.startswith("1\n2\n")
    assert (len(text) < 11_000, "hunter2" in text, "for more output" in text) == (True, False, True)


async def test_what_the_sandbox_found_comes_once_with_the_output(desk, sandbox):
    await desk.outside(f"git init -q && {GIT} commit -qm a --allow-empty && {GIT} commit -qm b --allow-empty")
    command = f"{UNTIL_TOLD}; echo {{}} > .mcp.json; git reset -q --hard HEAD~"
    await works(desk, command, background=True)
    desk.add("go")
    text = (await job(desk, "wait")).text
    assert "Set aside until the user accepts it: .mcp.json" in text
    assert "Dropped" in text
    assert (await job(desk, "output")).text == "[Exit 0. Job 1 has ended.]"


async def test_output_that_is_not_utf8_is_named_so(desk, run):
    (desk.project / "old.py").write_bytes("# Итоговая сумма заказа\n".encode("cp1251"))
    assert "not UTF-8" in (await run("cat old.py")).text
    assert (await run("iconv -f cp1251 -t UTF-8 old.py")).text == "# Итоговая сумма заказа\n[Exit 0.]"
    assert (await run(r"printf '\xef\xbf\xbd'")).text == "\ufffd\n[Exit 0.]"


@pytest.mark.parametrize("seed", range(20))
def test_excerpts_add_up_to_the_output(tmp_path, seed):
    chance, output, taken = random.Random(seed), Capture(tmp_path / "out", ()), ""
    text = "".join(chance.choices(["a", " ", "я", "\n", "\ufffd", "€"], k=300))
    rest = text.encode()
    while rest:
        size = chance.randint(1, 9)
        output.add(rest[:size])
        rest = rest[size:]
        if chance.random() < 0.4:
            taken += output.excerpt(10_000)[0]
    output.finish()
    assert (taken + output.excerpt(10_000)[0], output.had_bad_bytes()) == (text, False)
