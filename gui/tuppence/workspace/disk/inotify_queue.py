"""A queue in which Linux reports changes to files and folders. See inotify(7)."""

import ctypes
import os
import struct
import sys
import threading
import weakref
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Generic, TypeVar

T = TypeVar("T")

MODIFY, ATTRIB, CLOSE_WRITE, MOVED_FROM, MOVED_TO, CREATE, DELETE = 0x2, 0x4, 0x8, 0x40, 0x80, 0x100, 0x200
MOVE_SELF, OVERFLOW, IGNORED = 0x800, 0x4000, 0x8000
ANY_CHANGE = MODIFY | ATTRIB | CLOSE_WRITE | MOVED_FROM | MOVED_TO | CREATE | DELETE | MOVE_SELF
ONLYDIR, DONT_FOLLOW, ONESHOT = 0x1000000, 0x2000000, 0x80000000

_EVENT = struct.Struct("iIII")
# Others, such as NFS, FUSE and 9p, can change without this machine's kernel knowing.
_LOCAL_DISKS = {
    "ext4": 0xEF53, "xfs": 0x58465342, "btrfs": 0x9123683E, "f2fs": 0xF2F52010, "zfs": 0x2FC12FC1,
    "bcachefs": 0xCA451A4E, "tmpfs": 0x01021994, "overlay": 0x794C7630,
}  # fmt: skip


class InotifyQueue(Generic[T]):
    """Where the system has no queue to give, every `add` fails. It is closed when it is dropped."""

    def __init__(self, share: float) -> None:
        """It adds watches while Tuppence has less than `share` of the user's, since editors need them too."""
        self.watches: dict[int, T] = {}  # the caller notes here what each is for
        self.handle = -1
        self._share = share
        if sys.platform == "linux":
            self.handle = _system().inotify_init1(os.O_CLOEXEC | os.O_NONBLOCK)
        if self.handle >= 0:
            _open[self.handle] = self.watches
            weakref.finalize(self, _close, self.handle).atexit = False

    def has_room(self, count: int) -> bool:
        return self.handle >= 0 and sum(map(len, [*_open.values()])) + count <= _most_watches() * self._share

    def add(self, path: bytes, mask: int) -> int:
        """The watch's number, which is the same for each name of a file, or else minus the error's."""
        watch: int = _system().inotify_add_watch(self.handle, path, mask)
        return watch if watch >= 0 else -ctypes.get_errno()

    def remove(self, watch: int) -> None:
        _system().inotify_rm_watch(self.handle, watch)

    def discard_events(self) -> None:
        for _ in self.events():
            pass

    def events(self) -> Iterator[tuple[int, int, int, bytes]]:
        """The watch, mask, cookie and name of each that is waiting. It does not wait for more."""
        if sys.platform != "linux" or self.handle < 0:
            return
        import fcntl
        import termios

        # Only what is there now is read, or a busy writer could keep the caller here.
        if not (size := int.from_bytes(fcntl.ioctl(self.handle, termios.FIONREAD, bytes(4)), sys.byteorder)):
            return
        events, at = os.read(self.handle, size), 0
        while at < len(events):
            watch, mask, cookie, length = _EVENT.unpack_from(events, at)
            at += _EVENT.size + length
            yield watch, mask, cookie, events[at - length : at].rstrip(b"\0")


_open: dict[int, dict[int, Any]] = {}


def is_on_local_disk(path: bytes) -> bool:
    found = (ctypes.c_ulong * 32)()  # a `struct statfs`, which begins with the type
    return not _system().statfs(path, found) and found[0] & 0xFFFFFFFF in _LOCAL_DISKS.values()


def _close(handle: int) -> None:
    del _open[handle]
    # Closing takes long, and the collector runs on the window's thread.
    threading.Thread(target=os.close, args=[handle], name="watch end", daemon=True).start()


@cache
def _system() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


@cache
def _most_watches() -> int:
    with suppress(OSError):
        return int(Path("/proc/sys/fs/inotify/max_user_watches").read_bytes())
    return 8192
