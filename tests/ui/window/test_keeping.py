"""Drafts and unsaved work survive other windows and a failing disk. A deleted chat does not."""

import asyncio
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtWidgets import QApplication, QFileDialog

from tests.fakes.wire import Answer, call
from tests.store.released_data import EDITING, released_folder  # noqa: F401
from tests.ui.looking import click, see
from tests.waiting import until
from tuppence.app.application import Application
from tuppence.app.chats import branching
from tuppence.app.commands.batch import BatchPlan
from tuppence.app.runs.options import RunOptions
from tuppence.app.services.deletions import Deletions
from tuppence.core.actions import Mode
from tuppence.core.messages import Attachment, Invocation, UserMessage
from tuppence.store.search import SearchIndex
from tuppence.ui.composer.drafts import swapped
from tuppence.ui.window.launch import close_window, show_window


async def talk(window, server, text="Hello", *answers):
    server.script(*answers or ["Hi."])
    chat = window.bridge.current.chat
    chat.choose(mode=Mode.AUTO)
    window.chat_page.composer.editor.text = text
    window.chat_page.composer.editor.submitted.emit()
    await chat.run.task
    return chat


async def second_window():
    window = show_window(Application(), None)
    await window.load()
    return window


async def quit(window):
    window.close()
    await until(window.closed.is_set)
    await close_window(window.app, window)


async def type_in(window, text):
    window.chat_page.composer.editor.text = text
    window.chat_page.drafts.save()
    await window.app.database.committed()


@pytest.mark.parametrize("is_open_first", [True, False])
@pytest.mark.parametrize("act", ["close", "switch", "type", "send"])
async def test_another_window_keeps_a_draft_and_its_attachments(
    open_window, config, server, act, is_open_first
):
    window = await open_window()
    await talk(window, server)
    other = await second_window() if is_open_first else None
    window.chat_page.composer.set_attachments((note := Attachment("note.txt", "Words"),))
    await type_in(window, "Mine")
    other = other or await second_window()
    if act == "switch":
        chat = other.bridge.current.chat
        other.chat_page.new_chat()
        other.bridge.switch_to(chat)
    elif act == "type":
        await type_in(other, "The")
        await type_in(other, "Theirs")
    elif act == "send":
        await talk(other, server, "Something else")
    await quit(other)
    composer = (await open_window(None)).chat_page.composer
    assert set(composer.editor.text.split("\n\n")) == ({"Mine", "Theirs"} if act == "type" else {"Mine"})
    went_with_the_message = act == "send" and not is_open_first
    assert composer.attachments == (() if went_with_the_message else (note,))


@given(st.lists(st.tuples(st.booleans(), st.text("ab \n", max_size=6))))
def test_two_windows_that_type_in_turns_lose_nothing_of_each_other(turns):
    stored, own = "", {True: "", False: ""}
    for window, words in turns:
        text = words and f"<{window}{words}>"
        stored, own[window] = swapped(stored, own[window], text), text
        assert sorted(stored) == sorted("\n\n".join(filter(None, own.values())))
        assert all(it in stored for it in own.values())


def allow_pages(app, pages):
    return app.database.in_background(lambda it: it.execute(f"PRAGMA max_page_count = {pages}").fetchall())


async def test_quitting_on_a_full_disk_says_so_and_exports_what_is_unsaved(
    open_window, config, server, tmp_path
):
    window = await open_window()
    await talk(window, server, "Saved question")
    await allow_pages(window.app, 1)
    await talk(window, server, "Later question", "Long answer " * 9000)
    window.chat_page.composer.set_attachments((Attachment("note.txt", "Attached words"),))
    window.chat_page.composer.editor.text = "Unsent draft"
    window.close()
    await see("Some of your work is not saved")
    await see("disk is full")
    await click("Export…")
    dialog = await until(lambda: window.findChild(QFileDialog))
    dialog.selectFile(str(tmp_path / "rescue.md"))
    dialog.accept()
    await see("Exported to")
    exported = (tmp_path / "rescue.md").read_text()
    for text in (
        "Saved question",
        "Later question",
        "Long answer",
        "Unsent draft",
        "Attached words",
        "$0.0003",
    ):
        assert text in exported
    await click("Copy")
    await until(lambda: QApplication.clipboard().text() == exported)
    assert not window.closed.is_set()
    await allow_pages(window.app, 10**6)
    await click("Try again")
    await until(window.closed.is_set)
    window = await open_window(None)
    assert window.chat_page.composer.editor.text == "Unsent draft"
    assert window.bridge.current.chat.messages[3].text.startswith("Long answer")


