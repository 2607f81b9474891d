import asyncio
import threading

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtTest import QSignalSpy
from PySide6.QtWidgets import QApplication

from tests.fakes.wire import Answer
from tests.ui.chatting import editor, idle, send
from tests.ui.looking import click, see, shown
from tests.ui.pressing import press
from tests.waiting import until
from tuppence.app.commands.batch import BatchPlan
from tuppence.app.runs.options import RunOptions
from tuppence.core.messages import Invocation
from tuppence.ui.kit.tasks import spawn
from tuppence.ui.window.faults import reporting_faults

KEY = "sk-lab-0123456789abcdefghij"


def fail():
    raise ValueError(f"<b>no</b> {KEY}")


async def fail_later():
    fail()


PLACES = {
    "slot": lambda window: QTimer.singleShot(0, fail),
    "task": lambda window: spawn(window, fail_later()),
    "callback": lambda window: asyncio.get_running_loop().call_soon(fail),
    "thread": lambda window: threading.Thread(target=fail).start(),
}


@pytest.mark.parametrize("place", PLACES)
async def test_a_fault_is_reported_without_keys_and_work_goes_on(
    open_window, config, server, monkeypatch, capsys, place
):
    monkeypatch.setenv("TUPPENCE_LAB_API_KEY", KEY)
    server.script("Still here.")
    window = await open_window()
    with reporting_faults(window.app.masking):
        PLACES[place](window)
        await click("Copy report")
        await click("Close")
    log = "".join(path.read_text() for path in window.app.log.folder.iterdir())
    for text in (QApplication.clipboard().text(), log, capsys.readouterr().err):
        assert "ValueError: <b>no</b> [hidden key ...ghij]" in text
        assert KEY not in text
    send(window, "Hi")
    await see("Still here.")


async def test_a_fault_that_repeats_is_reported_once(open_window, config):
    window = await open_window()
    with reporting_faults(window.app.masking):
        timer = QTimer(window, interval=5)
        timer.timeout.connect(fail)
        timer.start()
        await click("Close")
        repeats = QSignalSpy(timer.timeout)
        await until(lambda: repeats.count() >= 3)
        timer.stop()
        assert not shown("Copy report")


async def test_quitting_when_idle_does_not_ask(open_window, config):
    window = await open_window()
    press("Ctrl+Q")
    await until(window.closed.is_set)


async def test_quitting_during_a_run_asks_first(open_window, config, server):
    server.script(Answer(["Hello", "never"], hold_after=1))
    window = await open_window()
    send(window, "Hi")
    await see("Hello")
    press("Ctrl+N")
    press("Ctrl+Q")
    await until(lambda: not window.isActiveWindow())
    press("Return")
    await until(lambda: not shown("Stop and quit"))
    assert window.app.chats.runs
    assert not window.closed.is_set()
    window.close()
    await click("Stop and quit")
    await until(window.closed.is_set)


async def test_quitting_as_a_batch_begins_asks_first(open_window, config, server):
    server.script(Answer(["Hello", "never"], hold_after=1))
    window = await open_window()
    plan = BatchPlan((Invocation("explain", "Explain", "Explain it"),) * 2)
    (await window.app.batches.new(window.bridge.current.chat.info, plan)).start(RunOptions())
    window.close()
    assert shown("Stop and quit")
    assert not window.closed.is_set()


async def test_a_mistyped_config_is_named_until_it_is_mended(open_window, config, server):
    server.script("Mended.")
    right = config.read_text()
    config.write_text(wrong := right.replace("default_model", "defualt_model"))
    window = await open_window()
    press("Ctrl+N")
    await see("there is no setting `defualt_model` (line 1)")
    assert config.read_text() == wrong
    editor(window).text = "Hi"
    config.write_text(right)
    await click("Check again")
    assert not shown("has a mistake")
    send(window, "")
    await see("Mended.")
    await idle(window)


async def test_a_mistake_made_while_the_window_is_open_shows_on_coming_back(open_window, config):
    window = await open_window()
    window.open_settings()
    await until(window.settings.isActiveWindow)
    config.write_text("theme = dark")
    window.settings.accept()
    window.activateWindow()
    await see("Open config.toml")
