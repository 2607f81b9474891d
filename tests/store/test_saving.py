import asyncio
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.fakes.wire import Answer, call
from tests.harness import Harness
from tests.waiting import until
from tuppence.app.application import Application
from tuppence.core.errors import TuppenceError
from tuppence.core.events import Outcome, RunEnded, TextDelta
from tuppence.core.messages import Notice, ToolResult, UserMessage
from tuppence.store import database


def sql(home, statement):
    with closing(sqlite3.connect(home / "tuppence.db")) as connection, connection:
        return connection.execute(statement).fetchall()


async def test_a_chat_is_whole_after_a_restart(lab, server):
    server.script(Answer("Hm", [call("write", path="b", content="b\n")], "Think"), "Done.")
    await lab.send("Write   b\nplease")
    before, last_run = list(lab.chat.messages), lab.chat.info.last_run
    await lab.restart()
    assert list(lab.chat.messages) == before
    [info] = await lab.app.index.all()
    assert (info.title, info.last_run) == ("Write b please", last_run)


async def test_lone_surrogates_from_either_side_are_saved(lab, server):
    server.script(Answer(["a\ud83d", "b"]))
    assert (await lab.send("x\udc80y")).outcome is Outcome.DONE
    await lab.restart()
    assert [message.text for message in lab.chat.messages] == ["x\ufffdy", "a\ufffdb"]


@pytest.mark.parametrize("damage", ["body = '{\"role\": '", "body = x'ff00'", "position = -1"])
@pytest.mark.parametrize("position", [1, 2])
async def test_one_bad_record_hides_no_other_and_the_chat_goes_on(lab, server, home, damage, position):
    server.script(Answer(calls=[call("read", path="a.txt")]), "First.", "Second.")
    await lab.send()
    sql(home, f"UPDATE messages SET {damage} WHERE position = {position}")
    await lab.restart()
    assert "damaged" in lab.chat.messages[position].text
    assert lab.chat.messages[-1].text == "First."
    assert (await lab.send("More")).text == "Second."


async def test_a_damaged_entry_in_the_list_still_opens_its_messages(lab, server, home):
    server.script("Kept.")
    await lab.send()
    sql(home, "UPDATE chats SET info = 'junk'")
    await lab.restart()
    assert lab.chat.messages[-1].text == "Kept."


# Dies inside the transaction that follows the second tool's start.
_DYING_RUN = """
import os, sys
from tuppence.store.database import Database
from tuppence.__main__ import main
connect = Database._connect
def traced(self):
    connection = connect(self)
    connection.set_trace_callback(lambda sql: '"role":"tool","call_id":"second"' in sql and os._exit(9))
    return connection
Database._connect = traced
sys.argv[1:] = ["run", "--mode", "auto", "Go"]
main()
"""


async def test_a_crash_mid_write_leaves_a_chat_that_opens_and_reruns_nothing(lab, server):
    calls = [call("write", path=name, content=name) for name in "xyz"]
    calls[1].id = "second"
    server.script(Answer(calls=calls), "Going on.")
    died = await asyncio.to_thread(subprocess.run, [sys.executable, "-c", _DYING_RUN], cwd=lab.project)
    assert died.returncode == 9
    [info] = await lab.app.index.all()
    lab.use(lab.app.chats.open(info.id))
    assert [result.status.value for result in lab.messages(ToolResult)] == [
        "done",
        "interrupted",
        "interrupted",
    ]
    assert "closed during this run" in lab.chat.messages[-1].text
    assert (await lab.send("Next")).text == "Going on."
    assert not (lab.project / "z").exists()


async def test_two_instances_take_turns_in_one_chat(lab, server, closers):
    held = Answer(["One", "."], hold_after=1)
    server.script(held, "Two.", "Three.")
    run = lab.send("1")
    await until(lambda: lab.seen(TextDelta))
    other = Harness(lab.project)
    closers.append(other.app.close)
    other.use(other.app.chats.open(lab.chat.info.id))
    with pytest.raises(TuppenceError, match="another window or terminal"):
        other.send("too soon")
    held.release.set()
    await run
    await other.send("2")
    await lab.send("3")
    await lab.restart()
    assert [message.text for message in lab.chat.messages] == ["1", "One.", "2", "Two.", "3", "Three."]


def test_many_processes_can_start_on_a_new_home_at_once(config, server, project, home):
    server.script(*["Hi"] * 4)
    command = [sys.executable, "-m", "tuppence", "run", "Go"]
    runs = [subprocess.Popen(command, cwd=project, stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [run.wait() for run in runs] == [0] * 4
    assert sql(home, "SELECT count(*) FROM messages") == [(8,)]


async def test_a_full_disk_stops_changes_and_loses_nothing(lab, server):
    server.script(Answer("x" * 100_000, [call("write", path="b", content="b")]), "Done.")
    limit = lambda pages: lab.app.database.in_background(  # noqa: E731
        lambda connection: connection.execute(f"PRAGMA max_page_count = {pages}").fetchall()
    )
    await limit(1)
    assert "disk is full" in str((await lab.send()).error)
    assert not (lab.project / "b").exists()
    await limit(10**6)
    await lab.send("Again")
    before = list(lab.chat.messages)
    await lab.restart()
    assert list(lab.chat.messages) == before
    assert len(lab.messages(UserMessage)) == 2
    assert len(lab.messages(Notice)) == 1


@pytest.mark.parametrize("problem", ["newer Tuppence", "not a database"])
def test_a_database_that_cannot_be_used_is_left_alone(home, problem):
    path = home / "tuppence.db"
    sql(home, "PRAGMA user_version = 999") if "newer" in problem else path.write_bytes(b"junk" * 999)
    before = path.read_bytes()
    with pytest.raises(TuppenceError, match=problem):
        Application()
    assert path.read_bytes() == before


async def test_a_listener_that_raises_is_logged_and_the_run_goes_on(lab, server, caplog):
    def broken(event):
        raise RuntimeError("broken listener")

    lab.chat.listeners.insert(0, broken)
    server.script(Answer(calls=[call("write", path="b", content="b")]), "One", "Two")
    assert [(await lab.send()).text for _ in range(2)] == ["One", "Two"]
    assert lab.seen(TextDelta)
    assert [ended.text for ended in lab.seen(RunEnded)] == ["One", "Two"]
    assert "broken listener" in caplog.text
    before = list(lab.chat.messages)
    await lab.restart()
    assert list(lab.chat.messages) == before


@pytest.mark.parametrize("is_answering", [False, True])
async def test_stop_works_while_another_process_holds_the_lock(lab, server, home, monkeypatch, is_answering):
    monkeypatch.setattr(database, "_BUSY_SECONDS", 60)  # so that only Stop can end the wait
    server.script(Answer(["Kept", " not"], hold_after=1))
    with closing(sqlite3.connect(home / "tuppence.db", isolation_level=None)) as other:
        if is_answering:
            run = lab.send("Precious")
            await until(lambda: lab.seen(TextDelta) and not lab.app.database.has_unsaved)
        other.execute("BEGIN IMMEDIATE")
        if not is_answering:
            run = lab.send("Precious")
            await until(lambda: lab.app.database._locked_since)
        lab.chat.stop()
        await until(run.done)
        assert run.result().outcome is Outcome.STOPPED
    await lab.restart()
    assert [it.text for it in lab.messages(UserMessage)] == ["Precious"]
    assert ("Kept" in str(list(lab.chat.messages))) == is_answering
