"""A window that stays open all day holds no more than it did in the morning."""

import gc
import weakref
from collections import Counter

import pytest
from PySide6.QtCore import QObject

from tests.waiting import until
from tuppence.agent.pipeline import Feature
from tuppence.ui.live import bridge


async def chat_once(window, server):
    window.chat_page.new_chat()
    server.script("## Title\n\nSome `code`.\n\n| a | b |\n|---|---|\n| 1 | 2 |\n")
    window.chat_page.composer.editor.text = "Go"
    window.chat_page.composer.submitted.emit()
    await until(lambda: window.bridge.current.chat.messages and not window.bridge.current.chat.run)


def alive(*packages):
    kinds = map(type, gc.get_objects())
    return Counter(it.__name__ for it in kinds if str(it.__module__).startswith(packages))


def features_alive():
    return sum(issubclass(type(it), Feature) for it in gc.get_objects())


@pytest.fixture
def no_collector(monkeypatch):
    gc.collect()
    was_enabled = gc.isenabled()
    gc.disable()
    monkeypatch.setattr("tuppence.ui.window.event_loop._ALLOCATIONS", 10**9)
    yield
    if was_enabled:
        gc.enable()


async def test_more_chats_leave_no_more_objects(config, open_window, server, monkeypatch):
    monkeypatch.setattr(bridge, "_IDLE_CHATS_KEPT", 1)
    window, counts = await open_window(), []
    for _ in range(2):
        for _ in range(6):
            await chat_once(window, server)
        gc.collect()
        counts.append(alive("tuppence.app", "tuppence.agent", "tuppence.tools", "tuppence.ui.live"))
        counts[-1]["timers"] = sum(it.inherits("QTimer") for it in window.findChildren(QObject))
    # Work that is still under way may hold one or two, where a leak would hold six.
    assert not {name: more for name, more in (counts[1] - counts[0]).items() if more > 3}


async def test_a_closed_chat_and_a_runs_features_do_not_wait_for_more_garbage(
    config, open_window, server, monkeypatch, no_collector
):
    monkeypatch.setattr(bridge, "_IDLE_CHATS_KEPT", 1)
    window, features = await open_window(), features_alive()
    await chat_once(window, server)
    opened = window.bridge.current
    parts = [
        *map(weakref.ref, (opened.chat, opened.transcript, (await opened.chat.factory()).history._history))
    ]
    await until(lambda: features_alive() <= features)
    del opened
    await chat_once(window, server)
    await until(lambda: not any(it() is not None for it in parts))
