"""Gives the user access, for a moment, to their own files and folders whose mode shuts them out."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


@contextmanager
def unlocked(path: Path | bytes) -> Iterator[bool]:
    """Make a file readable, or a folder fully usable, and then restore its mode. True if the mode was changed."""
    with ExitStack() as stack:
        is_changed = False
        with suppress(OSError):
            is_changed = _unlock(os.fsdecode(path), stack)
        yield is_changed


def _unlock(path: str, stack: ExitStack) -> bool:
    mode = os.lstat(path).st_mode
    wider = mode | (stat.S_IRWXU if stat.S_ISDIR(mode) else stat.S_IRUSR)
    if wider == mode:
        return False
    target = path
    if sys.platform == "linux":
        # A running command could swap in a link, so that chmod hits a file outside the chat's folder.
        handle = os.open(path, os.O_PATH)
        stack.callback(os.close, handle)
        target = f"/proc/self/fd/{handle}"
    if os.path.realpath(target) != path or os.stat(target).st_mode != mode:
        return False
    os.chmod(target, stat.S_IMODE(wider))

    @stack.callback
    def lock_again() -> None:
        with suppress(OSError):
            if os.stat(target).st_mode == wider:  # otherwise a command has set another mode meanwhile
                os.chmod(target, stat.S_IMODE(mode))

    return True
