"""Undo's own SQLite file, and the large copies beside it. A copy and what refers to it are written together."""

import hashlib
import io
import os
import shutil
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Container, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import chain, islice, starmap
from pathlib import Path
from typing import Any, BinaryIO, Protocol

from msgspec import DecodeError

from tuppence.core.errors import TuppenceError
from tuppence.workspace.undo.reading.copies import Copies, clear_abandoned, digest_of

# States and listings are MessagePack.
_FIRST = """
CREATE TABLE contents (digest BLOB UNIQUE NOT NULL, size INTEGER NOT NULL, deflated BLOB NOT NULL);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, chat TEXT NOT NULL, position INTEGER NOT NULL,
    project BLOB NOT NULL, title TEXT NOT NULL, started REAL NOT NULL, owner TEXT NOT NULL,
    ran_commands INTEGER DEFAULT 0, partial INTEGER DEFAULT 0,
    undone INTEGER DEFAULT 0, expired INTEGER DEFAULT 0
);
CREATE INDEX runs_by_chat ON runs (chat);
CREATE TABLE steps (id INTEGER PRIMARY KEY AUTOINCREMENT, run INTEGER NOT NULL, step BLOB NOT NULL);
CREATE INDEX steps_by_run ON steps (run);
CREATE TABLE calls (
    run INTEGER PRIMARY KEY, project BLOB NOT NULL, owner TEXT NOT NULL, started INTEGER NOT NULL, watch BLOB
);
CREATE TABLE projects (project BLOB PRIMARY KEY, version BLOB NOT NULL, last_step INTEGER NOT NULL);
CREATE TABLE folders (project BLOB, path BLOB, listing BLOB NOT NULL, PRIMARY KEY (project, path));
"""
_SECOND = """
ALTER TABLE runs ADD COLUMN restored REAL NOT NULL DEFAULT 0;
ALTER TABLE calls ADD COLUMN moves_head INTEGER NOT NULL DEFAULT 0;
CREATE TABLE large (digest BLOB PRIMARY KEY, size INTEGER NOT NULL);
CREATE TABLE undone_files (run INTEGER, path BLOB, PRIMARY KEY (run, path));
CREATE TABLE twins (project BLOB NOT NULL, path BLOB NOT NULL);
CREATE TABLE checkouts (
    project BLOB, top BLOB, head BLOB NOT NULL, log_size INTEGER NOT NULL, index_stamp INTEGER NOT NULL,
    entries BLOB NOT NULL, PRIMARY KEY (project, top)
);
"""
_THIRD = """
ALTER TABLE runs ADD COLUMN left_branch TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN last_commit TEXT NOT NULL DEFAULT '';
"""
_FOURTH = "ALTER TABLE runs ADD COLUMN by_user INTEGER NOT NULL DEFAULT 0;"
_FIFTH = "CREATE TABLE rewrites (project BLOB NOT NULL, path BLOB PRIMARY KEY, wanted BLOB NOT NULL);"
_MIGRATIONS = _FIRST, _SECOND, _THIRD, _FOURTH, _FIFTH
_BUSY_SECONDS = 30
_LARGEST_LOG = 4_000_000
_ROWS_AT_ONCE = 256
_SLOW_BYTES, _FEWEST_SHARED = 2_000, 50  # with less, the threads would mostly wait for each other


class UndoError(TuppenceError):
    pass


class DamagedError(UndoError):
    pass


class Lock(Protocol):
    """A lock between processes, which is freed when its holder dies."""

    def acquire(self) -> bool: ...
    def release(self) -> None: ...
    def remove(self) -> None: ...


