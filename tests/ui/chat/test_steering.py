import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.fakes.wire import Answer, Raw, call
from tests.pictures import attached
from tests.ui.chatting import choose_for_message, ended, say
from tests.ui.looking import click, fill, see, shown
from tests.waiting import PATIENCE, until
from tuppence.app.chats.registry import LAST_CHAT
from tuppence.app.runs.options import RunOptions
from tuppence.core.actions import Mode
from tuppence.core.errors import Remedy
from tuppence.core.messages import Invocation, ToolCall, UserMessage

pytestmark = pytest.mark.usefixtures("config")


def said(chat):
    return [it.text for it in chat.messages if isinstance(it, UserMessage)]


def writing(name):
    return Answer(calls=[call("write", path=name, content="1")])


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
    await click("More actions")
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
    choose_for_message(window, 1, "Retry on another model…")
    await see("other")
    QTest.keyClick(await fill("Search models", "other"), Qt.Key.Key_Return)
    await until(lambda: len(server.requests) == 2)
    assert server.requests[1].body["model"] == "other"
    assert server.requests[1].texts[1:] == ["Hi"]


async def test_a_chat_is_forked_and_summarised_from_its_menu(open_window, server):
    server.script("Hello", "In short")
    window = await open_window()
    await say(window, "Hi")
    await ended(window)
    old = window.bridge.current.chat
    await click("More actions")
    await click("Fork from here")
    await until(lambda: window.bridge.current.chat is not old)
    await click("More actions")
    await click("Summarise earlier messages")
    await ended(window)
    assert "In short" in window.bridge.current.chat.messages[-1].summary.text
    assert len(old.messages) == 2


@pytest.mark.parametrize("is_in_sight", [True, False])
async def test_a_failed_message_returns_ahead_of_all_typed_since(open_window, server, is_in_sight):
    typed = threading.Event()
    server.script(lambda _: typed.wait(PATIENCE) and Raw({"error": {"message": "no"}}, 400), "Fine")
    window = await open_window()
    page, chat = window.chat_page, window.bridge.current.chat
    await say(window, "First")
    await say(window, "Second")
    page.composer.editor.text = "Third"
    if not is_in_sight:
        page.new_chat()
    typed.set()
    await until(lambda: not chat.run)
    window.bridge.switch_to(chat)
    assert page.composer.editor.text == "First\n\nSecond\n\nThird"
    page.transcript.remedy_chosen.emit(Remedy.RETRY)
    assert page.composer.editor.text == "Second\n\nThird"


async def test_the_same_words_waiting_in_two_chats_are_withdrawn_from_the_one_on_show(open_window, server):
    server.script(Answer("Working", hold_after=1), Answer("Working", hold_after=1))
    window = await open_window()
    chats = []
    for _ in range(2):
        window.chat_page.new_chat()
        chats.append(window.bridge.current.chat)
        await say(window, "Go")
        await say(window, "Run the tests")
    window.bridge.switch_to(chats[0])
    await click("Withdraw")
    assert [len(it.queue.messages) for it in chats] == [0, 1]
    for chat in chats:
        chat.stop()
    await until(lambda: not any(it.run for it in chats))


async def test_a_command_is_retried_with_the_files_that_it_brought(open_window, server, config):
    config.write_text(
        config.read_text() + "[providers.lab.models.other]\nprice = { input = 1.0, output = 1.0 }\n"
    )
    server.script("Poor", "Better")
    window = await open_window()
    reads = (ToolCall("c1", "read", '{"path": "a.txt"}'),)
    await window.bridge.current.chat.invoke(Invocation("", "Look", "Look", calls=reads), RunOptions())
    choose_for_message(window, 3, "Retry on another model…")
    await see("other")
    QTest.keyClick(await fill("Search models", "other"), Qt.Key.Key_Return)
    await until(lambda: len(server.requests) == 2)
    assert b"alpha" in server.requests[1].content
    assert b"Poor" not in server.requests[1].content


async def test_a_branch_of_a_branch_can_undo_the_runs_of_both(open_window, server, project):
    server.script(writing("one"), "Written", writing("two"), "Written")
    window = await open_window()
    first = window.bridge.current.chat
    first.choose(mode=Mode.AUTO)
    await say(window, "One")
    await ended(window)
    choose_for_message(window, 3, "Fork from here")
    await until(lambda: window.bridge.current.chat is not first)
    await say(window, "Two")
    await ended(window)
    window = await open_window(None)
    choose_for_message(window, 0, "Fork from here")
    await see("Later runs changed 2 files")
    await click("Undo the changes too")
    await until(lambda: len(window.bridge.current.chat.messages) == 2)
    assert [it.name for it in project.iterdir()] == ["a.txt"]
    assert not shown("within a run")


async def test_a_branch_within_a_run_says_that_the_files_are_ahead_of_it(open_window, server):
    server.script(writing("one"), writing("two"), "Written")
    window = await open_window()
    window.bridge.current.chat.choose(mode=Mode.AUTO)
    await say(window, "Go")
    await ended(window)
    choose_for_message(window, 1, "Fork from here")
    assert await see("the files keep what that run changed later")


async def test_another_windows_waiting_message_is_left_to_it(open_window, lab, server):
    server.script(slow := Answer("Working", hold_after=1), "Noted.")
    running = lab.send()
    lab.chat.queue.add(UserMessage("And this"))
    lab.app.state.set(LAST_CHAT, lab.chat.info.id)
    await until(lambda: server.requests)
    window = await open_window(None)
    assert not shown("Next step:")
    slow.release.set()
    await running
    window.bridge.switch_to(window.bridge.current.chat)
    assert said(window.bridge.current.chat) == ["Go", "And this"]
    assert not window.chat_page.composer.editor.text


async def test_a_waiting_message_outlives_quitting(open_window, server):
    server.script(Answer("Working", hold_after=1))
    window = await open_window()
    await say(window, "Go")
    await until(lambda: server.requests)
    await say(window, "And this")
    window.close()
    await click("Stop and quit")
    window = await open_window(None)
    assert window.chat_page.composer.editor.text == "And this"


async def test_many_waiting_messages_take_three_rows(open_window, server):
    server.script(Answer("Working", hold_after=1))
    window = await open_window()
    for text in ("Go", *"abcde"):
        await say(window, text)
    await see("3 earlier messages")
    assert len(shown("Next step:")) == 3
    await click("Edit")
    assert window.chat_page.composer.editor.text == "a\n\nb\n\nc"
    window.bridge.current.chat.stop()
    await ended(window)


async def test_a_chat_that_begins_with_only_an_attachment_is_named_after_it(lab, server):
    server.script("A red box")
    await lab.chat.send("", RunOptions(), attachments=(attached(),))
    assert lab.app.index.find(lab.chat.info.id).title == "shot.png"
