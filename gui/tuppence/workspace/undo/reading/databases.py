"""An SQLite database is up to four files, and is whole only if they are all from one moment."""

import sys
from contextlib import suppress

from tuppence.workspace.undo.reading.states import open_plainly

_HEADER = b"SQLite format 3\0"
_LOGS, INDEX = (b"-wal", b"-journal"), b"-shm"  # SQLite makes the index again by itself
_ENDS = (*_LOGS, INDEX)
_SMALLEST_PAGE = 512
_READERS_LOCK = 510, 0x40000002  # its length and its start


def main_file(path: bytes) -> bytes:
    """The main file of the database that `path` would be part of."""
    return path.rpartition(b"-")[0] if path.endswith(_ENDS) else path


def parts(main: bytes) -> list[bytes]:
    """The files that may hold data."""
    return [main, *(main + suffix for suffix in _LOGS)]


def may_be_part(name: bytes, content: bytes) -> bool:
    return content.startswith(_HEADER) or name.endswith(_ENDS)


def is_database(main: bytes, size: int) -> bool:
    if size and not size % _SMALLEST_PAGE:
        with suppress(OSError), open_plainly(main) as file:
            return file.read(len(_HEADER)) == _HEADER
    return False


def is_in_use(main: bytes) -> bool:
    """Whether another program has the database open. It would overwrite what undo restored."""
    if sys.platform != "win32":  # Windows refuses to replace an open file anyway
        import fcntl

        with suppress(OSError), open_plainly(main, "r+b") as file:
            try:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, *_READERS_LOCK)
            except (BlockingIOError, PermissionError):
                return True
    return False
