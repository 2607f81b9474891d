"""Knows which folders of a large project cannot have changed, so that a scan may pass them by."""

import errno
import os
from collections.abc import Iterable, Mapping

from tuppence.workspace.disk import inotify_queue as inotify
from tuppence.workspace.disk.folder_watch import ChangeFeed
from tuppence.workspace.undo.storage.listings import UNSURE, FolderListing

_SHARE = 1 / 3  # of the user's watches
_ONCE = inotify.ANY_CHANGE | inotify.DONT_FOLLOW | inotify.ONESHOT
_PAGE = 4096


class Lookout:
    """A folder's watch misses what is done through a hard link elsewhere, so each entry has a watch too.

    Whatever cannot be watched is never passed by.
    """

    def __init__(self, top: bytes) -> None:
        self._top = top
        self._changes = ChangeFeed(os.fsdecode(top))
        self._has_run_out = False
        self._inodes: set[int] = set()  # of all files that it has met
        self._due: set[bytes] = set()  # the folders to visit, with all above them
        self._entries: inotify.InotifyQueue[tuple[bytes, ...]] = inotify.InotifyQueue(_SHARE)
        self._watched: set[bytes] = set()  # with all their entries, and no event since
        self._visited: dict[bytes, FolderListing] = {}  # a listing that was loaded again is another object

    def begin(self, listings: Mapping[bytes, FolderListing], mapped: set[int], also: Iterable[bytes]) -> None:
        """Call it before a scan, with the inodes that programs have mapped, and more folders to visit."""
        if (changed := self._changed()) is None:
            self.forget_all()
        for folder in changed or ():
            self._watched.discard(folder)
            self._visited.pop(folder, None)
        ours = mapped & self._inodes
        held = [path for path, it in listings.items() if ours and not ours.isdisjoint(it.inodes.values())]
        due, self._due = [*self._due, *(changed or ()), *held, *also], set()
        for folder in filter(listings.__contains__, due):
            while folder not in self._due and len(folder) >= len(self._top):
                self._due.add(folder)
                folder = os.path.dirname(folder)

    def is_unchanged(self, folder: bytes, listing: FolderListing) -> bool:
        """Whether that holds for all below it too."""
        return folder not in self._due and self._visited.get(folder) is listing

    def follow(self, folder: bytes) -> bool:
        """Call it before the folder is listed, and if it is true, call `watch` before its entries are read."""
        return not self._has_run_out and self._changes.follow(os.fsdecode(folder))

    def watch(self, folder: bytes, names: list[bytes]) -> None:
        if folder in self._watched or not self._entries.has_room(len(names)):
            return
        start, alone, watches, is_whole = os.path.join(folder, b""), (folder,), self._entries.watches, True
        for name in names:
            if (watch := self._entries.add(start + name, _ONCE)) >= 0:
                if folder not in (others := watches.setdefault(watch, alone)):
                    watches[watch] = others + alone
            elif watch == -errno.ENOSPC:  # other programs need the watches more
                self._has_run_out = True
                self.forget_all()
                return
            else:
                is_whole = False
        if is_whole:
            self._watched.add(folder)

    def end(self, visited: Mapping[bytes, FolderListing]) -> None:
        """Call it after a whole scan."""
        self._visited.update(visited)
        self._inodes.update(*(it.inodes.values() for it in visited.values()))
        self._due = {path for path, it in visited.items() if path not in self._watched or _is_restless(it)}

    def forget_all(self) -> None:
        self._entries, self._watched, self._visited = inotify.InotifyQueue(_SHARE), set(), {}

    def _changed(self) -> set[bytes] | None:
        if (changes := self._changes.take()) is None:
            return None
        changed = set(map(os.fsencode, changes))
        for watch, mask, _, _ in self._entries.events():
            if mask & inotify.OVERFLOW:
                return None
            # A watch sends one event and then says that it has ended. It may be asked for in between.
            forget = self._entries.watches.pop if mask & inotify.IGNORED else self._entries.watches.get
            changed.update(forget(watch, ()))
        return changed


def _is_restless(listing: FolderListing) -> bool:
    """Whether it needs a visit even without an event."""
    return (
        UNSURE in (listing.stamp, *listing.stamps.values())
        or b".git" in listing.states
        or any(listing.states[name].gap.is_a_risk for name in listing.gaps)
        # A database in a container maps its files where Tuppence cannot see. They are made of whole pages.
        or any(state.size and not state.size % _PAGE for state in listing.states.values())
    )
