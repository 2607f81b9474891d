"""Reads a folder that a command may still be changing, without following its links or waiting on its pipes."""

import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from tuppence.workspace.disk.pinning import open_in

_LARGEST = 10_000_000


def files_in(top: Path, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, BinaryIO]]:
    """Each file's path below `top`, with the file opened. `is_wanted` gets a folder's path with a final slash."""
    if sys.platform == "win32":
        raise NotImplementedError
    for folder, folders, names, descriptor in os.fwalk(top):
        start = os.path.join(folder, "")[len(str(top)) + 1 :]
        folders[:] = [it for it in folders if is_wanted(f"{start}{it}/")]
        for name in (it for it in names if is_wanted(start + it)):
            with suppress(OSError), open(open_in(descriptor, name, os.O_RDONLY), "rb") as file:
                if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                    yield start + name, file


def read_in(top: Path, name: str) -> bytes:
    """Empty if the file is missing, or a link lies on the way."""
    found = files_in(top, lambda it: it == name or (it.endswith("/") and name.startswith(it)))
    return b"".join(file.read(_LARGEST) for _, file in found)
