"""Copies one file, for a chat's own copy and for a check's."""

import os
import shutil
import sys
from contextlib import suppress
from typing import BinaryIO

_NEW = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


def copy_open_file(old: BinaryIO, target: str) -> None:
    """`old` is unread, and `target` must not exist. It keeps the time, so that compiled files stay valid."""
    status, copied = os.fstat(old.fileno()), 0
    with open(os.open(target, _NEW, status.st_mode & 0o777), "wb") as new:
        if sys.platform != "win32":
            os.fchmod(new.fileno(), status.st_mode & 0o777)  # whatever the umask
        if sys.platform == "linux" and hasattr(os, "copy_file_range"):
            with suppress(OSError):  # on btrfs and XFS the two then share their blocks
                copied = os.copy_file_range(old.fileno(), new.fileno(), status.st_size)
        if copied < status.st_size:
            shutil.copyfileobj(old, new)
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
