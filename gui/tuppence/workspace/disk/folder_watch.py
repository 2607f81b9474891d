"""One lasting watch for each chat's folder, from which each reader learns what changed since it last looked."""

import os
import select
import sys
import threading
import time
import weakref
from contextlib import suppress
from enum import IntEnum, auto
from typing import ClassVar

from tuppence.workspace.disk import inotify_queue as inotify

_ARRIVES, _LEAVES = inotify.CREATE | inotify.MOVED_TO, inotify.DELETE | inotify.MOVED_FROM
_MASK = inotify.ANY_CHANGE | inotify.ONLYDIR | inotify.DONT_FOLLOW
_SHARE = 0.5  # of the user's watches
_MOST_UNREAD = 100_000


class FolderEvent(IntEnum):
    """Where a name has several, the one that is listed last counts."""

    TOUCHED = auto()  # its attributes changed, or it was closed after writing
    GONE = auto()
    WRITTEN = auto()
    RENAMED = auto()  # from a followed folder
    NEW = auto()


# By folder and name. The name "" stands for the folder itself, which may no longer be followed.
FolderChanges = dict[str, dict[str, FolderEvent]]


class ChangeFeed:
    """One reader's place in the watch, which ends with its last feed. Any thread may use it.

    A write through a memory map, or through a hard link in another folder, is not reported.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._unread: FolderChanges | None = {}
        self._count = 0
        self._bell = -1
        with _finding:
            self._watch = _watches.get(key := os.fspath(folder)) or _watches.setdefault(key, _FolderWatch())
        with self._watch.lock:
            self._watch.read()
            self._watch.feeds.add(self)

    def follow(self, folder: str) -> bool:
        """Call it before listing the folder. False if its changes will not be reported."""
        with self._watch.lock:
            return self._watch.follow(folder)

    def take(self) -> FolderChanges | None:
        """All that changed up to this moment. With None anything may have, so follow each folder again."""
        with self._watch.lock:
            self._watch.read()
            unread, self._unread, self._count = self._unread, {}, 0
            return unread

    def wait(self, seconds: float) -> None:
        """Returns early when there may be something to take."""
        if sys.platform != "linux" or self._watch.queue.handle < 0:
            time.sleep(seconds)
            return
        with self._watch.lock:
            if self._unread != {}:
                return
            if self._bell < 0:  # another reader may empty the queue before this one wakes
                self._bell = os.eventfd(0, os.EFD_CLOEXEC | os.EFD_NONBLOCK)
                weakref.finalize(self, os.close, self._bell).atexit = False
            with suppress(BlockingIOError):
                os.eventfd_read(self._bell)
        waiting = select.poll()
        for handle in (self._bell, self._watch.queue.handle):
            waiting.register(handle, select.POLLIN)
        waiting.poll(seconds * 1000)

    def _add(self, changes: FolderChanges | None) -> None:
        self._count += sum(map(len, (changes or {}).values()))
        if changes is None or self._unread is None or self._count > _MOST_UNREAD:
            self._unread = None
        else:
            for folder, events in changes.items():
                for name, event in events.items():
                    _note(self._unread, folder, name, event)
        if sys.platform == "linux" and self._bell >= 0:
            os.eventfd_write(self._bell, 1)


class FolderUse:
    """The chats that run commands in a folder each hold this. What is kept for them can end with it."""

    _all: ClassVar[weakref.WeakValueDictionary[str, "FolderUse"]] = weakref.WeakValueDictionary()

    @classmethod
    def begin(cls, folder: str | os.PathLike[str]) -> "FolderUse":
        with _finding:
            return cls._all.setdefault(os.fspath(folder), cls())

    @classmethod
    def of(cls, folder: str) -> "FolderUse | None":
        return cls._all.get(folder)


class _FolderWatch:
    """It has no thread. Events wait in the kernel until a reader asks."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.feeds: weakref.WeakSet[ChangeFeed] = weakref.WeakSet()
        self.queue: inotify.InotifyQueue[str] = inotify.InotifyQueue(_SHARE)
        self._followed: dict[str, int] = {}
        self._inner: dict[str, set[str]] = {}  # the followed folders in each folder
        self._roots: dict[str, object] = {}  # no event tells when a folder above these moves
        self._last_move = 0
        self._mounts = _Mounts()

    def follow(self, folder: str) -> bool:
        if folder in self._followed:
            return True
        path, parent = os.fsencode(folder), os.path.dirname(folder)
        if not (self.queue.has_room(1) and inotify.is_on_local_disk(path)):
            return False
        identity = None if parent in self._followed else _identity(folder)
        if (
            watch := self.queue.add(path, _MASK)
        ) in self.queue.watches:  # it was moved here, or has two paths
            self.read()
            return watch not in self.queue.watches and self.follow(folder)
        if watch < 0:
            return False
        self._followed[folder], self.queue.watches[watch] = watch, folder
        self._inner.setdefault(parent, set()).add(folder)
        if parent not in self._followed:
            self._roots[folder] = identity
        return True

    def read(self) -> None:
        found: FolderChanges = {}
        is_lost = self._mounts.have_changed()
        for watch, mask, move, name in self.queue.events():
            is_lost |= bool(mask & inotify.OVERFLOW)
            if folder := self.queue.watches.get(watch):
                self._hear(folder, os.fsdecode(name), mask, move, found)
        for root, identity in [*self._roots.items()]:
            if _identity(root) != identity:
                self._forget(root, found)
                is_lost = True
            elif os.path.dirname(root) in self._followed:
                self._roots.pop(root, None)
        if is_lost:
            for root in [*self._roots]:
                self._forget(root, found)
            self.queue.discard_events()  # each removed watch leaves one, which could fill the queue again
        for feed in self.feeds if found or is_lost else ():
            feed._add(None if is_lost else found)

    def _hear(self, folder: str, name: str, mask: int, move: int, found: FolderChanges) -> None:
        event = FolderEvent.WRITTEN if mask & inotify.MODIFY else FolderEvent.TOUCHED
        if mask & (_ARRIVES | _LEAVES):
            self._forget(os.path.join(folder, name), found)
            if mask & _LEAVES:
                event, self._last_move = FolderEvent.GONE, move or self._last_move
            else:
                event = FolderEvent.RENAMED if move and move == self._last_move else FolderEvent.NEW
        elif mask & (inotify.IGNORED | inotify.MOVE_SELF):
            self._forget(folder, found)
        _note(found, folder, name, event)

    def _forget(self, top: str, found: FolderChanges) -> None:
        """A watch moves with its folder, so it no longer says anything about this path."""
        pending = [top]
        while pending:
            if (watch := self._followed.pop(folder := pending.pop(), None)) is not None:
                self.queue.remove(watch)
                del self.queue.watches[watch]
                self._roots.pop(folder, None)
                self._inner.get(os.path.dirname(folder), set()).discard(folder)
                pending += self._inner.pop(folder, ())
                _note(found, folder, "", FolderEvent.GONE)


class _Mounts:
    """A disk that is mounted on a folder changes all in it, without an event."""

    def __init__(self) -> None:
        if sys.platform == "linux":
            self._table = select.poll()
            with suppress(OSError):
                handle = os.open("/proc/self/mounts", os.O_RDONLY)
                weakref.finalize(self, os.close, handle).atexit = False
                self._table.register(handle, select.POLLPRI)

    def have_changed(self) -> bool:
        return sys.platform == "linux" and bool(self._table.poll(0))


_watches: weakref.WeakValueDictionary[str, _FolderWatch] = weakref.WeakValueDictionary()
_finding = threading.Lock()


def _note(changes: FolderChanges, folder: str, name: str, event: FolderEvent) -> None:
    events = changes.setdefault(folder, {})
    events[name] = max(event, events.get(name, event))


def _identity(folder: str) -> object:
    with suppress(OSError):
        return (status := os.lstat(folder)).st_dev, status.st_ino
    return None
