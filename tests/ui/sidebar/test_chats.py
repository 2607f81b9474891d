import json
from datetime import date

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QInputDialog

from tests.fakes.wire import Answer, call
from tests.ui.looking import click, find, see, shown
from tests.ui.sidebar.starting import EDIT, start, start_batch, talk, titles
from tests.waiting import until
from tuppence.app.chats.drafts import DRAFT_ATTACHMENTS, DRAFT_TEXT
from tuppence.app.mcp.service import SWITCHES
from tuppence.app.projects.approvals import SavedGrant
from tuppence.app.runs.options import RunOptions
from tuppence.core.actions import Mode
from tuppence.core.errors import TuppenceError
from tuppence.core.events import Outcome
from tuppence.core.messages import Attachment
from tuppence.store.messages import MessageLog
from tuppence.workspace.permissions.grants import Grant, GrantScope


async def choose(window, title, action):
    """Through the dots at the end of the row."""
    await until(lambda: title in titles(window))
    rows = window.sidebar.list
    box = rows.visualRect(rows.model().index(titles(window).index(title)))
    QTest.mouseClick(
        rows.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(box.right() - 12, box.center().y())
    )
    await click(action)


async def dialog_of(window, kind):
    return await until(lambda: next((it for it in window.findChildren(kind) if it.isVisible()), None))


async def pick(window, path):
    dialog = await dialog_of(window, QFileDialog)
    dialog.filesSelected.emit([str(path)])
    dialog.close()


def stored(app):
    queries = ("id FROM chats", "DISTINCT chat_id FROM messages", "name FROM state")
    return " ".join(name for query in queries for (name,) in app.database.read(f"SELECT {query}"))


async def test_a_new_title_and_a_pin_survive_a_restart(open_window, config, server):
    server.script("One", "Two")
    window = await open_window()
    await talk(window, "First")
    second = await talk(window, "Second")
    await choose(window, "First", "Rename…")
    dialog = await dialog_of(window, QInputDialog)
    dialog.setTextValue("  <b>Tax</b>   & VAT ")
    await click("Rename")
    await choose(window, "<b>Tax</b> & VAT", "Pin")
    assert window.bridge.current.chat is second
    window = await open_window()
    assert titles(window) == ["Pinned", "<b>Tax</b> & VAT", "shop", "Second"]
    viewport, point = await find("<b>Tax</b> & VAT")
    event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, point, viewport.mapToGlobal(point))
    QApplication.sendEvent(viewport, event)
    await click("Unpin")
    assert titles(window) == ["shop", "Second", "<b>Tax</b> & VAT"]


async def test_the_header_follows_a_new_title(open_window, config, server):
    server.script("Hi")
    window = await open_window()
    await talk(window, "Old")
    await choose(window, "Old", "Rename…")
    (await dialog_of(window, QInputDialog)).setTextValue("New")
    await click("Rename")
    assert (window.chat_page.header.title.text(), window.windowTitle()) == ("New", "New – Tuppence")


async def test_a_chat_deleted_elsewhere_takes_no_message(lab, server):
    server.script("Hi")
    await lab.send()
    await lab.app.index.erase(lab.chat.info.id)
    lab.app.database.write("REPLACE INTO state VALUES ('other', '1')")  # as while another chat is saved
    with pytest.raises(TuppenceError, match="deleted in another window"):
        lab.send("More")


async def test_a_run_elsewhere_does_not_take_back_a_title_or_a_pin(lab, server):
    server.script("Hi")
    await lab.send("Old")
    lab.app.index.change(replace(lab.chat.info), title="New", pinned=5)
    lab.app.index.save(lab.chat.info)
    [info] = await lab.app.index.all()
    assert info == replace(lab.chat.info, title="New", pinned=5)


async def test_deleting_takes_all_but_the_costs_and_undo_brings_it_back(open_window, config, server, project):
    server.script(Answer(calls=[call("task", prompt="Look")]), "Seen", "Done")
    window = await open_window()
    app, chat = window.app, await talk(window, "Mine")
    id, messages = chat.info.id, list(chat.messages)
    own, shared = (SavedGrant(Grant(GrantScope.EDITS), str(project), it) for it in (id, ""))
    app.approvals.add(own, shared)
    window.chat_page.composer.editor.text = "half a thought"
    await choose(window, "Mine", "Delete")
    await see("Deleted “Mine”")
    assert id not in stored(app).replace(f"deleted:{id}", "")
    assert (titles(window), window.chat_page.composer.editor.text) == ([], "")
    assert app.approvals.grants == (shared,)
    assert (await app.reports.chat_totals(date.min))[id].calls == 3
    await click("Undo")
    await click("Mine")
    assert list(window.bridge.current.chat.messages) == messages
    assert window.chat_page.composer.editor.text == "half a thought"
    assert set(app.approvals.grants) == {own, shared}
    assert [len(app.chats.open(it.id).messages) for it in await app.index.all(id)] == [2]


async def test_a_running_chat_is_stopped_and_stays_deleted(open_window, config, server):
    server.script(Answer(["a", "b", "c"], hold_after=2))
    window = await open_window()
    chat = start(window, "Slow")
    task = chat.run.task
    await until(lambda: server.requests)
    await choose(window, "Slow", "Delete")
    await see("Deleted")
    assert task.result().outcome is Outcome.STOPPED
    window = await open_window(None)
    assert titles(window) == []
    assert chat.info.id not in stored(window.app)


