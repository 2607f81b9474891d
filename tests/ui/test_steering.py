import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMenu

from tests.fakes.wire import Answer, call
from tests.ui.looking import click, fill, see, shown
from tests.waiting import until
from tuppence.core.actions import Mode
from tuppence.core.messages import UserMessage

pytestmark = pytest.mark.usefixtures("config")


async def say(window, text):
    window.chat_page.composer.editor.text = text
    await click("Send")


async def ended(window):
    await until(lambda: not window.bridge.current.chat.run)


def said(chat):
    return [it.text for it in chat.messages if isinstance(it, UserMessage)]


async def test_a_message_typed_during_a_run_can_be_changed_and_goes_in_at_the_next_step(open_window, server):
    server.script(slow := Answer("Working", hold_after=1), "Noted.")
    window = await open_window()
    await say(window, "Go")
    await until(lambda: server.requests)
    await say(window, "Never mind")
    await click("Withdraw")
    await say(window, "Use tab")
    await click("Edit")
    await say(window, window.chat_page.composer.editor.text + "s")
    await see("Use tabs")
    slow.release.set()
    await ended(window)
    assert said(window.bridge.current.chat) == ["Go", "Use tabs"]
    assert server.requests[-1].body["messages"][-1]["content"] == "Use tabs"
    assert not shown("Next step:")


async def test_a_waiting_message_returns_to_the_box_when_the_run_stops(open_window, server):
    server.script(Answer("Working", hold_after=1))
    window = await open_window()
    await say(window, "Go")
    await say(window, "And this")
    window.bridge.current.chat.stop()
    await ended(window)
    assert window.chat_page.composer.editor.text == "And this"


async def test_editing_a_message_can_undo_its_files_and_keeps_the_old_branch(open_window, server, project):
    server.script("Hello", Answer(calls=[call("write", path="new.txt", content="1")]), "Written", "Other")
    window = await open_window()
    old = window.bridge.current.chat
    old.choose(mode=Mode.AUTO)
    for text in ("Hi", "Write a"):
        await say(window, text)
        await ended(window)
    await click("Chat ▾")
    await click("Edit my message")
    await see("Later runs changed 1 file: new.txt")
    await click("Undo the changes too")
    await until(lambda: window.chat_page.composer.editor.text == "Write a")
    assert not (project / "new.txt").exists()
    await say(window, "Write b")
    await ended(window)
    assert (said(old), said(window.bridge.current.chat)) == (["Hi", "Write a"], ["Hi", "Write b"])
    assert b"Write a" not in server.requests[-1].content
    await see("↳ Hi")
    await click("Hi")
    assert window.bridge.current.chat is old


async def test_an_answer_is_retried_on_another_model(open_window, server, config):
    config.write_text(
        config.read_text() + "[providers.lab.models.other]\nprice = { input = 1.0, output = 1.0 }\n"
    )
    server.script("Poor", "Better")
    window = await open_window()
    await say(window, "Hi")
    await ended(window)
    window.chat_page.transcript.menu_opened.emit(menu := QMenu(), 1)  # offscreen, one popup closes the next
    next(it for it in menu.actions() if it.text() == "Retry on another model…").trigger()
    await see("other")
    QTest.keyClick(await fill("Search models", "other"), Qt.Key.Key_Return)
    await until(lambda: len(server.requests) == 2)
    assert server.requests[1].body["model"] == "other"
    assert server.requests[1].body["messages"][1:] == [{"role": "user", "content": "Hi"}]


async def test_a_chat_is_forked_and_summarised_from_its_menu(open_window, server):
    server.script("Hello", "In short")
    window = await open_window()
    await say(window, "Hi")
    await ended(window)
    old = window.bridge.current.chat
    await click("Chat ▾")
    await click("Fork from here")
    await until(lambda: window.bridge.current.chat is not old)
    await click("Chat ▾")
    await click("Summarise earlier messages")
    await ended(window)
    assert "In short" in window.bridge.current.chat.messages[-1].summary.text
    assert len(old.messages) == 2
