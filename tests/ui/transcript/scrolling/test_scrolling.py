from collections.abc import Sequence

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from tuppence.core.events import MessageAdded, ModelCallStarted, Outcome, RunEnded, TextDelta
from tuppence.core.messages import AssistantMessage, UserMessage
from tuppence.ui.kit.theme import apply_theme, set_zoom
from tuppence.ui.transcript.model import TranscriptModel

JUMP = "↓  Jump to latest"


def paragraphs(start, stop):
    return "".join(f"Paragraph {n}. {'Some more words. ' * 9}\n\n" for n in range(start, stop))


class History(Sequence):
    def __init__(self, length):
        self.length = length
        self.touched = set()

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        assert 0 <= index < self.length
        self.touched.add(index)
        return AssistantMessage("m", f"Answer {index}.") if index % 2 else UserMessage(f"Question {index}.")


def test_opening_and_streaming_touch_only_the_messages_in_sight(open_chat):
    history = History(100_000)
    chat = open_chat(history)
    chat.apply(TextDelta("A new reply"))
    assert chat.text().endswith("Answer 99999.\nA new reply")
    assert len(history.touched) < 30


def test_widgets_stay_few_however_far_one_scrolls(open_chat):
    chat = open_chat(History(100_000))
    bar, counts = chat.view.verticalScrollBar(), []
    for step in range(60):
        bar.setValue(bar.maximum() * step // 60)
        counts.append(len(chat.view.findChildren(QWidget)))
    assert "Answer 983" in chat.text()
    assert counts[-1] <= counts[5] + 20
    assert len(chat.model._cache) <= 256


@pytest.mark.parametrize("message", [UserMessage("x" * 2_000_000), AssistantMessage("m", "x" * 2_000_000)])
def test_a_huge_line_lays_out_only_what_is_in_sight(open_chat, message):
    chat = open_chat([message])
    assert 0 < chat.text().count("x") < 10_000


@pytest.mark.parametrize("length", [40, 100_000])
def test_keys_and_wheel_move_by_true_pixels(open_chat, length):
    chat = open_chat(History(length))
    chat.press(Qt.Key.Key_Home)
    start = chat.point("Question 4.")
    chat.wheel(pixels=-7)
    assert chat.point("Question 4.") == start - QPoint(0, 7)
    chat.wheel(notches=-1)
    assert chat.point("Question 4.").y() < start.y() - 40
    chat.wheel(notches=1)
    chat.press(Qt.Key.Key_PageDown)
    assert "Question 4." not in chat.text()
    chat.press(Qt.Key.Key_PageUp)
    assert chat.point("Question 4.") == start - QPoint(0, 7)
    chat.press(Qt.Key.Key_End)
    assert chat.text().endswith(f"Answer {length - 1}.")


def test_dragging_the_bar_moves_evenly_through_one_long_message(open_chat):
    chat = open_chat([UserMessage("Go"), AssistantMessage("m", paragraphs(0, 200)), UserMessage("Thanks")])
    bar, seen = chat.view.verticalScrollBar(), []
    bar.setSliderDown(True)
    for step in range(9, 0, -1):
        bar.setSliderPosition(bar.maximum() * step // 10)
        seen.append((int(chat.text().split()[1].rstrip(".")), 19 * step))
    assert all(abs(shown - expected) < 15 for shown, expected in seen), seen


def test_a_short_chat_starts_at_the_top_and_does_not_scroll(open_chat):
    chat = open_chat([UserMessage("Hello")])
    start = chat.point("Hello")
    chat.wheel(notches=-3)
    assert chat.point("Hello") == start
    assert start.y() < 60
    assert not chat.view.verticalScrollBar().isVisible()


def test_the_stream_is_followed_only_from_the_bottom(open_chat):
    chat = open_chat()
    chat.apply(TextDelta(paragraphs(0, 40)))
    assert "Paragraph 39." in chat.text()
    assert JUMP not in chat.buttons()
    chat.wheel(pixels=5)
    chat.apply(TextDelta(paragraphs(40, 80)))
    assert "Paragraph 39." in chat.text()
    chat.click(JUMP)
    chat.apply(TextDelta(paragraphs(80, 120)))
    assert "Paragraph 119." in chat.text()


def test_sending_a_message_goes_to_the_bottom(open_chat):
    chat = open_chat([AssistantMessage("m", paragraphs(0, 40))])
    chat.press(Qt.Key.Key_Home)
    chat.add(UserMessage("And now?"))
    assert chat.text().endswith("And now?")


def test_position_and_selection_hold_through_stream_swap_and_resize(open_chat):
    chat = open_chat([UserMessage("Go")])
    chat.apply(TextDelta(paragraphs(0, 40)))
    chat.press(Qt.Key.Key_Home)
    chat.wheel(pixels=-900)
    words = f"Paragraph {int(chat.text().split()[1].rstrip('.')) + 4}."
    start = chat.point(words)
    chat.drag(start, chat.point(words, end=True))
    chat.apply(TextDelta(paragraphs(40, 400)))
    assert (chat.point(words), chat.highlighted()) == (start, [words])

    browsers = chat.browsers()
    chat.add(AssistantMessage("m", paragraphs(0, 400)))
    assert (chat.point(words), chat.highlighted(), chat.browsers()) == (start, [words], browsers)

    top = chat.text().split(".")[0]
    chat.window.resize(600, 700)
    chat.settle()
    assert (chat.text().split(".")[0], chat.highlighted()) == (top, [words])
    chat.window.resize(900, 600)
    chat.settle()
    assert abs(chat.point(words).y() - start.y()) <= 1
    assert chat.copy() == words


def test_text_holds_still_under_a_pressed_mouse(open_chat):
    chat = open_chat()
    chat.apply(TextDelta(paragraphs(0, 40)))
    start = chat.point("Paragraph 38.")
    chat.mouse(QTest.mousePress, start)
    chat.apply(TextDelta(paragraphs(40, 80)))
    assert chat.point("Paragraph 38.") == start
    chat.mouse(QTest.mouseRelease, start)
    assert "Paragraph 79." in chat.text()


def test_a_chat_keeps_its_place_and_its_stream_while_another_is_shown(open_chat):
    chat = open_chat([AssistantMessage("m", paragraphs(0, 40))])
    chat.press(Qt.Key.Key_PageUp)
    before = chat.text()
    chat.view.set_model(TranscriptModel([UserMessage("Other")]))
    chat.apply(TextDelta("Meanwhile"))
    assert chat.text() == "Other"
    chat.view.set_model(chat.model)
    assert chat.text() == before
    chat.press(Qt.Key.Key_End)
    assert chat.text().endswith("Meanwhile")


@pytest.mark.parametrize("event", [ModelCallStarted(), RunEnded(Outcome.FAILED)])
def test_deltas_that_never_became_a_message_are_dropped(open_chat, event):
    chat = open_chat([UserMessage("Go")])
    chat.apply(TextDelta(paragraphs(0, 40)))
    chat.press(Qt.Key.Key_PageUp)
    chat.apply(event)
    assert chat.text() == "Go"


def test_dragging_past_the_edge_selects_what_was_out_of_sight(open_chat, qtbot):
    chat = open_chat(History(60))
    chat.mouse(QTest.mousePress, chat.point("Answer 59.", end=True))
    chat.mouse(QTest.mouseMove, QPoint(100, -150))
    qtbot.waitUntil(lambda: chat.view.verticalScrollBar().value() == 0)
    chat.mouse(QTest.mouseRelease, QPoint(100, -150))
    assert chat.copy() == "\n\n".join(message.text for message in map(History(60).__getitem__, range(60)))


def test_a_copy_that_begins_in_the_middle_of_a_frame_is_finished(open_chat, monkeypatch):
    chat = open_chat(History(60))
    chat.press(Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
    monkeypatch.setattr("tuppence.ui.transcript.scrolling.scroller._QUIET_MS", 200)
    monkeypatch.setattr("tuppence.ui.transcript.scrolling.scroller.WORK_SECONDS", 0.0001)
    chat.view._refresh()
    chat.view._tick()
    assert chat.copy() == "\n\n".join(History(60)[it].text for it in range(60))


def test_select_all_copies_a_long_chat(open_chat):
    chat = open_chat(History(5000))
    chat.press(Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
    chat.copy()
    assert QApplication.clipboard().text().split("\n\n") == [chat.messages[n].text for n in range(5000)]


@pytest.mark.parametrize("way", ["touchpad", "key"])
def test_scrolling_down_at_the_end_keeps_following_text_that_is_not_shown_yet(open_chat, way):
    chat = open_chat([AssistantMessage("m", paragraphs(0, 40))])
    chat.messages.append(step := AssistantMessage("m", paragraphs(40, 50)))
    chat.model.apply(MessageAdded(step))
    chat.wheel(pixels=-5) if way == "touchpad" else QTest.keyClick(chat.view, Qt.Key.Key_Down)
    chat.apply(TextDelta(paragraphs(50, 90)))
    assert "Paragraph 89." in chat.text()


def test_zooming_keeps_the_place_within_a_tall_row(open_chat):
    code = "".join(f"line {n}\n" for n in range(30))
    chat = open_chat([AssistantMessage("m", f"```\n{code}```\n\n{paragraphs(0, 60)}")])
    chat.press(Qt.Key.Key_Home)
    chat.wheel(pixels=-chat.point("line 25").y())
    for zoom in (200, 80, 100):
        set_zoom(zoom)
        apply_theme("light")
        chat.settle()
        assert chat.point("line 23").y() < 0 < chat.point("line 27").y()