async def test_a_running_batch_goes_with_its_items(open_window, config, server):
    server.script("One", Answer(["a", "b", "c"], hold_after=2), "Two")
    window = await open_window()
    batch = await start_batch(window)
    await until(lambda: len(server.requests) == 2)
    await click("The batch")
    await until(lambda: window.pages.currentWidget() is not window.chat_page)
    await choose(window, "The batch", "Delete")
    await see("Deleted")
    assert batch.info.id not in stored(window.app).replace(f"deleted:{batch.info.id}", "")
    assert window.pages.currentWidget() is window.chat_page
    await click("Undo")
    await find("The batch")
    assert (await window.app.batches.open(batch.info)).unfinished() == [1]


async def test_a_chat_that_runs_in_another_process_is_not_deleted(open_window, config, server):
    server.script("Hi")
    window = await open_window()
    chat = await talk(window, "Busy")
    lock = MessageLog(window.app.database, chat.info.id).lock
    assert lock.acquire()
    window.app.index.save(replace(chat.info, running=True))
    await choose(window, "Busy", "Delete")
    await see("running in another window or terminal")
    lock.release()
    assert window.app.index.find(chat.info.id)


async def test_keys_act_on_the_row_they_are_on_while_the_list_changes(open_window, config, server):
    server.script("One", "Two")
    window = await open_window()
    await talk(window, "First")
    await talk(window, "Second")
    rows = window.sidebar.list
    rows.setFocus()
    QTest.keyClick(rows, Qt.Key.Key_Down)
    await window.sidebar.load()
    QTest.keyClick(rows, Qt.Key.Key_Delete)
    await see("Deleted “First”")
    assert titles(window) == ["shop", "Second"]
    QTest.keyClick(rows, Qt.Key.Key_F2)
    assert (await dialog_of(window, QInputDialog)).textValue() == "Second"


async def test_exports_hold_the_whole_chat_with_its_text_as_text(open_window, config, server, tmp_path):
    first = Answer("Cut off:\n```py\nx = 1", calls=[EDIT, call("task", prompt="Look")])
    server.script(first, "Seen <!-- 猫", "All **done**")
    window = await open_window()
    await talk(window, "<img src=x> ``` *go*")
    for format, name in (("Markdown", "chat.md"), ("JSON", "chat.json"), ("JSON", "chat.md/no.json")):
        await choose(window, "<img src=x> ``` *go*", f"Export as {format}…")
        await pick(window, tmp_path / name)
        await see(name.rpartition("/")[2])
    assert shown("Could not write no.json")
    page = MarkdownIt().render((tmp_path / "chat.md").read_text("utf-8"))
    assert "<img" not in page
    for part in (
        "<h1>&lt;img src=x&gt; ``` *go*</h1>",
        "+beta",
        "<strong>done</strong>",
        "<h2>Look</h2>",
        "猫",
    ):
        assert part in page
    record = json.loads((tmp_path / "chat.json").read_bytes())
    assert [it["role"] for it in record["messages"]] == ["user", "assistant", "tool", "tool", "assistant"]
    assert (record["cost_usd"], record["children"][0]["messages"][0]["text"]) == (0.0009, "Look")


async def test_a_renamed_project_stays_listed_and_works_once_located(open_window, config, server, project):
    server.script(
        Answer(calls=[EDIT]), "Done", Answer(calls=[call("write", path="b.txt", content="b")]), "Ok"
    )
    window = await open_window()
    chat = await talk(window, "Change it")
    for scope in (GrantScope.EDITS, GrantScope.UNSANDBOXED):
        window.app.approvals.add(SavedGrant(Grant(scope), str(project)))
    window.app.approvals.set_trust(project, True)
    await window.app.settings.change({("projects", str(project), "keys", "openai"): "work"})
    window.app.state.set(SWITCHES.of(project, "files"), {"enabled": False})
    window.app.state.set(DRAFT_TEXT.of(project), "unsent")
    window.app.state.set(DRAFT_ATTACHMENTS.of(project), attached := (Attachment("log", "text"),))
    window.chat_page.composer.editor.text = "next"
    moved = project.rename(project.with_name("store"))
    window = await open_window(None)
    app = window.app
    assert titles(window) == ["shop", "Locate folder…", "Change it"]
    await click("Locate folder…")
    await pick(window, moved)
    await until(lambda: titles(window) == ["store", "Change it"])
    assert not shown("Locate folder…")
    assert (window.bridge.current.chat.info.id, window.chat_page.composer.editor.text) == (
        chat.info.id,
        "next",
    )
    assert app.approvals.grants == (SavedGrant(Grant(GrantScope.EDITS), str(moved)),)
    assert app.approvals.trusted() == {}
    assert app.state.get(DRAFT_TEXT.of(moved)) == "unsent"
    assert app.state.get(DRAFT_ATTACHMENTS.of(moved)) == attached
    assert app.settings.load().projects[str(moved)].keys == {"openai": "work"}
    assert app.state.get(SWITCHES.of(moved, "files")) == {"enabled": False}
    chat = window.bridge.current.chat
    chat.choose(mode=Mode.ASK)
    await chat.send("More", RunOptions())
    assert (moved / "b.txt").exists()
    report = await chat.restore(await app.undo.runs(chat.info.id))
    assert report.left == []
    assert {path.name: path.read_text() for path in moved.iterdir()} == {"a.txt": "alpha\n"}
    assert not project.exists()


async def test_undo_leaves_the_files_of_a_wrongly_located_folder(open_window, config, server, project):
    server.script(Answer(calls=[EDIT]), "Done")
    window = await open_window()
    await talk(window, "Change it")
    other = project.rename(project.with_name("other"))
    (other / "a.txt").write_text("mine\n")
    await window.sidebar.load()
    await click("Locate folder…")
    await pick(window, other)
    await see("now work in other")
    chat = window.bridge.current.chat
    report = await chat.restore(await window.app.undo.runs(chat.info.id))
    assert ([it.name for it in report.left], (other / "a.txt").read_text()) == (["a.txt"], "mine\n")
