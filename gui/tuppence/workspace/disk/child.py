"""Parses in a process that can be killed, since a small file can cost hours and gigabytes."""

import subprocess
import sys
import time
from contextlib import suppress
from io import FileIO

from tuppence.workspace.disk.child_limits import MOST_SECONDS
from tuppence.workspace.disk.threads import stop_if_cancelled

_POLL_SECONDS = 0.05


def read_in_a_child(module: str, given: bytes | FileIO, seconds: float = MOST_SECONDS) -> str:
    """What the module prints for this input. If it fails, `ChildProcessError` has its last line."""
    deadline = time.monotonic() + seconds
    with subprocess.Popen(
        # -P keeps the current folder, which is somebody's project, off the import path.
        [sys.executable, "-P", "-m", module],
        stdin=subprocess.PIPE if isinstance(given, bytes) else given,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ) as child:
        try:
            if child.stdin and isinstance(given, bytes):
                child.stdin.write(given)
            while True:
                stop_if_cancelled()
                if time.monotonic() > deadline:
                    raise ChildProcessError(f"it takes more than {seconds:g} seconds")
                with suppress(subprocess.TimeoutExpired):
                    text, complaint = child.communicate(timeout=_POLL_SECONDS)
                    break
        finally:
            child.kill()
    if child.returncode:
        why = complaint.decode(errors="replace").strip().rpartition("\n")[2]
        raise ChildProcessError(why[:200] or "its reader ended early")
    return text.decode()
