"""One SQLite file. Writes are queued and committed by a thread, so the event loop never waits for the disk."""

import asyncio
import logging
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tuppence.core.errors import Remedy, StoreError
from tuppence.core.text import well_formed
from tuppence.store.migrations import MIGRATIONS

T = TypeVar("T")

_log = logging.getLogger(__name__)

_BUSY_SECONDS = 10
_PATIENCE_SECONDS = 0.5  # how long a caller in a hurry waits for another process's lock
_RETRY_SECONDS = 2
_CACHE_KIB = 256
_GATHERING_SECONDS = 0.005
_FAULTS_OF_A_RECORD = (
    sqlite3.SQLITE_TOOBIG,
    sqlite3.SQLITE_CONSTRAINT,
    sqlite3.SQLITE_MISMATCH,
    sqlite3.SQLITE_RANGE,
)


class _Statement(NamedTuple):
    sql: str
    parameters: tuple[Any, ...]


def connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    try:
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA secure_delete = ON")
    except sqlite3.Error:
        connection.close()  # Windows would not let a damaged file be removed
        raise
    return connection


def use_write_ahead_log(connection: sqlite3.Connection) -> None:
    """Retry by hand: SQLite ignores its busy timeout for this statement when two processes start at once."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def is_damage(error: Exception) -> bool:
    return _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def scrub(connection: sqlite3.Connection) -> None:
    """Remove the bytes of deleted rows from the file's free space and from the write-ahead log."""
    connection.execute("VACUUM")
    [(is_in_use, *_)] = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    if is_in_use:
        raise sqlite3.OperationalError("another program is reading it")


