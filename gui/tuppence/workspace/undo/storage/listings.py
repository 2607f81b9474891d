"""What the baseline knows of one folder, and the stamps that tell whether it still holds."""

import os
import time
from contextlib import suppress
from functools import partial
from operator import attrgetter

from msgspec import Struct, msgpack

from tuppence.workspace.undo.reading import ages
from tuppence.workspace.undo.reading.states import PathState, is_open_folder, status_of

UNSURE = 0  # a stamp that matches nothing

# In the order of `IndexEntry.status`.
_stamped = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino")


class FolderListing(Struct, array_like=True, gc=False):
    """One folder's entries. An entry whose stamp is unchanged has an unchanged state."""

    stamp: int = UNSURE
    stamps: dict[bytes, int] = {}
    states: dict[bytes, PathState] = {}
    folders: list[bytes] = []
    left_out: int = 0  # not used, but the fields are stored by position
    inodes: dict[bytes, int] = {}  # of the files with a copy
    gaps: list[bytes] = []  # the entries without a copy

    def sum_up(self) -> None:
        self.stamps = dict(sorted(self.stamps.items()))
        self.folders = [name for name, state in self.states.items() if is_open_folder(state)]
        self.gaps = [name for name, state in self.states.items() if state.gap]


decode_listing = msgpack.Decoder(FolderListing).decode


def stamp_of(status: os.stat_result) -> int:
    return hash(_stamped(status))


def sure_stamp(status: os.stat_result) -> int:
    """The stamp, or UNSURE for a file that just changed: a second change in that tick would not show."""
    now, tick = time.time(), ages.tick(status)
    is_fresh = abs(now - status.st_ctime) < tick or abs(now - status.st_mtime) < tick
    return UNSURE if is_fresh else stamp_of(status)


def stamps_in(folder: bytes, names: list[bytes]) -> list[int]:
    """Nearly all of a scan's time goes here, so the loop stays inside the interpreter's own code."""
    if os.stat in os.supports_dir_fd:
        with suppress(OSError):
            handle = os.open(folder, os.O_RDONLY | getattr(os, "O_DIRECTORY", 0))
            try:
                return list(map(hash, map(_stamped, map(partial(os.lstat, dir_fd=handle), names))))
            finally:
                os.close(handle)
    statuses = (status_of(os.path.join(folder, name)) for name in names)
    return [stamp_of(status) if status else UNSURE for status in statuses]
