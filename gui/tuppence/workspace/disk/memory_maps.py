"""Which files a program may be changing through a memory map. Linux sends no event until it closes them."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

_SHARED_MAP = re.compile(rb"s [0-9a-f]+ [0-9a-f]+:[0-9a-f]+ (\d+)")
_READ_AND_WRITE = 0o600  # the mode of a descriptor's link, if it allows a map that writes


class MappedFiles:
    """A file's times change only at a page fault, so a process is read again only after it has had one."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[object, set[int]]] = {}

    def inodes(self) -> set[int]:
        """On any disk, of the processes that this user may look into."""
        known, self._known = self._known, {}
        for process in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError, IndexError):
                fields = _read(f"/proc/{process}/stat").rpartition(b")")[2].split(None, 20)
                mark = fields[7], fields[9], fields[19]  # its minor and major faults, and its start
                earlier, inodes = known.get(process, (None, set()))
                self._known[process] = mark, inodes if mark == earlier else set(_held_by(process))
        return set().union(*(inodes for _, inodes in self._known.values()))


def _held_by(process: str) -> Iterator[int]:
    with suppress(OSError):
        yield from map(int, _SHARED_MAP.findall(_read(f"/proc/{process}/maps")))
        # A map may be gone while its file is still open.
        for name in os.listdir(folder := f"/proc/{process}/fd"):
            with suppress(OSError):
                target = os.readlink(link := f"{folder}/{name}")
                if target.startswith("/") and os.lstat(link).st_mode & _READ_AND_WRITE == _READ_AND_WRITE:
                    # `stat` would wait for a server that is down. Linux before 5.14 leaves no choice.
                    inode = re.search(rb"\nino:\s*(\d+)", _read(f"{folder}info/{name}"))
                    yield int(inode[1]) if inode else os.stat(link).st_ino


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.readall()
