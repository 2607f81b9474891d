"""A copy of a folder as it was last seen. Comparing it with the disk shows what a command did."""

import os
from collections.abc import Iterator, Set
from weakref import WeakKeyDictionary

from msgspec import msgpack

from tuppence.workspace.disk.folder_watch import FolderUse
from tuppence.workspace.disk.memory_maps import MappedFiles
from tuppence.workspace.undo.reading.states import Gap, PathState, is_open_folder, size_of
from tuppence.workspace.undo.scanning.lookout import Lookout
from tuppence.workspace.undo.scanning.new_files import NewFiles
from tuppence.workspace.undo.storage.journal import Step
from tuppence.workspace.undo.storage.listings import UNSURE, FolderListing, decode_listing
from tuppence.workspace.undo.storage.store import Store

FEWEST_WATCHED = 2_000  # entries. Fewer are read as quickly as they are watched


class Baseline:
    """Shared, through the store, by every process. Use it under the folder's lock."""

    def __init__(self, store: Store, folder: bytes, own: tuple[bytes, ...]) -> None:
        self.store, self.folder, self.own = store, folder, own
        self.listings: dict[bytes, FolderListing] = {}
        # By folder, its checkout and what git tracked when the entries without a copy were last checked.
        self.tracked: dict[bytes, tuple[bytes | None, Set[bytes]]] = {}
        self.checkout_above: bytes | None = None
        self.entries = self.size = 0
        self.mapped = MappedFiles()
        # Each scan replaces this dict whole, so it can be read without the lock.
        self.uncovered: dict[bytes, Gap] = {}
        self._version: bytes | None = None  # None while memory may be ahead of the store
        self._unsaved: set[bytes] = set()
        self._lookouts: WeakKeyDictionary[FolderUse, Lookout] = WeakKeyDictionary()

    @property
    def is_stored(self) -> bool:
        return self._version is not None and self._version == self._stored()[0]

    def open(self) -> int | None:
        """Begin a scan. Returns the last step that the copy knows of, or None if there is no copy yet."""
        version, last_step = self._stored()
        if version is None or version != self._version:
            rows = self.store.sql("SELECT path, listing FROM folders WHERE project = ?", self.folder)
            self.listings, self.tracked = {path: decode_listing(listing) for path, listing in rows}, {}
            for listing in self.listings.values():
                listing.sum_up()
            self.entries = sum(len(listing.states) for listing in self.listings.values())
            self.size = sum(state.size for it in self.listings.values() for state in it.states.values())
        self._version, self._unsaved = None, set() if version else {self.folder}
        return last_step if version else None

    def close(self) -> None:
        """End a scan. Call it after the last `save`."""
        self._version = self._stored()[0]
        self.uncovered = {
            os.path.join(folder, name): gap
            for folder, listing in self.listings.items()
            for name in listing.gaps
            if (gap := listing.states[name].gap).is_a_risk
        }

    def lookout(self) -> Lookout | None:
        """A large folder has one for as long as a chat runs commands in it."""
        if self.entries < FEWEST_WATCHED or not (use := FolderUse.of(os.fsdecode(self.folder))):
            self._lookouts.clear()
            return None
        return self._lookouts.get(use) or self._lookouts.setdefault(use, Lookout(self.folder))

    def listing(self, folder: bytes) -> FolderListing:
        return self.listings.get(folder) or self.listings.setdefault(folder, FolderListing())

    def stamp(self, folder: bytes, stamp: int) -> None:
        if (listing := self.listings[folder]).stamp != stamp:
            listing.stamp = stamp
            self._unsaved.add(folder)

    def put(self, folder: bytes, name: bytes, state: PathState | None, stamp: int) -> list[tuple[Step, int]]:
        """Set an entry's state. Returns the resulting steps, each with its path's old stamp."""
        listing, path = self.listings[folder], os.path.join(folder, name)
        old, old_stamp = listing.states.get(name), listing.stamps.get(name, UNSURE)
        if state == old and stamp == old_stamp:
            return []
        self._unsaved.add(folder)
        listing.inodes.pop(name, None)
        if state:
            listing.states[name], listing.stamps[name] = state, stamp
        else:
            del listing.states[name], listing.stamps[name]
        if state == old:
            return []
        gone = self._drop(path) if is_open_folder(old) and not is_open_folder(state) else ()
        changes = [(Step(path, old, state), old_stamp), *gone]
        for step, _ in changes:
            self._count(step)
        return changes

    def put_new_files(self, folder: bytes, files: NewFiles) -> None:
        """Like `put` for each, where no steps are wanted."""
        listing = self.listings[folder]
        listing.states |= files.states
        listing.stamps |= files.stamps
        listing.inodes |= files.inodes
        self.entries, self.size = self.entries + len(files.states), self.size + files.size
        self._unsaved.add(folder)

    def forget_contents(self, folder: bytes) -> None:
        """Drop a folder's entries without taking them for deleted."""
        for step, _ in self._drop(folder):
            self._count(step)

    def save(self, last_step: int | None) -> None:
        """Call it within a transaction. Pass `last_step` only at the end of a scan."""
        store, folder = self.store, self.folder
        for path in self._unsaved:
            if listing := self.listings.get(path):
                listing.sum_up()
                store.sql("REPLACE INTO folders VALUES (?, ?, ?)", folder, path, msgpack.encode(listing))
            else:
                store.sql("DELETE FROM folders WHERE project = ? AND path = ?", folder, path)
        if self._unsaved:
            store.sql("INSERT OR IGNORE INTO projects VALUES (?, '', 0)", folder)
            store.sql("UPDATE projects SET version = ? WHERE project = ?", os.urandom(8), folder)
        if last_step is not None:
            store.sql("UPDATE projects SET last_step = ? WHERE project = ?", last_step, folder)
        self._unsaved = set()

    def _count(self, step: Step) -> None:
        self.entries += bool(step.after) - bool(step.before)
        self.size += size_of(step.after) - size_of(step.before)

    def _drop(self, top: bytes) -> Iterator[tuple[Step, int]]:
        pending = [top]
        while pending:
            self._unsaved.add(folder := pending.pop())
            self.tracked.pop(folder, None)
            listing = self.listings.pop(folder, FolderListing())
            for name, state in listing.states.items():
                yield Step(path := os.path.join(folder, name), state, None), listing.stamps[name]
                if is_open_folder(state):
                    pending.append(path)

    def _stored(self) -> tuple[bytes | None, int]:
        rows = self.store.sql("SELECT version, last_step FROM projects WHERE project = ?", self.folder)
        return next(iter(rows.fetchall()), (None, 0))
