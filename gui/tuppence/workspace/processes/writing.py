"""Tells when a sandboxed command wrote to the disk. Linux tells no ordinary user who wrote a given file."""

import os
import re
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

assert sys.platform == "linux"

_SLACK_NS = 30_000_000  # a file's clock is coarser than ours, and a write takes a while
_IS_INIT = re.compile(rb"(?m)^NSpid:.*\d\t1$")


class WriteMeter:
    def __init__(self, folder: Path, processes: Callable[[], set[int]], began_ns: int) -> None:
        self._folder, self._processes = folder, processes
        self._own_proc = ""
        self._counts = {"1": 0}
        self._read_at = began_ns
        self._spells: deque[tuple[int, int]] = deque(maxlen=10_000)

    def read(self) -> None:
        """The more often it is called, the more exact `could_have_written` is."""
        start, counts, counter = time.time_ns(), {}, _counter_for(self._folder)
        self._own_proc = self._own_proc or self._find_own_proc()
        with suppress(OSError):
            # The youngest first, since a parent takes over the count of a child that has ended.
            for name in sorted(filter(str.isdigit, os.listdir(self._own_proc)), key=int, reverse=True):
                with suppress(FileNotFoundError, ProcessLookupError):
                    if (count := _count(f"{self._own_proc}/{name}", counter)) or name == "1":
                        counts[name] = count
        # Unless the first process was reached, some could not be read, and those may have written.
        if counts != self._counts or "1" not in counts:
            self._spells.append((self._read_at - _SLACK_NS, time.time_ns() + _SLACK_NS))
        self._counts, self._read_at = counts, start

    def could_have_written(self, file: os.stat_result) -> bool:
        """As of the last `read`. A file that is renamed keeps one time, and one that is unpacked gets the other."""
        times_ns = file.st_mtime_ns, file.st_ctime_ns
        return any(start <= it <= end for start, end in reversed(self._spells) for it in times_ns)

    def _find_own_proc(self) -> str:
        """The sandbox's /proc, which lists just its processes. It is there once the first has a child."""
        for process in sorted(self._processes()):
            with suppress(OSError):
                is_init = _IS_INIT.search(Path(f"/proc/{process}/status").read_bytes())
                if is_init and os.path.samefile(
                    f"/proc/{process}/root/proc/1/ns/pid", f"/proc/{process}/ns/pid"
                ):
                    return f"/proc/{process}/root/proc"
        return ""


def count_next_write(file: str) -> None:
    """Start saving the file. A write to a page that is still unsaved is not counted."""
    with suppress(OSError), open(os.open(file, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as opened:
        os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@lru_cache(maxsize=64)
def _counter_for(folder: Path) -> bytes:
    """Some file systems, such as tmpfs, count no bytes. There, writes to pipes and sockets count too."""
    with suppress(OSError), open(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o600), "wb", 0) as nameless:
        before = _count("/proc/thread-self", b"write_bytes")
        nameless.write(b"?")
        if _count("/proc/thread-self", b"write_bytes") > before:
            return b"write_bytes"
    return b"wchar"


def _count(process: str, counter: bytes) -> int:
    with open(f"{process}/io", "rb", buffering=0) as file:
        words = file.read(512).split()
    return int(words[words.index(counter + b":") + 1])
