import random
import threading

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tuppence.core import events
from tuppence.core.actions import DiffKind, FileDiff, Label
from tuppence.core.messages import (
    AssistantMessage,
    Checklist,
    Notice,
    StepStatus,
    Summary,
    ToolCall,
    ToolResult,
    ToolStatus,
    UserMessage,
)
from tuppence.core.usage import Receipt
from tuppence.ui.kit.theme import colors
from tuppence.ui.transcript import sections
from tuppence.ui.transcript.model import TranscriptModel
from tuppence.ui.transcript.rows import Ending
from tuppence.ui.transcript.widgets import files

CALLING = AssistantMessage("m", tool_calls=(ToolCall("c", "read", "{}"),))


def result(verb, subject, status=ToolStatus.DONE, summary="", **rest):
    return ToolResult("c", verb.lower(), f"inside {subject}", Label(verb, subject), status, summary, **rest)


def rows_of(model):
    place, rows = model.first(), []
    while place:
        rows.append(model.row(place))
        place = model.after(place)
    return rows


@pytest.mark.parametrize(
    ("message", "text"),
    [
        (result("Run", "ls", summary="exit 0"), "Ran ls exit 0"),
        (result("Run", "ls", ToolStatus.FAILED, "exit 1"), "Ran ls exit 1"),
        (result("Run", "ls", ToolStatus.REFUSED, "refused"), "Run ls refused"),
        (result("Run", "flask", summary="job 1"), "Started flask job 1"),
        (result("Edit", "a", ToolStatus.FAILED, "failed"), "Edit a failed"),
        (result("Write", "a", first_diff=FileDiff("a", (), 2, 0, DiffKind.CREATED)), "Created a +2 −0"),
    ],
)
def test_only_what_happened_is_in_the_past_tense(open_chat, message, text):
    chat = open_chat([message])
    chat.apply(events.ToolStarted(ToolCall("d", "shell", "{}"), Label("Run", "make")))
    assert list(chat.buttons()) == [text, "Running make"]


@pytest.mark.parametrize("paragraphs", [0, 2000])
def test_words_show_even_if_their_call_ends_before_the_next_frame(open_chat, paragraphs):
    chat, text = open_chat(), "Filler.\n\n" * paragraphs + "Now the edit."
    chat.model.apply(events.TextDelta(text))
    for message in (AssistantMessage("m", text=text, tool_calls=CALLING.tool_calls), result("Edit", "a")):
        chat.messages.append(message)
        chat.model.apply(events.MessageAdded(message))
    chat.settle()
    assert "Now the edit." in chat.text()


def test_reads_and_searches_fold_into_a_row_that_opens_and_a_failure_stays(open_chat):
    failure = result("Read", "gone", ToolStatus.FAILED, "failed")
    chat = open_chat([CALLING, result("Read", "a"), failure, CALLING, result("Search", "x")])
    assert list(chat.buttons()) == ["Explored 1 file, 1 search", "Read gone failed"]
    chat.click("Explored 1 file, 1 search")
    chat.add(result("Read", "b"))
    title = "Explored 2 files, 1 search"
    assert list(chat.buttons()) == [title, "Read a", "Read gone failed", "Searched x", "Read b"]
    chat.click("Read a")
    assert chat.text() == "inside a"
    chat.click(title)
    assert (list(chat.buttons()), chat.text()) == ([title, "Read gone failed"], "")


@pytest.mark.parametrize("name", ["a", "b"])
def test_find_opens_what_is_folded(open_chat, name):
    chat = open_chat([result("Read", "a"), result("Read", "b")])
    chat.view.find(f"inside {name}")
    chat.settle()
    assert chat.highlighted() == [f"inside {name}"]


@pytest.mark.parametrize("seed", range(10))
def test_a_chat_looks_the_same_live_as_stored(qtbot, seed):
    kinds = [
        CALLING,
        AssistantMessage("m", "Hm"),
        result("Run", "ls"),
        result("Read", "x", ToolStatus.FAILED),
    ]
    kinds += [result("Read", name) for name in "abcd"]
    messages = []
    live = TranscriptModel(messages)
    for message in random.Random(seed).choices(kinds, k=40):
        messages.append(message)
        live.apply(events.MessageAdded(message))
        assert rows_of(live) == rows_of(TranscriptModel(messages))


