import subprocess

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor, QDesktopServices, QGuiApplication, QImage
from PySide6.QtTest import QTest

from tests.ui.chatting import send
from tests.ui.looking import click, fill, see, shown
from tests.waiting import until

_CTRL, _SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier


@pytest.fixture
def open_files(open_window, config):
    async def open_files():
        window = await open_window()
        window.pane.choose("Files")
        await until(
            lambda: "files" in vars(window) and window.files.isVisible() and window.files.browser.view.rows
        )
        return window.files

    return open_files


@pytest.fixture
def view(open_files, project):
    async def view(name, content, line=0):
        (project / name).write_bytes(content)
        tab = await open_files()
        tab.open_file(project / name, line)
        await until(lambda: not shown("Opening…") or tab.viewer.picture.isVisible())
        return tab.viewer

    return view


def paths(tab):
    return [entry.path for entry in tab.browser.view.rows]


def press(tab, path):
    tree = tab.browser.view
    point = tree.visualRect(tree.model().index(paths(tab).index(path))).center()
    QTest.mouseClick(tree.viewport(), Qt.MouseButton.LeftButton, pos=point)


def whole(viewer):
    return viewer.text.text.between(0, viewer.text.text.length)


async def test_the_tab_is_remembered_and_only_its_page_is_built(open_window, config):
    window = await open_window()
    narrow = window.pane.width()
    assert {"metrics", "changes", "files"} & vars(window).keys() == {"metrics"}
    window.pane.choose("Files")
    window = await open_window()
    await until(lambda: "files" in vars(window))
    assert {"metrics", "changes", "files"} & vars(window).keys() == {"files"}
    assert window.pane.width() > 1.5 * narrow


async def test_a_drag_widens_the_pane_but_leaves_room_for_the_chat(open_files):
    window = (await open_files()).window()
    grip, before = window.pane.grip, window.pane.width()
    QTest.mousePress(grip, Qt.MouseButton.LeftButton, pos=QPoint(0, 99))
    QTest.mouseMove(grip, QPoint(-900, 99))
    QTest.mouseRelease(grip, Qt.MouseButton.LeftButton)
    assert before < window.pane.width() == window.width() - window.sidebar.width() - 480


async def test_a_link_in_the_transcript_shows_the_hidden_pane_at_its_line(
    open_window, config, server, project
):
    (project / "b.txt").write_text("text\n" * 900)
    server.script("See b.txt:700")
    window = await open_window()
    window.arrangement.toggle_metrics()
    send(window, "Where?")
    await see("See b.txt")
    QTest.keyClick(window.windowHandle(), Qt.Key.Key_O, _CTRL | _SHIFT)
    await click("b.txt:700")
    text = window.files.viewer.text
    await until(lambda: text.isVisible() and text.line == 700)
    assert 0 < 700 - text.verticalScrollBar().value() < text.rows_in_sight


async def test_the_tree_opens_folders_dims_what_is_ignored_and_follows_the_disk(open_files, project):
    subprocess.run(["git", "init", "-q", project], check=True)
    (project / "out").mkdir()
    (project / "out/b.o").touch()
    tab = await open_files()
    assert paths(tab) == ["out", "a.txt"]
    press(tab, "out")
    await until(lambda: paths(tab) == ["out", "out/b.o", "a.txt"])
    (project / ".gitignore").write_text("out/\n")
    (project / "out/b.o").rename(project / "out/c.o")
    await until(lambda: [it.path for it in tab.browser.view.rows if it.is_ignored] == ["out", "out/c.o"])
    press(tab, "a.txt")
    await until(lambda: whole(tab.viewer) == "alpha\n")


async def test_a_file_is_filtered_opened_and_closed_by_keyboard(open_files, project):
    (project / "src").mkdir()
    (project / "src/views.py").write_text("import os\n")
    tab = await open_files()
    box = await fill("Filter by name", "VIEW")
    await until(lambda: paths(tab) == ["src/views.py"])
    QTest.keyClick(box, Qt.Key.Key_Return)
    await until(tab.viewer.text.hasFocus)
    await until(lambda: any((6, "purple") in it[0] or (7, "purple") in it[0] for it in colourings(tab)))
    QTest.keyClick(tab.viewer.text, Qt.Key.Key_Escape)
    assert tab.browser.view.hasFocus()
    QTest.keyClick(tab.browser.view, Qt.Key.Key_Escape)
    await until(lambda: paths(tab) == ["src", "src/views.py", "a.txt"])


def colourings(tab):
    return filter(None, tab.viewer.text._colourings.values())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
