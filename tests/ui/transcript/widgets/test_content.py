import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QContextMenuEvent, QDesktopServices, QHelpEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMenu, QToolTip

from tuppence.core.actions import FileDiff, Hunk, Label
from tuppence.core.errors import Remedy
from tuppence.core.events import Outcome, RunEnded, RunStarted, TextDelta, ThinkingDelta, ToolStarted
from tuppence.core.messages import AssistantMessage, Notice, ToolCall, ToolResult, ToolStatus, UserMessage
from tuppence.ui.kit.theme import apply_theme, colors

MARKUP = "List<String> a; <img src='/tmp/a.png'> <b>bold</b> end"


def reply(text):
    return AssistantMessage("m", text)


@pytest.fixture
def opened(monkeypatch):
    urls = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: urls.append(url.toString()))
    return urls


@pytest.mark.parametrize(
    "message",
    [
        UserMessage(MARKUP),
        Notice(MARKUP),
        reply(MARKUP),
        reply(f"| {MARKUP} |\n|-|"),
        reply(f"```\n{MARKUP}"),
    ],
)
def test_html_stays_text(open_chat, message):
    assert open_chat([message]).text().strip() == MARKUP


def test_an_image_is_named_and_not_loaded(open_chat):
    assert open_chat([reply("![a cat](/tmp/cat.png)")]).text() == "[image: a cat]"


@pytest.mark.parametrize(
    "address", ["https://example.com/a", "file:///tmp/a", "javascript:x", "mailto:a@example.com", "/tmp/a"]
)
def test_only_web_links_open(open_chat, opened, address):
    chat = open_chat([reply(f"See [this page]({address})")])
    chat.mouse(QTest.mouseClick, chat.point("page"))
    assert opened == ([address] if address.startswith("https") else [])


def test_a_link_shows_its_address_and_selecting_it_does_not_open_it(open_chat, opened):
    chat = open_chat([reply("[your bank today](https://example.com/?a&b)")])
    point = chat.point("bank")
    QApplication.sendEvent(chat.view.viewport(), QHelpEvent(QEvent.Type.ToolTip, point, point))
    assert "https://example.com/?a&amp;b" in QToolTip.text()
    QToolTip.hideText()
    chat.drag(point, chat.point("bank", end=True))
    assert (chat.copy(), opened) == ("bank", [])


def test_a_selection_across_messages_copies_as_it_reads(open_chat):
    text = "A **bold** claim\n\n1. one\n2. two\n\n| a | b |\n|-|-|\n| 😀 c | d e |"
    chat = open_chat([UserMessage("😀 Please explain"), reply(text)])
    chat.drag(chat.point("d e") + QPoint(9, 0), chat.point("explain"))
    assert chat.copy() == "explain\n\nA bold claim\n1. one\n2. two\n\na\tb\n😀 c\td"


def test_a_double_click_selects_a_word(open_chat):
    chat = open_chat([reply("one second third")])
    chat.mouse(QTest.mouseDClick, chat.point("cond"))
    assert chat.copy() == "second"


def test_the_context_menu_copies_the_source_and_the_link(open_chat):
    source = "**See** [this page](https://example.com)"
    chat = open_chat([reply(source)])
    point = chat.point("page")
    event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, point, chat.view.mapToGlobal(point))
    QApplication.sendEvent(chat.view.viewport(), event)
    menu = chat.view.findChild(QMenu)
    actions = {action.text(): action for action in menu.actions()}
    assert not actions["Copy"].isEnabled()
    for title, copied in [("Copy message as Markdown", source), ("Copy link", "https://example.com")]:
        actions[title].trigger()
        assert QApplication.clipboard().text() == copied
    menu.close()


def test_copy_takes_all_of_its_code_block_and_no_other(open_chat):
    code = "\n".join(f"\tx = {n}" for n in range(2000))
    chat = open_chat([reply(f"```python\n{code}\n```\n```\nother\n```")])
    chat.press(Qt.Key.Key_Home)
    chat.click("Copy")
    assert QApplication.clipboard().text() == code


def test_a_string_that_spans_rows_is_coloured_as_one_in_either_theme(open_chat):
    chat = open_chat([reply('```python\ns = """\n' + "text\n" * 40 + 'import\n"""\nreturn\n```')])
    for theme in ("dark", "light"):
        apply_theme(theme)
        chat.settle()
        assert (chat.colour("import"), chat.colour("return")) == (colors().good, colors().purple)


def test_thinking_opens_and_stays_open_as_it_becomes_a_message(open_chat):
    chat = open_chat()
    chat.apply(ThinkingDelta("Let me"))
    assert chat.text() == ""
    chat.click("Thinking…")
    chat.apply(ThinkingDelta(" see."), TextDelta("Yes."))
    chat.add(AssistantMessage("m", "Yes.", "Let me see.", 3.2))
    assert chat.text() == "Let me see.\nYes."
    chat.click("Thought for 3 s")
    assert chat.text() == "Yes."


def test_tools_run_side_by_side_and_end_in_order(open_chat):
    chat = open_chat([AssistantMessage("m", tool_calls=(ToolCall("a", "read", ""),))])
    chat.apply(*(ToolStarted(ToolCall(name, "read", ""), Label("Read", name)) for name in "ac"))
    assert list(chat.buttons()) == ["Reading a", "Reading c"]
    chat.add(ToolResult("a", "read", "the text", Label("Read", "a"), summary="1 line"))
    chat.add(ToolResult("b", "read", "no", Label("Read", "b"), ToolStatus.REFUSED))
    assert list(chat.buttons()) == ["Read a 1 line", "Read b refused", "Reading c"]
    chat.click("Read a 1 line")
    assert chat.text() == "the text"


def test_an_edit_opens_into_its_diff(open_chat):
    diff = FileDiff("a.py", (Hunk(1, 1, ("-old", "+new")),), 1, 1)
    chat = open_chat([ToolResult("a", "edit", "Done", Label("Edited", "a.py"), first_diff=diff)])
    chat.click("Edited a.py +1 −1")
    assert chat.text() == "old\nnew"


def test_a_large_paste_is_folded_yet_copied_whole(open_chat):
    paste = "\n".join(f"line {n}" for n in range(1000))
    chat = open_chat([UserMessage(paste)])
    assert chat.text().endswith("line 11")
    chat.press(Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
    assert chat.copy() == paste
    chat.click("Show all 1,000 lines")
    assert chat.text().startswith("line 0\n")
    chat.press(Qt.Key.Key_End)
    assert chat.text().endswith("line 999")
    chat.click("Show less")
    assert chat.text().endswith("line 11")


def test_remedies_are_offered_only_by_the_last_notice_between_runs(open_chat):
    chat = open_chat()
    chat.apply(RunStarted())
    chat.add(Notice("No key.", True, (Remedy.RETRY, Remedy.OPEN_SETTINGS)))
    assert not chat.buttons()
    chat.apply(RunEnded(Outcome.FAILED))
    chat.click("Open settings")
    assert chat.remedies == [Remedy.OPEN_SETTINGS]
    assert isinstance(chat.remedies[0], Remedy)
    chat.add(UserMessage("Again"))
    assert not chat.buttons()


def test_a_huge_line_of_tool_output_opens_folded(open_chat):
    chat = open_chat([ToolResult("a", "read", "x" * 2_000_000, Label("Read", "a"), summary="1 line")])
    chat.click("Read a 1 line")
    assert 0 < chat.text().count("x") <= 3000
    assert [it for it in chat.buttons() if it.startswith("Show all")]
