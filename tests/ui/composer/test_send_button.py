from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.fakes.wire import Answer
from tests.ui.chatting import editor, say
from tests.ui.looking import click, find, see


async def test_send_becomes_stop_while_there_is_nothing_to_send(open_window, config, server):
    server.script(Answer(["Hello", "never"], hold_after=1))
    window = await open_window()
    await say(window, "Hi")
    await see("Hello")
    stop, _ = await find("Stop the run")
    assert editor(window).placeholderText().startswith("Steer")
    editor(window).text = "And this"
    assert stop.accessibleName() == "Send"
    editor(window).text = ""
    await click("Stop the run")
    await see("Stopped.")
    await find("Send")
    assert not stop.isEnabled()
    assert editor(window).placeholderText().startswith("Describe")


async def test_a_double_click_sends_and_does_not_stop(open_window, config, server):
    server.script("Hello.")
    window = await open_window()
    await say(window, "Hi")
    send = window.chat_page.composer.send
    QTest.mouseDClick(send, Qt.MouseButton.LeftButton)
    await see("Hello.")