async def test_a_file_opens_at_its_line_however_it_was_saved(view, encoding):
    viewer = await view("b.txt", "one\r\ncafé\r\nthree".encode(encoding), line=2)
    QTest.keyClick(viewer.text, Qt.Key.Key_End, _SHIFT)
    QTest.keyClick(viewer.text, Qt.Key.Key_C, _CTRL)
    assert QGuiApplication.clipboard().text() == "café"


async def test_a_drag_over_a_long_line_copies_it_whole(view):
    text = "😀" + "word " * 400 + "\nend"
    viewer = await view("b.txt", text.encode())
    area = viewer.text.viewport()
    QTest.mousePress(area, Qt.MouseButton.LeftButton, pos=QPoint(1, 1))
    QTest.mouseMove(area, QPoint(200, 300))
    QTest.mouseRelease(area, Qt.MouseButton.LeftButton, pos=QPoint(200, 300))
    viewer.text.copy()
    assert QGuiApplication.clipboard().text() == text


async def test_find_steps_through_the_file_rather_than_the_chat(view):
    viewer = await view("b.txt", b"Needle\n" + b"hay\n" * 9000 + b"needle\n")
    QTest.keyClick(viewer.window().windowHandle(), Qt.Key.Key_F, _CTRL)
    box = await fill("Find in this file", "needle")
    await see("1 of 2")
    QTest.keyClick(box, Qt.Key.Key_Return)
    assert viewer.text.line == 9002
    QTest.keyClick(box, Qt.Key.Key_Return)
    assert viewer.text.line == 1


async def test_a_changed_file_is_reloaded_in_place(view, project):
    viewer = await view("b.txt", b"old\n" * 500, line=300)
    top = viewer.text.verticalScrollBar().value()
    (project / "b.txt").write_text("newer\n" * 500)
    await until(lambda: "newer" in whole(viewer))
    assert (viewer.text.line, viewer.text.verticalScrollBar().value()) == (300, top)
    viewer.text.select(6, 11)
    (project / "b.txt").write_text("newer\n" * 500 + "last")
    await until(lambda: "last" in whole(viewer))
    assert (viewer.text.anchor, viewer.text.caret) == (6, 11)
    (project / "b.txt").unlink()
    await see("moved or deleted")


@pytest.mark.parametrize(
    ("name", "before", "secret"),
    [
        ("b.py", "token = ", "ghp_" + "a1B2c3D4e5F6" * 3),
        ("b.txt", " " * 4_079_990, "ghp_" + "a1B2c3D4e5F6" * 3),
        (".env", "DB_PASSWORD=", "correct-horse-battery"),
    ],
    ids=["token", "token in a huge line", "env"],
)
async def test_secrets_are_masked(view, name, before, secret):
    text = whole(await view(name, f"{before}{secret}{' ' * 200_000}\n".encode()))
    assert text.removeprefix(before).startswith("[hidden secret")
    assert secret[:8] not in text


async def test_images_binary_files_and_links_out_of_the_project(open_files, project):
    image = QImage(5, 4, QImage.Format.Format_RGB32)
    image.fill(QColor("red"))
    image.save(str(project / "b.png"))
    (project / "b.bin").write_bytes(b"\0" * 2000)
    (project.parent / "outside").write_text("private")
    (project / "link").symlink_to(project.parent / "outside")
    tab = await open_files()
    tab.open_file(project / "b.png")
    await until(tab.viewer.picture.isVisible)
    assert tab.viewer.picture.image.size() == image.size()
    for name, message in ("b.bin", "a binary file of 2 KB"), ("link", "outside the project"):
        tab.open_file(project / name)
        await see(message)


async def test_a_missing_editor_leads_to_settings(view):
    viewer = await view("b.txt", b"one\n")
    await viewer.window().app.settings.change({("editor",): "no-such-editor"})
    await click("Open in editor")
    await see("no-such-editor was not found")
    await click("Choose an editor…")
    await click("Choose an editor")
    await click("Zed")
    await until(lambda: viewer.window().app.settings.config.editor == "zed {file}:{line}")


@pytest.mark.parametrize(
    ("name", "mode", "is_offered"),
    [("b.txt", 0o644, True), ("run.py", 0o755, False), ("a.desktop", 0o644, False), ("a.html", 0o644, False)],
)
async def test_only_a_file_that_cannot_run_is_handed_to_its_app(
    view, project, monkeypatch, name, mode, is_offered
):
    handed = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: not handed.append(url.toLocalFile()))
    await view(name, b"text")
    (project / name).chmod(mode)
    await click("More for this file")
    await see("Show folder")
    assert bool(shown("Open in its app")) == is_offered
    await click("Open in its app" if is_offered else "Show folder")
    assert handed == [str(project / name if is_offered else project)]
