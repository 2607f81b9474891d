import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tuppence.core.actions import DiffKind, FileDiff, Hunk, Label
from tuppence.core.events import Answered, Asked, ToolProgress, ToolStarted
from tuppence.core.messages import (
    Attachment,
    Checklist,
    StepStatus,
    ToolCall,
    ToolResult,
    ToolStatus,
    UserMessage,
)
from tuppence.core.requests import Approval, ApprovalRequest


def edit(id=1, lines=("-old", "+new")):
    diff = FileDiff("a.py", (Hunk(1, 1, tuple(lines)),), 1, 1)
    return Asked(id, ApprovalRequest("edit", Label("Edit", "a.py"), "Why", (diff,), "edits"))


@pytest.fixture
def chat(open_chat):
    chat = open_chat([UserMessage(f"Message {n}") for n in range(30)])
    chat.apply(edit())
    return chat


def type_text(text):
    QTest.keyClicks(QApplication.focusWidget(), text)


@pytest.mark.parametrize(
    ("caption", "answer"),
    [("Apply", Approval(True)), ("Apply, and allow edits in this chat", Approval(True, for_chat=True))],
)
def test_a_click_answers_and_closes_the_card(chat, caption, answer):
    assert chat.text().endswith("Edit  a.py\nWhy\nold\nnew")
    chat.click(caption)
    assert chat.answers == [(1, answer)]
    assert not chat.buttons()


def test_a_request_without_diff_or_grant_offers_allow_and_shows_its_whole_subject(chat):
    subject = ", ".join(f"file{n}" for n in range(100))
    chat.apply(Answered(1), Asked(2, ApprovalRequest("tool", Label("Delete", subject))))
    assert set(chat.buttons()) == {"Allow", "Reject…"}
    assert subject in chat.text()


def test_typing_in_the_composer_cannot_approve(chat):
    type_text("a y ")
    chat.key(Qt.Key.Key_Return)
    assert (chat.composer.text(), chat.answers) == ("a y ", [])


def test_the_keyboard_reaches_the_buttons_and_does_not_stay_for_the_next_card(chat):
    chat.press(Qt.Key.Key_Tab)
    chat.key(Qt.Key.Key_Return)
    chat.apply(Answered(1), edit(2))
    chat.key(Qt.Key.Key_Return)
    chat.key(Qt.Key.Key_Space)
    assert chat.answers == [(1, Approval(True))]


def test_a_double_click_does_not_answer_the_next_card(chat):
    def ask_again():
        chat.model.apply(edit("c2"))
        chat.wheel(pixels=-1)

    chat.view.approval_answered.connect(ask_again)
    button = chat.buttons()["Apply"]
    chat.mouse(QTest.mouseDClick, button.mapTo(chat.view, button.rect().center()))
    assert chat.answers == [(1, Approval(True))]


def test_a_note_survives_scrolling_away_and_goes_with_the_rejection(chat):
    chat.key(Qt.Key.Key_Backtab, Qt.KeyboardModifier.ShiftModifier)
    chat.key(Qt.Key.Key_Space)
    type_text("Use Decimal")
    chat.press(Qt.Key.Key_Home)
    chat.click("↓  Waiting for your approval")
    chat.click("Reject")
    assert chat.answers == [(1, Approval(False, note="Use Decimal"))]


def test_escape_closes_the_note_and_otherwise_reaches_the_window(chat):
    stops = []
    QShortcut(QKeySequence(Qt.Key.Key_Escape), chat.window, lambda: stops.append(True))
    chat.click("Reject…")
    chat.key(Qt.Key.Key_Escape)
    assert ("Apply" in chat.buttons(), stops) == (True, [])
    chat.key(Qt.Key.Key_Escape)
    assert (stops, chat.answers) == ([True], [])


