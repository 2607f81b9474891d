"""Undo's own SQLite file. A copy and what refers to it are written together, so a crash leaves neither."""

import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

from tuppence.core.errors import TuppenceError
from tuppence.workspace.undo.states import Contents

_VERSION = 1
# States and listings are MessagePack.
_SCHEMA = """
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
_BUSY_SECONDS = 30
_LARGEST_LOG = 4_000_000


class UndoError(TuppenceError):
    pass


class DamagedError(UndoError):
    pass


class Lock(Protocol):
    """Between processes, and freed when its holder dies."""

    def acquire(self) -> bool: ...
    def release(self) -> None: ...
    def remove(self) -> None: ...


class Store:
    """Any thread may use it, inside `session`."""

    def __init__(self, folder: Path, cap: Callable[[], int], lock: Callable[[Path], Lock]) -> None:
        self.folder, self.cap, self.lock = folder, cap, lock
        self.path = folder / "undo.db"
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
        except (sqlite3.Error, OSError, zlib.error) as error:
            if type(error) in (sqlite3.DatabaseError, zlib.error):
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

    @contextmanager
    def writing(self, contents: Contents | None = None) -> Iterator[None]:
        """One transaction, which stores `contents` too."""
        contents = contents or {}
        # Compressing is slow, so it comes before others are made to wait.
        deflated = {key: zlib.compress(content, 1) for key, content in contents.items() if not self.has(key)}
        with self._thread.connection:
            self.sql("BEGIN IMMEDIATE")
            for key, content in contents.items():
                if key in deflated or not self.has(key):
                    packed = deflated.get(key) or zlib.compress(content, 1)
                    self.sql("INSERT OR IGNORE INTO contents VALUES (?, ?, ?)", key, len(packed), packed)
            yield

    def has(self, digest: bytes) -> bool:
        return bool(self.number("SELECT 1 FROM contents WHERE digest = ?", digest))

    def content(self, digest: bytes) -> bytes | None:
        rows = self.sql("SELECT deflated FROM contents WHERE digest = ?", digest).fetchall()
        return zlib.decompress(rows[0][0]) if rows else None

    def use(self) -> int:
        pages = self.number("PRAGMA page_count") - self.number("PRAGMA freelist_count")
        return pages * self.number("PRAGMA page_size")

    def shrink(self) -> None:
        """Give free pages back to the system."""
        self._thread.connection.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def destroy(self) -> None:
        self.close()
        for suffix in ("-wal", "-shm", ""):
            Path(f"{self.path}{suffix}").unlink(missing_ok=True)

    @contextmanager
    def locked(self, name: str, waiting: Callable[[], object] = lambda: None) -> Iterator[None]:
        """Against other threads and processes alike."""
        lock = self.lock(self.folder / "locks" / name)
        while not lock.acquire():
            waiting()
            time.sleep(0.002)
        try:
            yield
        finally:
            lock.release()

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
        if version > _VERSION:
            raise UndoError(
                f"{self.path} was written by a newer Tuppence. Upgrade to use it; nothing was changed."
            )
        connection.executescript(
            f"PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = {_LARGEST_LOG}; PRAGMA secure_delete = ON"
        )
        if not version:
            connection.executescript(
                "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;"
                f"BEGIN IMMEDIATE; {_SCHEMA} PRAGMA user_version = {_VERSION}; COMMIT"
            )
