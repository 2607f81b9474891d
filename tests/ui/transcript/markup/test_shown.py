"""What the window draws and copies for an answer."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QTextCursor

from tuppence.core.messages import AssistantMessage


def test_paths_math_and_tasks_are_copied_as_written(open_chat):
    text = r"pkg/__init__.py C:\app\.cache\_tmp \(a_1 + b_1\) $x*y*z$ 2*3*4"
    chat = open_chat([AssistantMessage("m", f"{text}\n- [x] done")])
    chat.press(Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
    assert chat.copy().strip() == f"{text}\n☑ done"


def test_code_and_the_composer_have_no_ligatures(open_chat):
    chat = open_chat([AssistantMessage("m", "`a != b` c != d\n```\ne != f\n```")])
    cursors = [
        browser.document().find(words) for browser in chat.browsers() for words in ("a !", "c !", "e !")
    ]
    fonts = [QTextCursor(cursor).charFormat().font() for cursor in cursors if not cursor.isNull()]
    assert len(fonts) == 3
    for font in (*fonts, chat.composer.font()):
        for tag in map(QFont.Tag, ("liga", "clig", "calt")):
            assert font.isFeatureSet(tag)
            assert font.featureValue(tag) == 0


@pytest.mark.parametrize("word", ["שלום", "مرحبا", "API חדש לגמרי מוכן כאן"])
@pytest.mark.parametrize(("opening", "marker"), [("1.", "1."), ("-", "•"), ("- [ ]", "☐")])
def test_a_right_to_left_list_indents_from_the_right(open_chat, word, opening, marker):
    chat = open_chat([AssistantMessage("m", f"{opening} {word} one\n   - {word} two")])
    [browser] = [each for each in chat.browsers() if word in each.toPlainText()]
    edge = browser.mapTo(chat.view, browser.rect().topRight()).x()
    outer, inner = (chat.point(each).x() for each in (marker, "◦"))
    assert edge - 60 < inner < outer - 10 < edge - 9
