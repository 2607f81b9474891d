import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QTextEdit

from tests.fakes.wire import Answer, call
from tests.ui.chatting import idle, send
from tests.ui.looking import click, find, see, shown
from tests.waiting import until
from tuppence.core.actions import Mode
from tuppence.ui.changes.section import ChangesSection
from tuppence.ui.changes.undo_dialog import UndoDialog
from tuppence.ui.kit.theme import colors


@pytest.fixture
def write_two_files(open_window, config, server):
    async def write(last_answer):
        calls = [call("write", path=path, content=f"import {path[-4]}\n") for path in ("b.py", "src/c.py")]
        server.script(Answer(calls=calls), last_answer)
        window = await open_window()
        window.pane.choose("Changes")
        window.bridge.current.chat.choose(mode=Mode.AUTO)
        send(window, "Go")
        await see("CHANGED FILES")
        return window

    return write


async def test_undo_waits_for_the_run_to_end_and_then_offers_redo(write_two_files):
    held = Answer("Done.", hold_after=1)
    window = await write_two_files(held)
    undo, _ = await find("Undo…")
    assert not undo.isEnabled()
    held.release.set()
    await idle(window)
    await click("Undo…")
    await see("Undo will change")
    await click("Undo")
    await see("Undone")
    await find("Redo…")


async def test_the_undo_dialog_opened_during_a_run_waits_for_its_end(write_two_files):
    held = Answer("Done.", hold_after=1)
    window = await write_two_files(held)
    UndoDialog(window.app.undo, window.bridge.current.chat, window).open()
    await see("Waiting for the run to end")
    assert not (await find("Undo"))[0].isEnabled()
    held.release.set()
    await see("Undo will change 2 files and 1 folder")


async def test_a_run_that_has_changed_nothing_yet_lists_nothing(open_window, config, server):
    held = Answer("Done.", hold_after=1)
    server.script(
        Answer(calls=[call("write", path="b", content="b")]),
        Answer(calls=[call("delete", paths=["b"])]),
        held,
    )
    window = await open_window()
    window.pane.choose("Changes")
    window.bridge.current.chat.choose(mode=Mode.AUTO)
    send(window, "Go")
    await see("Done.")
    section = window.findChild(ChangesSection)
    await until(lambda: section._has_runs and not (section._timer.isActive() or section._loading.is_running))
    assert not shown("CHANGED FILES")
    held.release.set()
    await see("CHANGED FILES")


async def test_a_click_on_a_changed_file_opens_its_diff_in_colour(write_two_files):
    window = await write_two_files("Done.")
    await idle(window)
    name = await until(lambda: [it for it in window.changes.findChildren(QLabel) if it.text() == "src/c.py"])
    QTest.mouseClick(name[-1], Qt.MouseButton.LeftButton)
    await see("1 + import c")
    diff, _ = await find("Combined diff", QTextEdit)
    assert "b.py" not in diff.toPlainText()
    assert diff.document().find("import").charFormat().foreground().color().name() == colors().purple