class Store:
    """Any thread may use it, inside `session`."""

    def __init__(self, folder: Path, cap: Callable[[], int], lock: Callable[[Path], Lock]) -> None:
        self.folder, self.cap, self.lock = folder, cap, lock
        self.path = folder / "undo.db"
        self._large, self._incoming = folder / "large", folder / "incoming"
        self._idle: list[sqlite3.Connection] = []
        self._thread = threading.local()

    @contextmanager
    def session(self) -> Iterator[None]:
        if getattr(self._thread, "connection", None):
            yield
            return
        self._thread.connection = None
        try:
            try:
                self._thread.connection = self._idle.pop()
            except IndexError:
                self._thread.connection = self._connect()
            yield
        except (sqlite3.Error, OSError, DecodeError) as error:
            if type(error) is sqlite3.DatabaseError or isinstance(error, DecodeError):
                raise DamagedError(
                    f"{self.path} is damaged: {error}. Clear undo's storage in Settings, or delete that folder."
                ) from None
            raise UndoError(
                f"Undo could not use {self.folder}: {error}. Free some disk space or mend the cause."
            ) from None
        finally:
            if self._thread.connection:
                self._idle.append(self._thread.connection)
            self._thread.connection = None

    def sql(self, statement: str, *parameters: Any) -> sqlite3.Cursor:
        connection: sqlite3.Connection = self._thread.connection
        return connection.execute(statement, parameters)

    def number(self, query: str, *parameters: Any) -> int:
        rows = self.sql(query, *parameters).fetchall()
        return int(rows[0][0] or 0) if rows else 0

    def copies(self) -> Copies:
        return Copies(self._incoming)

    @contextmanager
    def writing(self, copies: Copies | None = None) -> Iterator[None]:
        """One transaction, which stores `copies` too. They take the place of any that are damaged."""
        small, large = (copies.small, copies.large) if copies else ({}, {})
        # Compressing is slow, so it comes before others are made to wait.
        sound = {key for key in self._stored_among(small) if self.content(key) is not None}
        rows = _rows([(key, small[key]) for key in small.keys() - sound])
        with self._thread.connection:
            self.sql("BEGIN IMMEDIATE")
            rows += (_row(key, small[key]) for key in sound - self._stored_among(sound))  # trimmed meanwhile
            for at in range(0, len(rows), _ROWS_AT_ONCE):
                values = ", ".join(["(?, ?, ?)"] * len(some := rows[at : at + _ROWS_AT_ONCE]))
                self.sql(f"REPLACE INTO contents VALUES {values}", *chain.from_iterable(some))
            for key, waiting in large.items():
                self._large.mkdir(0o700, exist_ok=True)
                self.sql("REPLACE INTO large VALUES (?, ?)", key, waiting.stat().st_size)
                waiting.replace(self._large / key.hex())
            yield

    def content(self, digest: bytes, waiting: Copies | None = None) -> bytes | None:
        """The contents of a small copy, or None if it is missing or damaged."""
        if waiting and digest in waiting.small:
            return waiting.small[digest]
        with suppress(zlib.error, TypeError, sqlite3.DatabaseError):
            for (deflated,) in self.sql("SELECT deflated FROM contents WHERE digest = ?", digest).fetchall():
                if hashlib.sha256(content := zlib.decompress(deflated)).digest() == digest:
                    return content
        return None

    def open(self, digest: bytes) -> BinaryIO:
        content = self.content(digest)
        return (self._large / digest.hex()).open("rb") if content is None else io.BytesIO(content)

    def is_sound(self, digest: bytes) -> bool:
        if self.content(digest) is not None:
            return True
        with suppress(OSError), self.open(digest) as copy:
            return digest_of(copy)[0] == digest
        return False

    def sizes(self) -> dict[bytes, int]:
        """The stored size of each copy."""
        return dict(self.sql("SELECT digest, size FROM contents UNION ALL SELECT digest, size FROM large"))

    def keep_only(self, needed: Container[bytes]) -> None:
        """Delete all other copies. Call it within a transaction, and then `shrink` to free the space."""
        for table in ("contents", "large"):
            for (digest,) in self.sql(f"SELECT digest FROM {table}").fetchall():
                if digest not in needed:
                    self.sql(f"DELETE FROM {table} WHERE digest = ?", digest)

    def use(self) -> int:
        pages = self.number("PRAGMA page_count") - self.number("PRAGMA freelist_count")
        return pages * self.number("PRAGMA page_size") + self.number("SELECT sum(size) FROM large")

    def shrink(self) -> bool:
        """Give what is no longer used back to the system. False if a reader kept the log from being emptied."""
        with self.writing():  # so that nobody is between placing a large copy and recording it
            needed = {digest.hex() for (digest,) in self.sql("SELECT digest FROM large")}
            for path in self._large.glob("*"):
                if path.name not in needed:
                    path.unlink()
        clear_abandoned(self._incoming)
        self._thread.connection.executescript("PRAGMA incremental_vacuum")
        return not self.number("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def destroy(self) -> None:
        self.close()
        for suffix in ("-wal", "-shm", ""):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)
        shutil.rmtree(self._large, ignore_errors=True)

    @contextmanager
    def locked(self, name: str, waiting: Callable[[], object] = lambda: None) -> Iterator[None]:
        """Hold a lock that excludes other threads and other processes."""
        lock = self.lock(self.folder / "locks" / name)
        while not lock.acquire():
            waiting()
            time.sleep(0.002)
        try:
            yield
        finally:
            lock.release()

    def _stored_among(self, digests: Iterable[bytes]) -> set[bytes]:
        found, rest = set[bytes](), iter(digests)
        while some := [*islice(rest, _ROWS_AT_ONCE)]:
            query = f"SELECT digest FROM contents WHERE digest IN ({', '.join('?' * len(some))})"
            with suppress(sqlite3.DatabaseError):
                found.update(digest for (digest,) in self.sql(query, *some))
        return found

    def _connect(self) -> sqlite3.Connection:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        with self.locked("opening"):
            # Closing a file drops all of this process's locks on it, so only SQLite may open one in use.
            if not self.path.exists():
                os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
            connection = sqlite3.connect(
                self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare(connection)
            except BaseException:
                connection.close()
                raise
        return connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > len(_MIGRATIONS):
            raise UndoError(
                f"{self.path} was written by a newer Tuppence. Upgrade to use it; nothing was changed."
            )
        connection.executescript(
            f"PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = {_LARGEST_LOG}; PRAGMA secure_delete = ON"
        )
        if not version:
            connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
        if steps := "".join(_MIGRATIONS[version:]):
            connection.executescript(
                f"BEGIN IMMEDIATE; {steps} PRAGMA user_version = {len(_MIGRATIONS)}; COMMIT"
            )


def _rows(copies: list[tuple[bytes, bytes]]) -> list[tuple[bytes, int, bytes]]:
    """Compressing is half of a project's first copy, so a second core takes half of a large batch."""
    slow = [it for it in copies if len(it[1]) > _SLOW_BYTES]
    if len(slow) < _FEWEST_SHARED:
        return sorted(starmap(_row, copies))
    with ThreadPoolExecutor(1, "undo helper") as helper:
        theirs, ours = helper.submit(list, starmap(_row, slow[::2])), [*starmap(_row, slow[1::2])]
        ours += theirs.result()
    return sorted([*ours, *(_row(*it) for it in copies if len(it[1]) <= _SLOW_BYTES)])


def _row(digest: bytes, content: bytes) -> tuple[bytes, int, bytes]:
    # Setting up zlib's usual window takes several times as long as compressing a small file.
    bits = min(max(len(content).bit_length(), 9), 14)
    packer = zlib.compressobj(1, wbits=bits, memLevel=max(bits - 8, 3))
    return digest, len(packed := packer.compress(content) + packer.flush()), packed
