"""What a user does in the main window."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMenu

from tests.ui.looking import click, find, settled
from tests.ui.pressing import press
from tests.waiting import until


async def say(window, text):
    window.chat_page.composer.editor.text = text
    await click("Send")


async def ended(window):
    await until(lambda: not window.bridge.current.chat.run)


def choose_for_message(window, position, name):
    window.chat_page.transcript.menu_opened.emit(
        menu := QMenu(), position
    )  # offscreen, one popup closes the next
    next(it for it in menu.actions() if it.text() == name).trigger()


async def come_back(window):
    """With no window manager, nothing does this after a popup."""
    await settled()
    window.activateWindow()
    await until(window.isActiveWindow)


async def palette(window, typed):
    await come_back(window)
    press("Ctrl+K")
    box, _ = await find("Command palette")
    QTest.keyClicks(box.focusWidget() or box, typed)
    return box.window()


def editor(window):
    return window.chat_page.composer.editor


def send(window, text):
    QTest.keyClicks(editor(window), text)
    QTest.keyClick(editor(window), Qt.Key.Key_Return)


async def idle(window):
    await ended(window)
    window.metrics.refresh()
