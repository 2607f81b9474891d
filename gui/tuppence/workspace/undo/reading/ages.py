"""A file's creation time and timestamp precision."""

import ctypes
import os
import sys

_STATX_SIZE, _STATX_BTIME, _BTIME_OFFSET = 256, 0x800, 80
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100

# Python does not give the birth time on Linux.
_statx = getattr(ctypes.CDLL(None), "statx", None) if sys.platform == "linux" else None


def tick(status: os.stat_result) -> float:
    """How many seconds the file system's timestamps may lag behind the clock."""
    return 0.05 if status.st_ctime_ns % 10_000_000 else 2.5


def birth(path: bytes, status: os.stat_result) -> float | None:
    """When the file was created, or None if the system does not record that."""
    found = ctypes.create_string_buffer(_STATX_SIZE)
    if not _statx or _statx(_AT_FDCWD, path, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, found):
        return getattr(status, "st_birthtime", None)
    if not ctypes.c_uint32.from_buffer(found).value & _STATX_BTIME:
        return None
    seconds = ctypes.c_int64.from_buffer(found, _BTIME_OFFSET).value
    return seconds + ctypes.c_uint32.from_buffer(found, _BTIME_OFFSET + 8).value / 1e9 if seconds else None
