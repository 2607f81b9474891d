import time

import pytest
from msgspec.structs import replace

from tests.app.money import cached
from tests.fakes.wire import Answer
from tests.ui.chatting import idle, send
from tests.ui.looking import click, see, shown
from tests.waiting import until
from tuppence.llm.calls.pace import Pace


async def test_the_rarer_figures_wait_under_more(open_window, config, server):
    server.script("Hello")
    window = await open_window()
    send(window, "Go")
    await see("Output tokens")
    assert not shown("First token") + shown("Tokens sent")
    await click("More figures")
    await see("First token")
    await see("Tokens sent")
    await click("Fewer figures")
    assert not shown("First token")


async def test_the_cache_counts_down_until_it_is_cold_or_the_model_changes(open_window, config, server):
    server.script(cached(10_000, 8_000, 100))
    window = await open_window()
    send(window, "Go")
    await idle(window)
    await see("Cache warm for 4:")
    info = window.bridge.current.chat.info
    info.model, model = "lab/other", info.model
    window.metrics.refresh()
    assert not shown("Cache warm")
    info.model, info.last_counted = model, replace(info.last_counted, started=time.time() - 298)
    window.metrics.refresh()
    assert shown("Cache warm for 0:0")
    await until(lambda: not shown("Cache warm"))


@pytest.mark.parametrize("first", [4, 400])
def test_the_pace_leaves_out_the_first_piece_whose_time_is_unknown(first):
    pace = Pace()
    pace.add(first, now=100)
    for step in range(1, 11):
        pace.add(8, now=100 + step / 10)
    pace.add(0, now=200)
    assert pace.per_second(tokens=(first + 80) // 4) == pytest.approx(20)


async def test_hidden_reasoning_does_not_count_as_speed(lab, server):
    details = {"completion_tokens_details": {"reasoning_tokens": 100_000}}
    server.script(Answer(["word "] * 20, usage=(100, 100_020), extra_usage=details, interval=0.02))
    await lab.send()
    # The stream has 50 tokens a second, which load can blur but not raise a thousandfold.
    assert 0 < lab.chat.info.last_run.last_call.tokens_per_second < 1000
