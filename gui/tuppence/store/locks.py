"""A lock between processes that the system frees when its holder dies."""

import sqlite3
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tuppence.core.errors import StoreError


class FileLock:
    """The lock is an open transaction on an empty file, since SQLite's file locking is portable."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None
        self._times_acquired = 0
        self._changing = threading.RLock()

    def acquire(self) -> bool:
        """False if someone else holds it."""
        with self._changing:
            self._times_acquired += 1
            return self._connection is not None or self._open()

    def is_free(self) -> bool:
        is_free = self.acquire()
        self.release()
        return is_free

    def deferred_release(self) -> Callable[[], None]:
        """A function that releases the lock from any thread, unless it has been acquired again since."""
        times = self._times_acquired

        def release() -> None:
            with self._changing:
                if times == self._times_acquired:
                    self.release()

        return release

    def remove(self) -> None:
        """Release the lock and delete its file. Only safe if its name is never used again."""
        self.release()
        with suppress(OSError):
            self._path.unlink()

    def release(self) -> None:
        with self._changing:
            if self._connection:
                self._connection.close()
                self._connection = None

    def _open(self) -> bool:
        try:
            self._path.parent.mkdir(exist_ok=True)
            self._connection = sqlite3.connect(
                self._path, timeout=0, isolation_level=None, check_same_thread=False
            )
            self._connection.execute("PRAGMA journal_mode = OFF")
            self._connection.execute("BEGIN EXCLUSIVE")
        except (sqlite3.Error, OSError) as error:
            self.release()
            if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
                raise StoreError(
                    f"Could not write to {self._path.parent}: {error}. Check the disk."
                ) from None
        return self._connection is not None
