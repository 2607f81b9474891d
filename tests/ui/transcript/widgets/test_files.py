import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPushButton

from tests.ui.looking import click, see
from tests.waiting import until
from tuppence.core.actions import Label
from tuppence.core.messages import AssistantMessage, ToolResult
from tuppence.ui.transcript.file_viewer import FileViewer
from tuppence.ui.transcript.model import TranscriptModel
from tuppence.ui.transcript.view import Transcript
from tuppence.ui.transcript.widgets.files import FileLink


@pytest.fixture
def handed_over(monkeypatch):
    paths = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: not paths.append(url.toLocalFile()))
    return paths


@pytest.fixture
def press(qtbot, project):
    """Shows a message, and clicks near the start of its first line."""
    (project / "my notes.md").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\nthree\r\n")

    def press(message, x=25):
        view = Transcript()
        qtbot.addWidget(view)
        view.set_folder(project)
        view.file_chosen.connect(lambda *file: FileViewer(FileLink(*file), view).show())
        view.set_model(TranscriptModel([message]))
        view.resize(900, 600)
        view.show()
        view.grab()
        row = next(iter(view._column.shown.values()))
        point = QPoint(x, row.height() - 10)
        target = row.childAt(point) or row
        QTest.mouseClick(target, Qt.MouseButton.LeftButton, pos=target.mapFrom(row, point))
        return view, view.findChild(FileViewer)

    return press


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("./a.txt.", "alpha"),
        ("a.txt:1:5 has it", "alpha"),
        ("`my notes.md`", "one"),
        ("`my notes.md:2-3`", "two"),
        ("[the notes](my%20notes.md#L3)", "three"),
        ("`my notes.md:99`", "one"),
    ],
)
async def test_a_path_in_an_answer_opens_at_its_line(press, handed_over, text, line):
    _, viewer = press(AssistantMessage("m", text))
    await until(viewer.text.toPlainText)
    assert viewer.text.textCursor().block().text() == line
    assert not handed_over


@pytest.mark.parametrize("name", ["gone.txt", "../outside.txt", "link.txt", "folder", "x" * 300])
async def test_only_a_file_within_the_project_opens(press, project, name):
    (project.parent / "outside.txt").write_text("x")
    (project / "link.txt").symlink_to(project.parent / "outside.txt")
    (project / "folder").mkdir()
    assert press(AssistantMessage("m", f"`{name}`"))[1] is None


async def test_a_tool_rows_path_opens_the_file_and_the_rest_unfolds_it(press, project, handed_over):
    result = ToolResult("1", "read", "what was read", Label("Read", "a.txt"))
    assert press(result, x=400)[1] is None
    await see("what was read")
    _, viewer = press(result, x=70)
    await until(viewer.text.toPlainText)
    await click("Open in its app")
    assert handed_over == [str(project / "a.txt")]


@pytest.mark.parametrize(
    ("name", "mode"), [("run.py", 0o755), ("app.desktop", 0o644), ("go.bat", 0o644), ("page.html", 0o644)]
)
async def test_a_file_that_could_run_is_only_shown(press, project, handed_over, name, mode):
    (project / name).write_text("touch ran")
    (project / name).chmod(mode)
    _, viewer = press(AssistantMessage("m", name))
    assert await until(viewer.text.toPlainText) == "touch ran"
    assert [it.text() for it in viewer.findChildren(QPushButton) if it.isVisible()] == [
        "Show folder",
        "Close",
    ]
    assert not handed_over
