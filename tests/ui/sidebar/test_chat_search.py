import pytest
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.ui.chatting import idle, send
from tests.ui.looking import click, fill, see, shown
from tests.waiting import until
from tuppence.core.messages import AssistantMessage, UserMessage
from tuppence.store.chat_info import ChatInfo
from tuppence.store.messages import MessageLog


@pytest.fixture
def store(project):
    async def store(app, id, *texts):
        app.index.save(ChatInfo(id, str(project), f"Chat {id}"))
        log = MessageLog(app.database, id)
        for text in texts:
            log.append(AssistantMessage("lab/m", text) if log else UserMessage(text))
        await app.database.committed()

    return store


@pytest.mark.parametrize("id", ["old", "old.3"])
async def test_a_hit_opens_its_chat_at_its_message(config, open_window, store, id):
    window = await open_window()
    await store(window.app, id, "Hi", "Call <b>f(合)", *["Later"] * 200)
    await fill("Search all chats", "F(合")
    await click("Call <b>f(合)")
    await see("1 of 1")
    assert window.bridge.current.chat.info.id == id
    assert any(place.entry == 1 for place in window.chat_page.transcript._column.shown)


async def test_escape_brings_the_list_of_chats_back(config, open_window):
    window = await open_window()
    box = await fill("Search all chats", "nowhere")
    await see("No chat has that text.")
    assert not window.sidebar.list.isVisible()
    QTest.keyClick(box, Qt.Key.Key_Escape)
    assert window.sidebar.list.isVisible()
    assert not shown("No chat has")


async def test_more_chats_come_on_request(config, open_window, store):
    window = await open_window()
    for number in range(25):
        await store(window.app, f"c{number}", "penny")
    await fill("Search all chats", "penny")
    await see("Show more chats")
    window.search.results.scrollToBottom()
    await click("Show more chats")
    assert await until(lambda: len(window.search.results.rows) == 25)


async def test_the_keyboard_alone_searches_and_a_path_opens(config, open_window, store):
    window = await open_window()
    await store(window.app, "old", "Where?", "`a.txt:1` has it")
    modifiers = Qt.KeyboardModifier
    QTest.keyClick(window.focusWidget(), Qt.Key.Key_F, modifiers.ControlModifier | modifiers.ShiftModifier)
    QTest.keyClicks(QApplication.focusWidget(), "has it")
    await until(lambda: window.search.results.rows)
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Return, Qt.Key.Key_Escape):
        QTest.keyClick(QApplication.focusWidget(), key)
    assert not shown("1 of 1")
    QTest.keyClick(window.focusWidget(), Qt.Key.Key_F, modifiers.ControlModifier)
    await see("1 of 1")
    *_, row = window.chat_page.transcript._column.shown.values()
    QTest.mouseClick(row, Qt.MouseButton.LeftButton, pos=QPoint(20, row.height() - 10))
    viewer = window.files.viewer.text
    await until(lambda: viewer.isVisible() and viewer.accessibleDescription() == "Line 1: alpha")


async def test_the_index_catches_up_after_a_run_and_then_rests(config, open_window, server, monkeypatch):
    monkeypatch.setattr("tuppence.ui.sidebar.chat_search._IDLE_MS", 20)
    server.script("A farthing")
    window = await open_window()
    timer = window.search.findChild(QTimer)
    await until(lambda: not timer.isActive())
    await window.search._indexing
    earlier = window.search._indexing
    send(window, "Go")
    await idle(window)
    await until(lambda: not timer.isActive() and window.search._indexing is not earlier)
    await window.search._indexing
    assert await window.app.search.find("farthing", 1)
