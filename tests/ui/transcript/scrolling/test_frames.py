import random

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tuppence.core.actions import Label
from tuppence.core.events import MessageAdded, TextDelta
from tuppence.core.messages import AssistantMessage, ToolResult, UserMessage
from tuppence.ui.transcript.markup import highlight
from tuppence.ui.transcript.model import TranscriptModel
from tuppence.ui.transcript.scrolling import scroller
from tuppence.ui.transcript.widgets.base import RowWidget, TextWidget

PARTS = (
    "Some **words** and `code`. " * 9 + "\n\n",
    "| a | b |\n|---|---|\n| `1` | 2 |\n\n",
    "- one\n  - two\n\n",
    "```\nplain\ncode\n```\n\n",
)


def result(verb, n):
    return ToolResult("c", verb.lower(), "", Label(verb, f"file {n}"))


def calls_of(monkeypatch, owner, name):
    """The first argument of each call from now on."""
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda first, *rest: calls.append(first) or real(first, *rest))
    return calls


def test_a_new_step_paints_its_own_row_and_not_those_that_it_moves(open_chat, monkeypatch):
    chat = open_chat([result("Edit", n) for n in range(60)])
    painted = calls_of(monkeypatch, RowWidget, "paint")
    chat.add(result("Edit", 60))
    chat.settle()
    assert len(chat.buttons()) > 15
    assert "file 60" in {it.row.label.subject for it in painted}
    assert len(set(painted)) <= 3


@pytest.mark.parametrize("seed", range(3))
def test_moved_pixels_and_reading_order_match_a_fresh_painting(open_chat, seed):
    chance, chat = random.Random(seed), open_chat([AssistantMessage("m", "".join(PARTS * 4))])
    for _ in range(10):
        chat.wheel(pixels=chance.choice([-300, -30, 0, 0, 45]))
        chat.apply(TextDelta(chance.choice(PARTS)))
        chat.settle()
        on_screen = chat.window.screen().grabWindow(chat.window.winId()).toImage()
        assert on_screen == chat.window.grab().toImage().convertToFormat(on_screen.format())
        rows = [it for it in chat.view.viewport().children() if it.isWidgetType() and it.isVisible()]
        assert rows == sorted(rows, key=lambda it: it.y())


def test_a_leap_makes_its_rows_in_several_turns_while_the_old_ones_stay(open_chat, monkeypatch):
    chat = open_chat([UserMessage(f"Question {n}.") for n in range(100)])
    before, filled = chat.text(), calls_of(monkeypatch, TextWidget, "fill")
    monkeypatch.setattr(scroller, "WORK_SECONDS", 0)
    monkeypatch.setattr(scroller, "_LATEST_MS", 600_000)
    QTest.keyClick(chat.view, Qt.Key.Key_Home)
    chat.view._tick()
    assert (len(filled), chat.text()) == (1, before)
    chat.settle()
    assert chat.text().startswith("Question 0.")


def test_a_scroll_straight_after_end_starts_from_the_end(open_chat):
    chat = open_chat([UserMessage(f"Question {n}.") for n in range(100)])
    chat.press(Qt.Key.Key_Home)
    QTest.keyClick(chat.view, Qt.Key.Key_End)
    chat.press(Qt.Key.Key_Up)
    assert "Question 97." in chat.text()


def test_the_steps_of_a_drag_between_two_frames_wrap_the_text_once(open_chat, monkeypatch):
    chat = open_chat([AssistantMessage("m", PARTS[0])])
    chat.view.resize(700, 400)
    (row,), fitted = chat.view._column.shown.values(), calls_of(monkeypatch, TextWidget, "fit")
    left, width = row.x(), row.width()
    for step in range(1, 5):
        chat.view.resize(700 - 5 * step, 400)
    assert (row.x(), fitted) == (left, [])
    chat.settle()
    assert (row.x(), row.width(), fitted) == (left, width - 20, [row])


def test_a_step_of_a_drag_centres_the_rows_and_leaves_new_text_to_the_next_frame(open_chat, monkeypatch):
    chat = open_chat()
    chat.apply(TextDelta("Early "))
    (row,), filled = chat.view._column.shown.values(), calls_of(monkeypatch, TextWidget, "fill")
    left = row.x()
    chat.model.apply(TextDelta("and late."))
    chat.view._parse_on()
    chat.view.resize(chat.view.width() - 20, chat.view.height())
    assert (row.x(), filled) == (left - 10, [])
    chat.settle()
    assert (row.x(), chat.text()) == (left - 10, "Early and late.")


def test_a_frame_gives_way_to_a_drag_but_text_still_arrives(open_chat):
    chat = open_chat()
    chat.apply(TextDelta("Early "))
    chat.model.apply(TextDelta("and late."))
    seen = []
    for step in range(20):
        chat.view.resize(chat.view.width() + (-1) ** step, chat.view.height())
        chat.view._tick()
        seen.append((bool(chat.view._busy_sections()), chat.text()))
    assert (seen[0], seen[-1]) == ((True, "Early"), (False, "Early and late."))


def test_wrapping_and_new_text_take_a_turn_each(open_chat):
    chat = open_chat()
    chat.apply(TextDelta("Early "))
    chat.view.resize(700, chat.view.height())
    (row,) = chat.view._column.shown.values()
    width = row.width()
    chat.model.apply(TextDelta("and late."))
    chat.view.resize(690, chat.view.height())
    while row.width() == width:
        chat.view._tick()
    assert chat.text() == "Early"
    chat.settle()
    assert chat.text() == "Early and late."


def test_growing_code_never_blocks_on_the_lexer(open_chat, monkeypatch):
    chat, waits = open_chat(), []
    chat.apply(TextDelta("```python\nimport grown\n"))
    monkeypatch.setattr(highlight, "wait", lambda _, seconds: waits.append(seconds))
    chat.apply(TextDelta("while grown:\n"))
    assert chat.colour("while") == chat.colour("import") != chat.colour(":")
    assert not any(waits)


def test_a_read_costs_the_same_however_many_came_before(qtbot):
    class Counted(list):
        reads = 0

        def __getitem__(self, index):
            self.reads += 1
            return super().__getitem__(index)

    messages, costs = Counted(), []
    model = TranscriptModel(messages)
    for n in range(200):
        messages.append(message := result("Read", n))
        messages.reads = 0
        model.apply(MessageAdded(message))
        assert n == 0 or model.row(model.last()).text == f"Explored {n + 1} files"
        costs.append(messages.reads)
    assert costs[-1] == costs[5]
