import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.waiting import until
from tuppence.core.errors import StoreError
from tuppence.core.messages import UserMessage
from tuppence.store.database import Database
from tuppence.store.messages import MessageLog


@pytest.fixture
def path(home):
    database = Database(home / "tuppence.db")
    log = MessageLog(database, "a")
    for _ in range(100):
        log.append(UserMessage("precious " * 100))
    database.close()
    return database.path


def make_newer(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 999")


def cut_short(path):
    path.write_bytes(path.read_bytes()[:10_000])


def spoil_the_header(path):
    path.write_bytes(b"junk" * 8 + path.read_bytes()[32:])


@pytest.mark.parametrize(
    ("harm", "message"),
    [(make_newer, "newer Tuppence. Upgrade"), (cut_short, "is damaged"), (spoil_the_header, "is damaged")],
)
def test_the_command_explains_a_database_that_it_cannot_use_and_leaves_it_alone(path, harm, message):
    harm(path)
    before = path.read_bytes()
    done = subprocess.run([sys.executable, "-m", "tuppence", "usage"], capture_output=True, text=True)
    assert done.returncode
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert path.read_bytes() == before


async def test_nothing_is_written_once_damage_is_seen(path):
    data = bytearray(path.read_bytes())
    page = data.index(b"precious", len(data) * 3 // 4) // 4096 * 4096
    data[page : page + 4096] = b"\xff" * 4096
    path.write_bytes(data)
    database = Database(path)
    log = MessageLog(database, "a")
    with pytest.raises(StoreError, match=r"is damaged.*backup"):
        await log.load()
    log.append(UserMessage("More"))
    with pytest.raises(StoreError, match="is damaged"):
        await database.committed()
    database.close()
    assert path.read_bytes() == data


async def test_a_full_disk_keeps_what_is_unsaved_until_there_is_room(path):
    database = Database(path)

    def allow(pages):
        return database.in_background(lambda it: it.execute(f"PRAGMA max_page_count = {pages}").fetchall())

    await allow(1)
    MessageLog(database, "a").append(UserMessage("x" * 100_000))
    with pytest.raises(StoreError, match=r"disk is full.*Free some disk space"):
        await database.committed()
    assert len(MessageLog(database, "a")) == 100
    await allow(10**6)
    await database.committed()
    assert len(await MessageLog(database, "a").load()) == 101
    database.close()


def test_a_disk_with_no_room_at_launch_is_not_taken_for_damage(path):
    script = (
        "import resource, sys; from tuppence.__main__ import main\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)); sys.argv[1:] = ['usage']; sys.exit(main())"
    )
    before = path.read_bytes()
    done = subprocess.run([sys.executable, "-B", "-c", script], capture_output=True, text=True)
    assert "the disk has room" in done.stderr
    assert path.read_bytes() == before


async def test_writes_of_one_turn_of_the_loop_are_saved_together_unasked(path):
    with closing(database := Database(path)):
        statements = []
        await database.in_background(lambda connection: connection.set_trace_callback(statements.append))
        log = MessageLog(database, "b")
        for text in "abc":
            log.append(UserMessage(text))
            database.commit_soon()
        await until(lambda: not database.has_unsaved)
        assert len(MessageLog(database, "b")) == 3
        assert statements.count("COMMIT") == 1


@pytest.mark.parametrize("odd", [{"a": 1}, 10**30, "\ud800", None], ids=ascii)
async def test_a_value_that_the_database_refuses_stops_no_other_record(path, odd):
    with closing(database := Database(path)):
        database.write("CREATE TABLE odd (value NOT NULL)")
        database.write("INSERT INTO odd VALUES (?)", odd)
        MessageLog(database, "b").append(UserMessage("after"))
        await database.committed()
        assert len(database.read("SELECT * FROM odd")) == (odd is not None)
    with closing(database := Database(path)):
        assert [it.text for it in MessageLog(database, "b")] == ["after"]
