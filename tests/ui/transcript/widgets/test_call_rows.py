from tuppence.core.actions import DiffKind, FileDiff, Hunk, Label
from tuppence.core.events import Answered, Asked, ToolProgress, ToolStarted
from tuppence.core.messages import (
    Attachment,
    Checklist,
    StepStatus,
    ToolCall,
    ToolResult,
    ToolStatus,
)
from tuppence.core.requests import ApprovalRequest


def test_a_call_that_needs_approval_only_says_that_it_waits(open_chat):
    chat = open_chat()
    chat.apply(*(Asked(n, ApprovalRequest("edit", Label("Edit", f"{n}.py"), diffs=FILES)) for n in (1, 2)))
    assert (list(chat.buttons()), chat.text()) == ([f"Edit {n}.py waiting for you" for n in (1, 2)], "")
    chat.apply(Answered(1))
    assert list(chat.buttons()) == ["Edit 2.py waiting for you"]


def test_a_running_tool_shows_its_last_lines_and_then_its_summary(open_chat):
    chat = open_chat()
    label = Label("Run", "make")
    chat.apply(ToolStarted(ToolCall("c1", "shell", "{}"), label))
    chat.apply(*(ToolProgress("c1", f"line {n}\n") for n in range(100)), ToolProgress("c1", "1%\r2%"))
    assert chat.browsers()[-1].toPlainText().split("\n") == [*(f"line {n}" for n in range(89, 100)), "2%"]
    chat.add(ToolResult("c1", "shell", "…", label, ToolStatus.FAILED, "exit 1 · sandboxed · 0.8 s"))
    assert "Ran make exit 1 · sandboxed · 0.8 s" in chat.buttons()
    assert "line 99" not in chat.text()


FILES = (
    FileDiff("a.py", (Hunk(1, 1, ("-old", "+new")),), 1, 1),
    FileDiff("b.py", (Hunk(1, 1, ("+one",)), Hunk(30, 31, ("+two",))), 2, 0, DiffKind.MOVED, "c.py"),
)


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