def test_an_answer_without_a_record_of_its_run_makes_no_claim(qtbot):
    model = TranscriptModel([AssistantMessage("m", "Done.", receipt=Receipt("m", None, 1))])
    assert [isinstance(it, Ending) for it in rows_of(model)] == [False, False]


def test_paths_of_files_are_links_and_are_looked_for_on_another_thread(open_chat, project, monkeypatch):
    threads, locate = set(), files.locate
    monkeypatch.setattr(files, "locate", lambda *it: threads.add(threading.current_thread()) or locate(*it))
    chat = open_chat()
    chat.view.set_folder(project)
    chat.apply(*map(events.TextDelta, ["😀 See a.t", "xt:1, `./a.txt:2` and new.txt:3 here.\n\n"]))
    chat.mouse(QTest.mouseMove, chat.point("xt:1"))
    blue, plain = colors().blue, colors().text
    assert [chat.colour(it) for it in ("a.txt:1", "a.txt:2", "new.txt:3", "See")] == [
        blue,
        blue,
        plain,
        plain,
    ]
    (project / "new.txt").touch()
    chat.view.look_for_files()
    chat.settle()
    assert chat.colour("new.txt:3") == blue
    assert threads
    assert threading.main_thread() not in threads


def test_a_message_has_buttons_under_the_pointer(open_chat):
    chat = open_chat([UserMessage("Why?"), AssistantMessage("m", "It is **so**.")])
    forked = []
    chat.view.choices_for = lambda at: {("git-fork", "Fork"): lambda: forked.append(at)}
    assert not chat.buttons()
    chat.mouse(QTest.mouseMove, chat.point("It is"))
    chat.click("Copy message")
    assert QApplication.clipboard().text() == "It is **so**."
    chat.mouse(QTest.mouseMove, chat.point("Why?"))
    chat.click("Fork")
    assert forked == [0]
    chat.mouse(QTest.mouseMove, QPoint(400, 500))
    assert not chat.buttons()


def test_the_keyboard_reaches_the_buttons_of_a_message_out_of_sight(open_chat):
    chat = open_chat([UserMessage("First"), result("Run", "ls"), AssistantMessage("m", "line\n\n" * 90)])
    forked = []
    chat.view.choices_for = lambda at: {("git-fork", "Fork"): lambda: forked.append(at)}
    chat.view.step_to_message(-1)
    chat.view.step_to_message(-1)
    chat.key(Qt.Key.Key_Return)
    assert QApplication.clipboard().text() == "First"
    chat.key(Qt.Key.Key_Tab)
    chat.key(Qt.Key.Key_Space)
    assert forked == [0]
    chat.key(Qt.Key.Key_Escape)
    assert "Fork" not in chat.buttons()


def test_every_kind_of_row_can_be_drawn(open_chat):
    summary = Notice("Summarised.", summary=Summary(1, "So far"))
    for message in (summary, *(result(verb, "a") for verb in (*sections._ICONS, "Call"))):
        assert not open_chat([message]).view.grab().isNull()


def test_only_a_new_or_changed_to_do_list_gets_a_row(open_chat):
    def steps(names, done):
        states = [StepStatus.DONE] * done + [StepStatus.PENDING] * (len(names) - done)
        return result("To do", f"{names}{done}", detail=Checklist(tuple(zip(names, states, strict=True))))

    chat = open_chat([steps("ab", 0), result("Run", "ls"), steps("ab", 1)])
    for message in (steps("ab", 2), steps("abc", 2), UserMessage("Go on"), steps("abc", 3)):
        chat.add(message)
    assert list(chat.buttons()) == ["To do ab0", "Ran ls", "To do abc2", "To do abc3"]
    chat.view.find("inside ab1", 2)
    chat.settle()
    assert chat.highlighted() == []