@pytest.mark.parametrize("draft", ["Unsent draft", ""])
async def test_quitting_behind_a_lock_asks_only_if_work_would_be_lost(open_window, config, home, draft):
    window = await open_window()
    with closing(sqlite3.connect(home / "tuppence.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        window.chat_page.composer.editor.text = draft
        window.close()
        if draft:
            await see("Another program has locked")
            assert not window.closed.is_set()
            await click("Quit anyway")
        await until(window.closed.is_set)


def holding(home, word):
    """The files that hold `word`, or the terms that the search index makes of it."""
    found = {it.name for it in home.rglob("*") if it.is_file() and word in it.read_bytes().lower()}
    if (home / "search.db").exists():
        with closing(sqlite3.connect(home / "search.db")) as index:
            blocks = index.execute("SELECT block FROM long_data").fetchall()
            found |= {"terms" for (block,) in blocks if word[1:3] in block}
    return found


def only_for(deletions, clear=Deletions.clear_traces):
    """So that the next launch cannot do what quitting left undone."""
    return lambda self: clear(self) if self is deletions else asyncio.sleep(0)


async def index_all(app):
    with closing(SearchIndex(app.database.path)) as search:
        while await search.catch_up():
            pass
        return [hit.chat for hit in await search.find("keep me", 9)]


@pytest.mark.parametrize("end", ["dismiss", "quit", "crash"])
async def test_a_final_deletion_leaves_no_text_in_any_file(
    open_window, config, server, home, monkeypatch, end
):
    config.write_text("log_content = true\n" + config.read_text())
    window = await open_window()
    app, kept = window.app, await talk(window, server, "Keep me")
    window.chat_page.new_chat()
    await type_in(window, "Qzxjv, at first")
    calls = [call("write", path="b.txt", content="b"), call("task", prompt="Qzxjv for a sub-agent")]
    chat = await talk(window, server, "Qzxjv " * 3000, Answer(calls=calls), "Qzxjv found.", "Qzxjv done.")
    chat.queue.add(UserMessage("Qzxjv queued"))
    window.chat_page.composer.set_attachments((Attachment("qzxjv.txt", "Qzxjv attached"),))
    await type_in(window, "Qzxjv draft")
    server.script("Qzxjv item.")
    batch = await app.batches.new(chat.info, BatchPlan((Invocation("", "Qzxjv", "Qzxjv in a batch"),)))
    await batch.start(RunOptions())
    await index_all(app)
    assert {"search.db", "terms"} <= {it.removesuffix("-wal") for it in holding(home, b"qzxjv")}
    other = await second_window()
    other.bridge.switch_to(other.app.chats.open(chat.info.id))
    for info in (batch.info, chat.info):
        window.sidebar.chat_actions.delete(info)
        await see(f"Deleted “{info.title[:5]}")
    await type_in(other, "Qzxjv in another window")
    await quit(other)
    if end == "dismiss":
        await click("Dismiss")
        await until(lambda: not app.database.read("SELECT 1 FROM state WHERE name GLOB 'deleted:*'"))
    elif end == "quit":
        monkeypatch.setattr(Deletions, "clear_traces", only_for(app.deletions))
        app = (await open_window()).app
    else:
        app.deletions.make_final()  # as the system frees the locks of a process that died
        app.deletions.has_deleted = False
        app = (await open_window()).app
        await until(lambda: not app.database.read("SELECT 1 FROM state WHERE name GLOB 'deleted:*'"))
    assert holding(home, b"qzxjv") == set()
    assert "Keep me" in next((home / "logs").iterdir()).read_text()
    assert await index_all(app) == [kept.info.id]


async def test_a_deletion_that_can_be_undone_is_left_alone_and_a_fork_keeps_its_text(
    open_window, config, server
):
    window = await open_window()
    app = window.app
    chat = await talk(window, server, "Hello", Answer(calls=[call("write", path="b", content="b")]), "Done.")
    fork = await branching.branch(app, app.chats, chat, len(chat.messages))
    window.bridge.switch_to(fork)
    deleted = await app.housekeeping.delete(chat.info)
    other = Application()
    await other.deletions.clear_traces()
    await app.housekeeping.bring_back(deleted)
    await other.deletions.clear_traces()
    await other.close()
    assert await app.undo.runs(chat.info.id)
    await app.housekeeping.delete(chat.info)
    window = await open_window(None)
    assert not await window.app.undo.runs(chat.info.id)
    assert window.app.chats.open(fork.info.id).messages[0].text == "Hello"


async def test_chats_that_the_first_release_deleted_lose_their_leftovers(released, open_window, home):
    assert {"tuppence.db", "search.db", "undo.db"} < holding(home, b"nzibar")
    app = (await open_window()).app
    await until(lambda: app.database.read("SELECT 1 FROM state WHERE name = 'lists_deletions'"))
    assert holding(home, b"nzibar") == set()
    assert len(await app.index.all()) == 3
    assert await app.undo.runs(EDITING)


async def test_a_database_that_was_moved_away_takes_no_undo_history_with_it(lab, server, home):
    server.script(Answer(calls=[call("write", path="b", content="b")]), "Done.")
    await lab.send()
    await lab.app.close()
    (home / "tuppence.db").rename(home / "away.db")
    lab.app = Application()
    await lab.app.deletions.clear_traces()
    assert await lab.app.undo.runs(lab.chat.info.id)