def test_all_of_a_long_diff_can_be_read(chat):
    lines = [f"line {n}" for n in range(3000)] + ["z" * 9000]
    chat.apply(Answered(1), edit(2, [f"+{line}" for line in lines]))
    chat.press(Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
    assert "\n".join(lines) in chat.copy()


def test_characters_that_reorder_code_are_made_visible(chat):
    chat.apply(Answered(1), edit(2, ["+a\u202eb\u2029c"]))
    assert chat.text().endswith("a\ufffdb\ufffdc")


def test_open_approvals_are_shown_in_turn_until_each_is_closed(chat):
    chat.apply(edit(2, ["+second"]))
    assert "second" not in chat.text()
    chat.apply(Answered(1))
    assert chat.text().endswith("second")
    chat.apply(Answered(2))
    assert not chat.buttons()


def changes(count):
    hunks = tuple(Hunk(20 * n + 1, 20 * n + 1, ("-old", "+new")) for n in range(count))
    request = ApprovalRequest("tool", Label("Edit", "a.py"), diffs=(FileDiff("a.py", hunks, count, count),))
    return Asked(2, request)


def test_a_change_is_unticked_by_mouse_and_nothing_cannot_be_applied(chat):
    chat.apply(Answered(1), changes(2))
    chat.click("Change 1 of 2")
    chat.click("Change 2 of 2")
    assert not chat.buttons()["Apply 0 of 2"].isEnabled()
    chat.click("Change 1 of 2")
    chat.click("Apply 1 of 2")
    assert chat.answers == [(2, Approval(True, skipped=frozenset({(0, 1)})))]


def test_the_keyboard_reaches_changes_that_are_out_of_sight(chat):
    chat.apply(Answered(1), changes(30))
    chat.press(Qt.Key.Key_Home)
    assert chat.view.focus_card()
    for _ in range(30):
        chat.key(Qt.Key.Key_Backtab, Qt.KeyboardModifier.ShiftModifier)
    chat.key(Qt.Key.Key_Space)
    for _ in range(30):
        chat.key(Qt.Key.Key_Tab)
    chat.key(Qt.Key.Key_Return)
    assert chat.answers == [(2, Approval(True, skipped=frozenset({(0, 0)})))]
    assert not chat.view.focus_card()


def test_a_command_is_shown_whole_and_can_be_allowed_for_good(chat):
    command = "echo " + "a" * 400 + "\n  rm b"
    request = ApprovalRequest("tool", Label("Run", "echo aa…"), always="“echo …”", command=command)
    chat.apply(Answered(1), Asked(2, request))
    assert command in chat.text()
    chat.click("Always allow “echo …”")
    assert chat.answers == [(2, Approval(True, always=True))]


def test_a_running_tool_shows_its_last_lines_and_then_its_summary(chat):
    label = Label("Run", "make")
    chat.apply(Answered(1), ToolStarted(ToolCall("c1", "shell", "{}"), label))
    chat.apply(*(ToolProgress("c1", f"line {n}\n") for n in range(100)), ToolProgress("c1", "1%\r2%"))
    assert chat.browsers()[-1].toPlainText().split("\n") == [*(f"line {n}" for n in range(89, 100)), "2%"]
    chat.add(ToolResult("c1", "shell", "…", label, ToolStatus.FAILED, "exit 1 · sandboxed · 0.8 s"))
    assert "Run make exit 1 · sandboxed · 0.8 s" in chat.buttons()
    assert "line 99" not in chat.text()


FILES = (
    FileDiff("a.py", (Hunk(1, 1, ("-old", "+new")),), 1, 1),
    FileDiff("b.py", (Hunk(1, 1, ("+one",)), Hunk(30, 31, ("+two",))), 2, 0, DiffKind.MOVED, "c.py"),
)


def test_a_card_names_each_of_several_files_and_a_change_in_any_can_be_unticked(chat):
    chat.apply(Answered(1), Asked(2, ApprovalRequest("tool", Label("Patch"), diffs=FILES)))
    assert "a.py (changed)" in chat.text()
    assert "b.py (moved from c.py)" in chat.text()
    chat.click("Change 3 of 3")
    chat.click("Apply 2 of 3")
    assert chat.answers == [(2, Approval(True, skipped=frozenset({(1, 1)})))]


def test_a_result_shows_all_its_diffs_its_detail_and_its_attachments(open_chat):
    listed = {
        "detail": Checklist((("Test", StepStatus.DONE),)),
        "attachments": (Attachment("a.log", "logged"),),
    }
    chat = open_chat(
        [
            ToolResult("1", "patch", "", Label("Patch"), first_diff=FILES[0], more_diffs=FILES[1:]),
            ToolResult("2", "todo", "for the model", Label("Plan"), **listed),
        ]
    )
    for start in ("Patch +3 −1", "Plan", "Attached a.log"):
        chat.click(next(caption for caption in chat.buttons() if caption.startswith(start)))
    assert chat.text().split("\n") == [
        *("a.py (changed)", "old", "new", "b.py (moved from c.py)", "one", "two"),
        *("[done] Test", "logged"),
    ]
