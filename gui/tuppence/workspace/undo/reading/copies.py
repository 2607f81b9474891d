"""Copies of files that wait to be stored. A large one is never held in memory."""

import hashlib
import os
import shutil
import sys
import tempfile
import time
import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

LARGE = 4_000_000  # above this, a copy is a file of its own
_CHUNK = 1 << 18
_ZEROS = bytes(_CHUNK)
_FICLONE = 0x40049409
_ABANDONED_SECONDS = 3600


class NoRoomError(Exception):
    pass


class Copies:
    """Copies by digest. Large ones wait in `folder`, and are deleted with this object unless stored."""

    def __init__(self, folder: Path) -> None:
        self.small: dict[bytes, bytes] = {}
        self.large: dict[bytes, Path] = {}
        self._folder = folder

    def add(self, file: BinaryIO, size: int) -> tuple[bytes, int]:
        """Copy a file, and return the copy's digest and size."""
        if size <= LARGE:
            content = file.read(size) or b""
            self.small[digest := hashlib.sha256(content).digest()] = content
            return digest, len(content)
        try:
            self._folder.mkdir(0o700, exist_ok=True)
            clear_abandoned(self._folder)
            if shutil.disk_usage(self._folder).free < 2 * size:
                raise NoRoomError
            handle, name = tempfile.mkstemp(dir=self._folder)
            weakref.finalize(self, Path(name).unlink, missing_ok=True)
            with open(handle, "r+b") as copy:
                digest, size = copy_into(file, copy, size)
        except OSError:
            raise NoRoomError from None
        self.large[digest] = Path(name)
        return digest, size


def clear_abandoned(folder: Path) -> None:
    """Delete the waiting copies that a killed process left behind."""
    for path in folder.glob("*"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                path.unlink()


def digest_of(file: BinaryIO, most: int = sys.maxsize) -> tuple[bytes, int]:
    """The file's digest, and the number of bytes read."""
    digest, size = hashlib.sha256(), 0
    for chunk in _chunks(file, most):
        digest.update(chunk)
        size += len(chunk)
    return digest.digest(), size


def copy_into(source: BinaryIO, target: BinaryIO, most: int) -> tuple[bytes, int]:
    """Fill an empty, readable `target`, and return the digest and the size of what it then holds."""
    if most > LARGE and _clone(source, target):
        return digest_of(target)
    digest = hashlib.sha256()
    for chunk in _chunks(source, most):
        digest.update(chunk)
        if chunk == _ZEROS:  # a sparse file stays sparse
            target.seek(_CHUNK, os.SEEK_CUR)
        else:
            target.write(chunk)
    size = target.truncate()
    target.flush()
    return digest.digest(), size


def _chunks(file: BinaryIO, most: int) -> Iterator[bytes]:
    while most and (chunk := file.read(min(most, _CHUNK))):
        most -= len(chunk)
        yield chunk


def _clone(source: BinaryIO, target: BinaryIO) -> bool:
    """Btrfs and XFS can share the blocks, which takes no time and no space."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.ioctl(target, _FICLONE, source.fileno())
            return True
    return False
