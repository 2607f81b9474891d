import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import QBuffer, QPoint, Qt
from PySide6.QtGui import QColor, QImage, QShortcut, QTextCursor, QTextDocument
from PySide6.QtWidgets import QApplication

from tuppence.core.actions import FileDiff, Hunk, Label
from tuppence.core.messages import AssistantMessage, Attachment, Notice, Summary, ToolResult, UserMessage
from tuppence.ui.kit.theme import colors
from tuppence.ui.transcript.model import TranscriptModel
from tuppence.ui.transcript.sections import TAIL
from tuppence.ui.transcript.widgets.documents import RowTheme, Writer, row_text


def counted(chat):
    chat.settle()
    return chat.view._bar.count.text()


def look_for(chat, text):
    chat.view.find()
    QApplication.focusWidget().insert(text)
    return counted(chat)


def current(chat):
    """The hit in the accent colour, which must be in sight, with its line."""
    [(browser, cursor)] = [
        (browser, QTextCursor(each.cursor))
        for browser in chat.browsers()
        for each in browser.extraSelections()
        if each.format.background().color() == QColor(colors().accent)
    ]
    point = browser.viewport().mapTo(chat.view.viewport(), browser.cursorRect(cursor).center())
    assert chat.view.viewport().rect().contains(point)
    return cursor.selectedText(), cursor.block().text()


def test_next_and_previous_walk_through_all_hits_and_wrap(open_chat):
    chat = open_chat([UserMessage(f"Penny {n}" if n % 100 == 0 else "other") for n in range(300)])
    assert look_for(chat, "penny") == "3 of 3"
    assert current(chat) == ("Penny", "Penny 200")
    chat.key(Qt.Key.Key_Return)
    assert (counted(chat), current(chat)[1]) == ("1 of 3", "Penny 0")
    chat.click("Next")
    assert (counted(chat), current(chat)[1]) == ("2 of 3", "Penny 100")
    chat.click("Previous")
    chat.key(Qt.Key.Key_Return, Qt.KeyboardModifier.ShiftModifier)
    assert counted(chat) == "3 of 3"
    assert look_for(chat, "pound") == "No matches"


_LONG = "line\n" * 500 + "the needle\n" + "line\n" * 500


@pytest.mark.parametrize(
    "message",
    [
        UserMessage(_LONG),
        UserMessage("Hi", attachments=(Attachment("a", "x"), Attachment("Paste", _LONG))),
        AssistantMessage("m", "Answer", thinking="the needle"),
        ToolResult("1", "shell", _LONG, Label("Run", "make")),
        ToolResult(
            "1", "edit", "", Label("Edit"), first_diff=FileDiff("a", (Hunk(1, 1, ("+the needle",)),), 1, 0)
        ),
        Notice("Compacted.", summary=Summary(0, "the needle")),
    ],
)
def test_a_hit_in_folded_content_unfolds_it(open_chat, message):
    chat = open_chat([message])
    assert "needle" not in chat.text()
    assert look_for(chat, "needle") == "1 of 1"
    assert current(chat) == ("needle", "the needle")


@pytest.mark.parametrize("query", ["total of price()", "合计", "a.*[b", "😀 x", "İzmir", "ΟΔΟΣ", "cell"])
def test_text_is_found_as_it_is_shown(open_chat, query):
    text = "- 😀 x İzmir ΟΔΟΣΑ The **total** of `price()` 的合计 `a.*[b`\n\n| h | i |\n|-|-|\n| 😀 | cell |"
    chat = open_chat([AssistantMessage("m", text)])
    assert look_for(chat, query) == "1 of 1"
    assert current(chat)[0] == query


def test_a_phrase_is_counted_where_a_very_long_line_is_cut(open_chat):
    assert look_for(open_chat([UserMessage("one two. " * 1000)]), "one two. ") == "1 of 1,000"
    assert look_for(open_chat([UserMessage("ab" * 2000)]), "ba") == "1 of 1,999"


def test_new_messages_join_the_count(open_chat):
    chat = open_chat([UserMessage("penny")])
    look_for(chat, "penny")
    chat.add(AssistantMessage("m", "A penny, a penny"))
    assert counted(chat) == "1 of 3"
    assert chat.highlighted() == ["penny"] * 3


def test_escape_closes_the_bar_without_stopping_the_run(open_chat):
    chat, stops = open_chat([UserMessage("penny")]), []
    QShortcut(Qt.Key.Key_Escape, chat.window, lambda: stops.append(1))
    look_for(chat, "penny")
    chat.key(Qt.Key.Key_Escape)
    assert (chat.highlighted(), stops, chat.composer.hasFocus()) == ([], [], True)
    chat.key(Qt.Key.Key_Escape)
    assert stops == [1]


def test_another_chat_starts_without_the_bar(open_chat):
    chat = open_chat([UserMessage("penny")] * 50)
    look_for(chat, "penny")
    chat.view.set_model(TranscriptModel([UserMessage("a penny")]))
    assert "Next" not in chat.buttons()
    chat.view.find()
    assert counted(chat) == "1 of 1"


_PIECES = [
    "a",
    " ",
    "\n",
    "\n\n",
    "- ",
    "1. ",
    "> ",
    "`",
    "**",
    "😀",
    "\r\n",
    "```\n",
    "|a|b|\n|-|-|\n",
    "&amp;",
]


@given(st.lists(st.sampled_from(_PIECES), max_size=25).map("".join))
def test_a_rows_text_has_the_offsets_of_its_document(qapp, source):
    document = QTextDocument()
    for row in TranscriptModel([AssistantMessage("m", source)]).entry(0)[TAIL].rows:
        Writer(document, RowTheme.current(), row)
        letters = lambda text: [(at, it) for at, it in enumerate(text) if it.isalnum()]  # noqa: E731
        assert letters(row_text(row)) == letters(document.toRawText())


def test_a_summary_is_folded_beneath_its_notice(open_chat):
    chat = open_chat([Notice("Compacted.", summary=Summary(0, "The **goal** is x."))])
    assert chat.text() == "Compacted."
    chat.click("Summary")
    assert chat.text() == "Compacted.\nThe goal is x."


def test_attachments_show_by_name_and_an_image_as_a_thumbnail(open_chat):
    image, buffer = QImage(800, 400, QImage.Format.Format_RGB32), QBuffer()
    image.fill(QColor("#ff0000"))
    image.save(buffer, "PNG")
    shot = Attachment("<b>shot.png", image=bytes(buffer.data()), width=800, height=400)
    chat = open_chat([UserMessage("See", attachments=(shot, Attachment("notes.md", "one\ntwo\n")))])
    head = chat.buttons()["Attached <b>shot.png 800 × 400"]
    assert chat.view.grab().toImage().pixelColor(head.mapTo(chat.view, QPoint(100, 90))).name() == "#ff0000"
    chat.click("Attached notes.md 2 lines")
    assert chat.text() == "See\none\ntwo"
    chat.drag(chat.point("See"), chat.point("two", end=True))
    assert "Attached notes.md" in chat.copy()
