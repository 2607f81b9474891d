"""Which files a program may be changing through a memory map. Linux sends no event until it closes them."""

import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

_SHARED_MAP = re.compile(rb"s [0-9a-f]+ [0-9a-f]+:[0-9a-f]+ (\d+)")
_READ_AND_WRITE = 0o600  # the mode of a descriptor's link, if it allows a map that writes


class _Process(NamedTuple):
    cpu_ns: int = -1
    faults: object = None
    inodes: frozenset[int] = frozenset()


class MappedFiles:
    """A file's times change only at a page fault, so a process is read again only after it has had one."""

    def __init__(self) -> None:
        self._known: dict[str, _Process] = {}

    def inodes(self) -> set[int]:
        """On any disk, of the processes that this user may look into."""
        known, self._known = self._known, {}
        for process in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):
            with suppress(OSError, IndexError):
                self._known[process] = _updated(process, known.get(process) or _Process())
        return {inode for it in self._known.values() for inode in it.inodes}


def _updated(process: str, earlier: _Process) -> _Process:
    if sys.platform != "linux":
        return earlier
    # Most have not run at all, which their clock tells quickest. This is its id, as in clock_getcpuclockid(3).
    if (cpu_ns := time.clock_gettime_ns(~int(process) << 3 | 2)) == earlier.cpu_ns:
        return earlier
    fields = _read(f"/proc/{process}/stat").rpartition(b")")[2].split(None, 20)
    faults = fields[7], fields[9], fields[19]  # minor and major, and its start, since an id is used again
    inodes = earlier.inodes if faults == earlier.faults else frozenset(_held_by(process))
    return _Process(cpu_ns, faults, inodes)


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
