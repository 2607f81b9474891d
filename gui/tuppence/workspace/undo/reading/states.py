"""What is at a path. Paths are bytes here, since not every file name is text."""

import os
import stat
import sys
from collections.abc import Iterator
from enum import IntEnum
from typing import BinaryIO, Literal

from msgspec import Struct

from tuppence.workspace.disk.pinning import link_target, open_unlinked
from tuppence.workspace.disk.protected import VERSION_CONTROL
from tuppence.workspace.undo.reading.copies import Copies, NoRoomError, digest_of

HISTORY_NAMES = frozenset(map(os.fsencode, VERSION_CONTROL))
SEPARATOR = os.fsencode(os.sep)


# The numbers of both enums, and the order of a state's fields, are stored.
class PathKind(IntEnum):
    FILE = stat.S_IFREG
    FOLDER = stat.S_IFDIR
    LINK = stat.S_IFLNK
    SPECIAL = 0


class Gap(IntEnum):
    """Why there is no copy of something."""

    NONE = 0
    IGNORED = 1  # this and the next are found only in what version 1 of the store recorded
    LARGE = 2
    HISTORY = 3
    NO_ROOM = 4
    UNREADABLE = 5
    SPECIAL = 6
    OWN = 7
    REBUILDABLE = 8
    BUSY = 9

    @property
    def words(self) -> str:
        return _WORDS[self]

    @property
    def is_a_risk(self) -> bool:
        """Whether a command that changed such a path could lose the user's work."""
        return self in (Gap.IGNORED, Gap.LARGE, Gap.NO_ROOM, Gap.UNREADABLE, Gap.BUSY)


_WORDS = {
    Gap.IGNORED: "is ignored by git",
    Gap.LARGE: "is over 50 MB or sparse",
    Gap.HISTORY: "belongs to version control",
    Gap.NO_ROOM: "is more than undo has room for",
    Gap.UNREADABLE: "could not be read",
    Gap.SPECIAL: "is a pipe, socket or device",
    Gap.OWN: "belongs to Tuppence itself",
    Gap.REBUILDABLE: "is a tool's output",
    Gap.BUSY: "is a database that another program keeps writing to",
}


class PathState(Struct, frozen=True, array_like=True, gc=False):
    """What is at a path. In its place, None means that the path does not exist."""

    kind: PathKind
    mode: int = 0
    key: bytes = b""  # a file's digest or a link's target; with a gap, its identity
    size: int = 0  # of the copy
    gap: Gap = Gap.NONE


def is_open_folder(state: PathState | None) -> bool:
    """Whether it is a folder whose entries have states of their own."""
    return state is not None and state.kind is PathKind.FOLDER and not state.gap


def size_of(state: PathState | None) -> int:
    return state.size if state else 0


def kind_of(status: os.stat_result) -> PathKind:
    if sys.platform == "win32" and status.st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT:
        return PathKind.SPECIAL
    kind = stat.S_IFMT(status.st_mode)
    return PathKind(kind) if kind in (PathKind.FILE, PathKind.FOLDER, PathKind.LINK) else PathKind.SPECIAL


def status_of(path: bytes) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None


def identity(status: os.stat_result) -> bytes:
    """A value that stays the same after a rename, and changes with the contents."""
    return b"%d %d %d" % (status.st_ino, status.st_size, status.st_mtime_ns)


def ancestors(path: bytes) -> Iterator[bytes]:
    """The folders above `path`, the nearest first."""
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)


def is_within(path: bytes, folder: bytes) -> bool:
    return path == folder or path.startswith(folder.rstrip(SEPARATOR) + SEPARATOR)


def is_plain_folder(path: bytes) -> bool:
    """Whether no link lies on the way, through which a write would land somewhere else."""
    return os.path.realpath(path) == path and os.path.isdir(path)


def is_history(path: bytes) -> bool:
    return not HISTORY_NAMES.isdisjoint(path.lower().split(SEPARATOR))


def gap_of(path: bytes, status: os.stat_result, own: tuple[bytes, ...] = ()) -> Gap:
    """Why the path cannot be copied, however much room there is. `own` are Tuppence's folders."""
    kind = kind_of(status)
    if is_history(path):
        return Gap.HISTORY
    if any(is_within(path, folder) for folder in own):
        return Gap.OWN
    if kind is PathKind.SPECIAL:
        return Gap.SPECIAL
    needed = os.R_OK | (os.X_OK if kind is PathKind.FOLDER else 0)
    return Gap.NONE if kind is PathKind.LINK or os.access(path, needed) else Gap.UNREADABLE


def read_state(path: bytes, status: os.stat_result, gap: Gap, keep: Copies | None = None) -> PathState:
    kind, mode = kind_of(status), stat.S_IMODE(status.st_mode)
    if gap:
        return PathState(kind, mode, identity(status), gap=gap)
    if kind is PathKind.FOLDER:
        return PathState(kind, mode)
    try:
        if kind is PathKind.LINK:
            return PathState(kind, key=os.fsencode(link_target(path)))
        with open_plainly(path) as file:
            return PathState(kind, mode, *(keep.add if keep else digest_of)(file, status.st_size))
    except OSError:
        return read_state(path, status, Gap.UNREADABLE)
    except NoRoomError:
        return read_state(path, status, Gap.NO_ROOM)


def state_at(path: bytes, like: PathState | None = None) -> PathState | None:
    """The path's state now. If `like` has no copy, neither has the result, so that they compare."""
    if not (status := status_of(path)):
        return None
    return read_state(path, status, (like and like.gap) or gap_of(path, status))


def open_plainly(path: bytes, mode: Literal["rb", "r+b"] = "rb") -> BinaryIO:
    """Open without following a link or waiting on a pipe, which a command may have put there."""
    return open(path, mode, opener=open_unlinked)
