"""No text is too long for a box or a caption. Qt's time grows with the square of what it lays out at once."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import QMimeData, Qt
from PySide6.QtGui import QTextCursor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QMenu

from tests.fakes.wire import Answer
from tests.waiting import until
from tuppence.app.runs.options import RunOptions
from tuppence.core.errors import TuppenceError
from tuppence.core.messages import UserMessage
from tuppence.ui.kit.text_box import TextBox

WORD = "x" * 1_000_000


def longest_block(box):
    return max(map(len, box.document().toRawText().split("\u2029")))


@pytest.mark.parametrize("text", [WORD, "a" + "\u0301" * 200_000, "a\n" * 200_000 + WORD], ids=len)
async def test_a_huge_message_can_be_edited_and_sent_again_whole(open_window, config, server, text):
    server.script("One.", "Two.")
    window = await open_window()
    first, editor = window.bridge.current.chat, window.chat_page.composer.editor
    await first.send(text, RunOptions())
    window.chat_page.transcript.menu_opened.emit(menu := QMenu(), 0)
    next(it for it in menu.actions() if it.text() == "Edit my message").trigger()
    await until(lambda: not editor.document().isEmpty())
    assert longest_block(editor) <= 4000
    assert editor.blockCount() < 20_000
    QTest.keyClick(editor, Qt.Key.Key_Return, Qt.KeyboardModifier.ShiftModifier)
    QTest.keyClicks(editor, "z")
    QTest.keyClick(editor, Qt.Key.Key_Return)
    await (chat := window.bridge.current.chat).run.task
    assert [it.text for it in chat.messages if isinstance(it, UserMessage)] == [f"{text}\nz"]


async def test_a_huge_error_or_model_name_is_cut_short_on_screen(open_window, config, server):
    server.script(Answer("Hi.", model=WORD))
    window = await open_window()
    await window.bridge.current.chat.send("Hello", RunOptions())
    window.chat_page.complain(TuppenceError("a" + " " * 1_000_000))
    window.grab()
    assert max(len(it.text()) for it in window.findChildren(QLabel)) == 2001


PIECES = st.lists(st.sampled_from(["a", "\n", " ", "\xa0", "😀", "b" * 4500, "cd " * 1500]), max_size=4).map(
    "".join
)


@given(PIECES, st.lists(st.tuples(st.integers(0, 9000), PIECES), max_size=3))
def test_pasting_copying_and_undoing_treat_a_long_line_as_one(qapp, text, pastes):
    box, expected = TextBox(text), text
    for position, piece in pastes:
        cursor = box.textCursor()
        cursor.setPosition(min(position, box.document().characterCount() - 1))
        cursor.movePosition(QTextCursor.MoveOperation.PreviousCharacter)  # off the middle of a pair
        cursor.setPosition(0, QTextCursor.MoveMode.KeepAnchor)
        box.setTextCursor(cursor)
        before = box.createMimeDataFromSelection().text()
        assert expected.startswith(before)
        cursor.setPosition(cursor.anchor())
        box.setTextCursor(cursor)
        (data := QMimeData()).setText(piece)
        box.insertFromMimeData(data)
        expected = before + piece + expected[len(before) :]
        assert box.toPlainText() == expected
    while box.document().isUndoAvailable():
        box.undo()
    assert box.toPlainText() == text


def test_a_read_only_box_copies_lines_as_the_file_has_them(qapp):
    box = TextBox(f"{WORD}\r\nsecond\r\nthird", read_only=True)
    box.selectAll()
    box.copy()
    assert QApplication.clipboard().text() == f"{WORD}\nsecond\nthird"
    QApplication.clipboard().clear()
