import time
from collections import Counter

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QInputDialog

from tests.fakes.wire import Answer
from tests.ui.chatting import come_back, editor, idle, palette, send
from tests.ui.looking import click, see, shown
from tests.ui.pressing import choose, press
from tests.waiting import until


async def two_chats(open_window, server):
    server.script("One.", "Two.")
    window = await open_window()
    for text in ("About apples", "About pears"):
        press("Ctrl+N")
        send(window, text)
        await idle(window)
    await until(lambda: len([row for row in window.sidebar.list.rows if "About" in row.title]) == 2)
    return window


async def test_no_key_is_bound_twice(open_window, config):
    window = await open_window()
    keys = [key for item in window.actions() for key in item.shortcuts()]
    keys += [key for shortcut in window.findChildren(QShortcut) for key in shortcut.keys()]  # noqa: SIM118
    assert QKeySequence("Ctrl+N") in keys
    assert [key.toString() for key, count in Counter(keys).items() if count > 1] == []


async def test_the_edit_menu_acts_on_what_has_the_focus(open_window, config):
    window = await open_window()
    QTest.keyClicks(editor(window), "twice")
    for item in ("Select all", "Cut", "Paste", "Paste"):
        await choose(window, "Edit", item)
    assert editor(window).text == "twicetwice"
    await choose(window, "Edit", "Undo typing")
    assert editor(window).text == "twice"


async def test_stop_is_offered_only_during_a_run(open_window, config, server):
    server.script(Answer(["Hello", "never"], hold_after=1))
    window = await open_window()
    await palette(window, "stop the")
    await see("Nothing matches")
    press("Esc")
    send(window, "Hi")
    await see("Hello")
    await choose(window, "Chat", "Stop the run")
    await idle(window)


async def test_a_key_works_after_its_item_was_seen_greyed(open_window, config):
    window = await open_window()
    window.open_usage()
    await choose(window, "View", "Metrics")
    press("Esc")
    press("Esc")
    assert not window.metrics.isVisible()
    await come_back(window)
    press("Ctrl+L")
    assert window.metrics.isVisible()
    assert editor(window).hasFocus()
    press("Ctrl+Shift+B")
    assert not window.metrics.isVisible()


async def test_the_palette_runs_an_action_by_keys_alone(open_window, config):
    window = await open_window()
    editor(window).text = "a draft"
    popup = await palette(window, "USA")
    assert (popup.list.rows[1].title, popup.list.rows[1].detail) == ("Usage", "Ctrl+Shift+U")
    press("Return")
    assert window.usage.isVisible()
    assert not QApplication.activePopupWidget()
    assert editor(window).text == "a draft"


async def test_the_palette_finds_chats_and_commands(open_window, config, server):
    window = await two_chats(open_window, server)
    await palette(window, "apples about")
    press("Return")
    assert window.chat_page.header.title.text() == "About apples"
    await palette(window, "/rev")
    await click("/review")
    await until(lambda: window.starter.gallery and window.starter.gallery.isVisible())
    assert not shown("Command palette")


async def test_keys_step_through_the_chats(open_window, config, server):
    window = await two_chats(open_window, server)
    titles = []
    for keys in ("Ctrl+PgDown", "Ctrl+Tab", "Ctrl+PgUp"):
        press(keys)
        titles.append(window.chat_page.header.title.text())
    assert titles == ["About apples", "About pears", "About apples"]


async def test_a_menu_opens_with_alt_and_its_letter(open_window, config):
    window = await open_window()
    QTest.keyClick(editor(window), Qt.Key.Key_H, Qt.KeyboardModifier.AltModifier)
    await click("About Tuppence")
    await see("A desktop coding agent")


async def test_finding_and_summarising_are_offered_once_there_are_messages(open_window, config, server):
    window = await open_window()
    offered = {row.title for row in (await palette(window, "")).list.rows}
    assert not offered & {"Find in this chat…", "Summarise earlier messages"}
    press("Esc")
    server.script("Hello.")
    send(window, "Hi")
    await idle(window)
    await palette(window, "summarise earlier")
    await see("Summarise earlier messages")
    press("Esc")
    await come_back(window)
    press("Ctrl+F")
    assert window.chat_page.transcript.isAncestorOf(QApplication.focusWidget())


async def test_searching_all_chats_brings_the_sidebar_back(open_window, config):
    window = await open_window()
    press("Ctrl+B")
    press("Ctrl+Shift+F")
    window.resize(1300, 800)
    assert window.search.box.isVisible()
    assert window.search.box.hasFocus()


async def test_the_chat_menu_shows_what_is_sent_and_forks_at_the_last_message(open_window, config, server):
    window = await two_chats(open_window, server)
    original = window.bridge.current.chat
    await choose(window, "Chat", "What this chat sends…")
    await see("tokens in every request")
    await click("Close")
    await come_back(window)
    await choose(window, "Chat", "Fork from here")
    await until(lambda: window.bridge.current.chat is not original)
    assert window.bridge.current.chat.messages[:2] == original.messages[:2]
    await choose(window, "Chat", "Edit my message")
    await until(lambda: editor(window).toPlainText() == "About pears")


async def test_the_chat_on_show_is_pinned_renamed_and_exported_from_the_menus(
    open_window, config, server, tmp_path
):
    window = await two_chats(open_window, server)
    info = window.bridge.current.chat.info
    await choose(window, "Chat", "Pin chat")
    assert info.pinned
    await palette(window, "pin chat")
    press("Return")
    assert not info.pinned
    await choose(window, "Chat", "Rename chat…")
    window.findChild(QInputDialog).setTextValue("Fruit")
    await click("Rename")
    assert info.title == "Fruit"
    await choose(window, "File", "Export chat as JSON…")
    dialog = window.findChild(QFileDialog)
    dialog.selectFile(str(tmp_path / "out.json"))
    dialog.accept()
    await see("Exported to out.json")
    assert "About pears" in (tmp_path / "out.json").read_text()
    await choose(window, "Chat", "Delete chat")
    await see("Deleted “Fruit”")
    await palette(window, "rename")
    await see("Nothing matches")


async def test_yesterdays_chat_is_found_by_its_day(open_window, config, server):
    window = await two_chats(open_window, server)
    noon_today = time.mktime((*time.localtime()[:3], 12, 0, 0, 0, 0, -1))
    window.app.index.change(window.bridge.current.chat.info, updated=noon_today - 86_400)
    popup = await palette(window, "yesterday")
    assert [(it.title, it.detail) for it in popup.list.rows[1:]] == [("About pears", "yesterday")]
    press("Esc")
    window.search.box.setText("About")
    await until(lambda: [it.detail for it in window.search.results.rows] == ["today", "yesterday"])
