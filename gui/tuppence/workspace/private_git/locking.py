"""Git's own way of locking a file. A shell holds the lock, so that it is given up even if Tuppence is killed."""

import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from tuppence.workspace.disk.system_path import SYSTEM_PATH
from tuppence.workspace.git.program import GitError

_LOCK_SECONDS = 3
_HOLDER = """trap '' PIPE; set -C; : > "$1.lock" || exit; echo
if read is_whole; then cat; exec mv -f "$1.lock" "$1"; fi; exec rm -f "$1.lock"
"""


@contextmanager
def locked(file: Path) -> Iterator[tuple[BinaryIO, Callable[[], None]]]:
    """Gives the lock, and a call that says that it is written. From then on it will replace the file."""
    path, deadline = Path(f"{file}.lock"), time.monotonic() + _LOCK_SECONDS
    while not (holder := _take(file)):
        if time.monotonic() > deadline:
            if not path.exists():
                raise GitError(f"{path} cannot be written")
            raise GitError(f"another git holds {path}. If none is running, delete that file")
        time.sleep(0.01)

    def keep() -> None:
        assert holder.stdin
        lock.flush()
        holder.stdin.write(b"\n")

    with holder, path.open("r+b") as lock:
        yield lock, keep
    if holder.returncode:
        raise GitError(f"{file} could not be replaced")


def _take(file: Path) -> "subprocess.Popen[bytes] | None":
    holder = subprocess.Popen(
        ["/bin/sh", "-c", _HOLDER, "tuppence-lock", file],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={"PATH": SYSTEM_PATH},
        start_new_session=True,
    )
    assert holder.stdout
    if holder.stdout.readline():
        return holder
    holder.communicate()
    return None
