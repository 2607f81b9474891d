"""Reads the ordinary files of a folder that has no copy yet. Most of a first scan's time goes here."""

import hashlib
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress

from msgspec import Struct

from tuppence.workspace.disk.pinning import open_in, open_unlinked
from tuppence.workspace.undo.reading import databases
from tuppence.workspace.undo.reading.states import HISTORY_NAMES, PathKind, PathState
from tuppence.workspace.undo.scanning.ignores import SMALL, InheritedIgnores

_MOST_FILES, _MOST_BYTES = 500, 2_000_000  # at a time

Stamper = Callable[[os.stat_result], int]


class NewFiles(Struct):
    states: dict[bytes, PathState] = {}
    stamps: dict[bytes, int] = {}
    inodes: dict[bytes, int] = {}
    contents: dict[bytes, bytes] = {}  # by digest
    size: int = 0


def read_new_files(folder: bytes, ignores: InheritedIgnores, stamper: Stamper) -> Iterator[NewFiles]:
    """It leaves out any that needs more care: a large or ignored file, a database, or one that fails."""
    if sys.platform == "win32":  # which has no handles for folders
        return
    with suppress(OSError):
        handle = open_unlinked(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            names = [os.fsencode(it.name) for it in os.scandir(handle) if it.is_file(follow_symlinks=False)]
            files = NewFiles()
            for name in ignores.sources(folder, sorted(names)):
                try:
                    _add(files, handle, name, stamper)
                except OSError:
                    continue
                if len(files.states) >= _MOST_FILES or files.size >= _MOST_BYTES:
                    yield files
                    files = NewFiles()
            yield files
        finally:
            os.close(handle)


def _add(files: NewFiles, folder: int, name: bytes, stamper: Stamper) -> None:
    handle = open_in(folder, name, os.O_RDONLY)
    try:
        status = os.fstat(handle)
        if not stat.S_ISREG(status.st_mode) or status.st_size > SMALL or name.lower() in HISTORY_NAMES:
            return
        stamp, content = stamper(status), os.read(handle, status.st_size)
    finally:
        os.close(handle)
    if len(content) == status.st_size and not databases.may_be_part(name, content):
        files.contents[digest := hashlib.sha256(content).digest()] = content
        files.states[name] = PathState(PathKind.FILE, stat.S_IMODE(status.st_mode), digest, len(content))
        files.stamps[name], files.inodes[name] = stamp, status.st_ino
        files.size += len(content)
