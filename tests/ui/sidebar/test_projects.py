from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from tests.fakes.wire import Answer, call
from tests.ui.looking import click
from tests.ui.pressing import press
from tests.ui.sidebar.starting import start, talk, titles
from tests.waiting import until
from tuppence.core.actions import Mode


def row_of(window, title):
    return window.sidebar.list.rows[titles(window).index(title)]


async def test_a_folded_project_shows_its_count_and_stays_folded(open_window, config, server):
    server.script("1", "2")
    window = await open_window()
    await talk(window, "One")
    await talk(window, "Two")
    await click("shop")
    assert [(it.title, it.detail) for it in window.sidebar.list.rows] == [("shop", "2")]
    window = await open_window()
    assert titles(window) == ["shop"]
    await click("shop")
    window = await open_window()
    assert titles(window) == ["shop", "Two", "One"]


async def test_keys_fold_a_project_and_start_a_chat_in_it(open_window, config, server):
    server.script("1")
    window = await open_window()
    await talk(window, "One")
    window.sidebar.list.setFocus()
    for key, expected in ("Up", 2), ("Left", 1), ("Left", 1), ("Del", 1), ("Right", 2), ("Space", 1):
        press(key)
        assert len(titles(window)) == expected, key
    press("Shift+F10")
    await click("New chat in this project")
    assert not window.bridge.current.chat.messages
    assert titles(window) == ["shop", "One"]


async def test_the_plus_starts_a_chat_in_that_project(open_window, config, server, project, tmp_path):
    server.script("1")
    window = await open_window()
    await talk(window, "One")
    (other := tmp_path / "other").mkdir()
    window.chat_page.new_chat(other)
    rows = window.sidebar.list
    box = rows.visualRect(rows.model().index(0))
    QTest.mouseClick(
        rows.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(box.right() - 12, box.center().y())
    )
    chat = window.bridge.current.chat
    assert (chat.project, len(chat.messages)) == (project, 0)
    assert titles(window) == ["shop", "One"]


async def test_a_folded_project_still_shows_that_a_chat_is_waiting(open_window, config, server):
    server.script(Answer(calls=[call("write", path="b.txt", content="new")]))
    window = await open_window()
    start(window, "Write", Mode.ASK)
    await until(lambda: any(it.icon == "hand" for it in window.sidebar.list.rows))
    await click("shop")
    said = window.sidebar.list.model().index(0).data(Qt.ItemDataRole.AccessibleDescriptionRole)
    assert row_of(window, "shop").icon == "hand"
    assert "Waiting for you" in said
    await window.app.housekeeping.stop_runs()


async def test_a_chat_is_unread_until_opened_even_after_a_restart(open_window, config, server):
    server.script("1", "2")
    window = await open_window()
    await talk(window, "Seen")
    running = start(window, "Unseen").run.task
    window.chat_page.new_chat()
    await running
    window = await open_window()
    assert [row_of(window, it).state for it in ("Seen", "Unseen")] == ["", "Unread: done"]
    await click("Unseen")
    window = await open_window()
    assert row_of(window, "Unseen").state == ""