def _code(error: Exception) -> int:
    """0 for an error that Python raised before SQLite saw the statement."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _execute(connection: sqlite3.Connection, statement: _Statement) -> None:
    """If SQLite refuses a value, retry with a storable one. If that fails too, skip it and save the rest."""
    for parameters in (statement.parameters, map(_storable, statement.parameters)):
        try:
            connection.execute(statement.sql, tuple(parameters))
            return
        except (sqlite3.Error, OverflowError, ValueError) as error:
            if _code(error) not in (0, *_FAULTS_OF_A_RECORD) and str(error) != "malformed JSON":
                raise
            fault = error
    _log.error("A record could not be saved (%s): %.40s", fault, statement.sql)


def _storable(value: object) -> object:
    if isinstance(value, int) and abs(value) >= 2**63:
        return 0
    return value if isinstance(value, int | float | bytes | None) else well_formed(str(value))


class Database:
    def __init__(self, path: Path) -> None:
        self.path, self.locks = path, path.parent / "locks"
        self._queued: deque[_Statement | Callable[[], None]] = deque()
        self._thread = ThreadPoolExecutor(1, "database")
        self._planned_commit: asyncio.Handle | None = None
        self._retry: threading.Timer | None = None
        self._deadline = 0.0  # when the writer stops waiting for another process's lock
        self._locked_since: float | None = None  # set while another process holds the lock
        self._damage = ""  # once set, nothing is written: that could destroy recoverable data
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(0o600)
            self._reader, self._writer = self._connect(), self._connect()
            self._migrate()
            for connection in (self._reader, self._writer):  # the system caches the file too
                connection.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
            self._writer.execute("PRAGMA busy_timeout = 0")  # `_begin` does the waiting
        except (sqlite3.Error, OSError) as error:
            raise self._as_damage(error) or StoreError(
                f"Could not open {path}: {error}. Nothing was changed. "
                "Check that the disk has room and that you may write to that folder, then start again."
            ) from None

    def read(self, sql: str, *parameters: Any) -> list[Any]:
        """Run a small, indexed query on this thread. It never waits for a writer."""
        try:
            return self._reader.execute(sql, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._unreadable(error) from None

    @property
    def has_unsaved(self) -> bool:
        return bool(self._queued)

    def has_unsaved_for(self, key: str) -> bool:
        """Whether a queued statement has `key` as its first parameter."""
        return any(isinstance(it, _Statement) and it.parameters[:1] == (key,) for it in self._queued.copy())

    def write(self, sql: str, *parameters: Any) -> None:
        """Queue a statement for the next `commit`."""
        self._queued.append(_Statement(sql, parameters))

    def after_saving(self, then: Callable[[], None]) -> None:
        """Have the database's thread call `then` once all that is queued now has been saved."""
        self._queued.append(then)

    def unsaved(self) -> sqlite3.Connection:
        """A database in memory that holds only what is still queued."""
        connection = sqlite3.connect(":memory:", check_same_thread=False)
        for sql in chain.from_iterable(MIGRATIONS):
            connection.execute(sql)
        for queued in self._queued.copy():
            if isinstance(queued, _Statement):
                _execute(connection, queued)
        return connection

    def commit(self) -> Future[None]:
        """Save the queue in one transaction. After a failure it stays queued, and a timer retries."""
        if planned := self._planned_commit:
            planned.cancel()
            self._planned_commit = None
        return self._submit(self._commit)

    def commit_soon(self) -> None:
        """Commit in a moment, unless another commit comes first. A quick step then needs only one."""
        if not self._planned_commit:
            self._planned_commit = asyncio.get_running_loop().call_later(_GATHERING_SECONDS, self.commit)

    async def committed(self, hurry: asyncio.Event | None = None) -> bool:
        """Save and wait. With `hurry` set, return False if another process holds the lock; saving goes on."""
        if not self._queued:
            return True
        saving = asyncio.wrap_future(self.commit())
        saving.add_done_callback(lambda _: saving.exception())  # or asyncio warns if the caller has left
        while not saving.done():
            await asyncio.wait([saving], timeout=_PATIENCE_SECONDS / 4 if hurry else None)
            if hurry and hurry.is_set() and self._seconds_locked_out > _PATIENCE_SECONDS:
                return False
        saving.result()
        return True

    async def why_unsaved(self) -> str:
        """Save without waiting long for another process. Returns why that failed, or "" if it worked."""
        (hurry := asyncio.Event()).set()
        try:
            if await self.committed(hurry):
                return ""
        except StoreError as error:
            return str(error)
        return f"Another program has locked {self.path}. Close or resume it, then try again."

    async def transact(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Save the queue, then run `work` in a transaction that locks out other writers."""

        def in_transaction(connection: sqlite3.Connection) -> T:
            self._commit(connection)
            with connection:
                self._begin()
                return work(connection)

        return await self.in_background(in_transaction)

    async def query(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Run a large read in a thread, on a snapshot that includes earlier writes. It blocks no writer."""
        await self.why_unsaved()  # a failed save is reported by the code that wrote
        return await asyncio.to_thread(self.read_apart, work)

    def read_apart(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Read what is saved through a connection of its own, which any thread may do."""
        try:
            with closing(self._connect()) as connection:
                connection.execute("BEGIN")
                return work(connection)
        except sqlite3.Error as error:
            raise self._unreadable(error) from None

    async def in_background(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Run `work` on the writer's thread, after the commits that were requested earlier."""
        if self._planned_commit:
            self.commit()
        return await asyncio.wrap_future(self._submit(work))

    async def scrub(self) -> None:
        def work(connection: sqlite3.Connection) -> None:
            self._commit(connection)
            with closing(self._connect()) as patient:
                scrub(patient)

        await self.in_background(work)

    def close(self) -> None:
        self.commit()
        self._thread.shutdown()
        if self._retry:
            self._retry.cancel()
        self._reader.close()
        self._writer.close()

    def _unreadable(self, error: sqlite3.Error) -> StoreError:
        return self._as_damage(error) or StoreError(f"Could not read {self.path}: {error}. Check the disk.")

    def _as_damage(self, error: Exception) -> StoreError | None:
        if not is_damage(error):
            return None
        self._damage = (
            f"{self.path} is damaged ({error}), so Tuppence will not write to it. Quit, then put a backup "
            "in its place, or move it away with its -wal and -shm files to start with no chats."
        )
        return StoreError(self._damage)

    @property
    def _seconds_locked_out(self) -> float:
        since = self._locked_since
        return 0 if since is None else time.monotonic() - since

    def _submit(self, work: Callable[[sqlite3.Connection], T]) -> Future[T]:
        """The deadline starts now, so that ten writes behind one lock do not wait ten times as long."""
        return self._thread.submit(self._guarded, work, time.monotonic() + _BUSY_SECONDS)

    def _guarded(self, work: Callable[[sqlite3.Connection], T], deadline: float) -> T:
        if self._damage:
            raise StoreError(self._damage)
        self._deadline = deadline
        try:
            return work(self._writer)
        except sqlite3.Error as error:
            if damage := self._as_damage(error):
                raise damage from None
            self._plan_retry()
            is_locked = _code(error) == sqlite3.SQLITE_BUSY
            advice = "Close or resume the program that holds it" if is_locked else "Free some disk space"
            raise StoreError(
                f"Could not save to {self.path}: {error}. {advice} or mend the cause, then retry: "
                "what is unsaved is kept for as long as Tuppence stays open.",
                Remedy.RETRY,
            ) from None

    def _plan_retry(self) -> None:
        def retry() -> None:
            with suppress(RuntimeError):  # the database has just been closed
                self._thread.submit(self._guarded, self._commit, 0)

        if self._retry:
            self._retry.cancel()
        self._retry = threading.Timer(_RETRY_SECONDS, retry)
        self._retry.daemon = True
        self._retry.start()

    def _begin(self) -> None:
        while True:
            try:
                self._writer.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                if _code(error) != sqlite3.SQLITE_BUSY:
                    raise
                self._locked_since = self._locked_since or time.monotonic()
                if time.monotonic() > self._deadline:
                    raise
                time.sleep(0.002)
            else:
                self._locked_since = None
                return

    def _commit(self, connection: sqlite3.Connection) -> None:
        queued = self._queued.copy()
        if statements := [it for it in queued if isinstance(it, _Statement)]:
            with connection:
                self._begin()
                for statement in statements:
                    _execute(connection, statement)
        for saved in queued:
            if not isinstance(saved, _Statement):
                saved()
            self._queued.popleft()

    def _connect(self) -> sqlite3.Connection:
        return connect(self.path)

    def _migrate(self) -> None:
        if self._version() == len(MIGRATIONS):
            return
        use_write_ahead_log(self._writer)
        with self._writer:
            self._writer.execute("BEGIN IMMEDIATE")  # another process may be doing the same
            for statements in MIGRATIONS[self._version() :]:
                for sql in statements:
                    self._writer.execute(sql)
            self._writer.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _version(self) -> int:
        version: int = self._writer.execute("PRAGMA user_version").fetchone()[0]
        if version > len(MIGRATIONS):
            raise StoreError(
                f"{self.path} was written by a newer Tuppence. Upgrade to open it; nothing was changed."
            )
        return version
