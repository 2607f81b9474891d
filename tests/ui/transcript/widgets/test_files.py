import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from tests.ui.looking import see
from tuppence.core.actions import Label
from tuppence.core.messages import AssistantMessage, ToolResult
from tuppence.ui.transcript.model import TranscriptModel
from tuppence.ui.transcript.view import Transcript


@pytest.fixture
def press(qtbot, project):
    """Shows a message, and clicks near the start of its first line. Returns the files that this chose."""
    (project / "my notes.md").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\nthree\r\n")

    views = []

    def press(message, x=25):
        view, chosen = Transcript(), []
        views.append(view)
        qtbot.addWidget(view)
        view.set_folder(project)
        view.file_chosen.connect(lambda *file: chosen.append(file))
        view.set_model(TranscriptModel([message]))
        view.resize(900, 600)
        view.show()
        view.grab()
        row = next(iter(view._column.shown.values()))
        point = QPoint(x, row.height() - 10)
        target = row.childAt(point) or row
        QTest.mouseClick(target, Qt.MouseButton.LeftButton, pos=target.mapFrom(row, point))
        return chosen

    return press


@pytest.mark.parametrize(
    ("text", "name", "line"),
    [
        ("./a.txt.", "a.txt", 0),
        ("a.txt:1:5 has it", "a.txt", 1),
        ("`my notes.md`", "my notes.md", 0),
        ("`my notes.md:2-3`", "my notes.md", 2),
        ("[the notes](my%20notes.md#L3)", "my notes.md", 3),
        ("`my notes.md:99`", "my notes.md", 99),
    ],
)
async def test_a_path_in_an_answer_opens_at_its_line(press, project, text, name, line):
    assert press(AssistantMessage("m", text)) == [(project / name, line)]


@pytest.mark.parametrize("name", ["gone.txt", "../outside.txt", "link.txt", "folder", "x" * 300])
async def test_only_a_file_within_the_project_opens(press, project, name):
    (project.parent / "outside.txt").write_text("x")
    (project / "link.txt").symlink_to(project.parent / "outside.txt")
    (project / "folder").mkdir()
    assert press(AssistantMessage("m", f"`{name}`")) == []


async def test_a_tool_rows_path_opens_the_file_and_the_rest_unfolds_it(press, project):
    result = ToolResult("1", "read", "what was read", Label("Read", "a.txt"))
    assert press(result, x=400) == []
    await see("what was read")
    assert press(result, x=70) == [(project / "a.txt", 0)]
