"""A copy of a project as it was last seen. Comparing it with the disk shows what a command did."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import cached_property

from msgspec import msgpack

from tuppence.workspace.undo import ages, journal
from tuppence.workspace.undo.journal import Blame, Call, Step
from tuppence.workspace.undo.listings import UNSURE, Listing, decode_listing, stamp_of, stamps_in, sure_stamp
from tuppence.workspace.undo.scope import Scope, Sieve
from tuppence.workspace.undo.states import (
    Contents,
    Gap,
    Kind,
    State,
    gap_of,
    is_open_folder,
    kind_of,
    read_state,
    status_of,
)
from tuppence.workspace.undo.store import Store

MOST_ENTRIES = 150_000
MOST_SECONDS = 20.0
_BATCH_BYTES, _BATCH_ENTRIES = 4_000_000, 1_000
_NEARLY = 0.99


Progress = Callable[[int], None]  # takes the number of files saved so far, and raises to stop


class Baseline:
    """Shared, through the store, by every process. Use it under the project's lock."""

    def __init__(self, store: Store, project: bytes, own: tuple[bytes, ...]) -> None:
        self.store, self.project, self.own = store, project, own
        self.listings: dict[bytes, Listing] = {}
        self.sieves: dict[bytes, Sieve] = {}  # by which each listing was last sorted out
        self.entries = self.size = 0
        self.version: bytes | None = None
        self.uncovered: dict[
            bytes, Gap
        ] = {}  # replaced whole by each scan, so it can be read without the lock

    @property
    def is_stored(self) -> bool:
        return self.version is not None and self.version == self._stored()[0]

    @property
    def is_partial(self) -> bool:
        return Gap.NO_ROOM in self.uncovered.values()

    def refresh(self, commands: list[Call], progress: Progress) -> None:
        """Take in the disk as it is, and put the differences down to `commands`."""
        version, last_step = self._stored()
        if version is None or version != self.version:
            rows = self.store.sql("SELECT path, listing FROM folders WHERE project = ?", self.project)
            self.listings, self.sieves = {path: decode_listing(listing) for path, listing in rows}, {}
            self.entries = sum(len(listing.states) for listing in self.listings.values())
            self.size = sum(state.size for it in self.listings.values() for state in it.states.values())
        # Without an earlier copy every file would seem new, and undo would remove it.
        blame = Blame(self.store, commands, last_step) if commands and version else None
        command = _Command(self, commands) if blame and not commands[0].is_job else None
        self.version = None
        self.version = _Scan(self, blame, command, progress, version).run()
        self.uncovered = {
            os.path.join(folder, name): state.gap
            for folder, listing in self.listings.items()
            if listing.left_out
            for name, state in listing.states.items()
            if state.gap.is_a_risk
        }

    def _stored(self) -> tuple[bytes | None, int]:
        rows = self.store.sql("SELECT version, last_step FROM projects WHERE project = ?", self.project)
        return next(iter(rows.fetchall()), (None, 0))


class _Command:
    """One that is under way, with the files that had a copy when it began."""

    def __init__(self, base: Baseline, commands: list[Call]) -> None:
        self._since = min(call.started for call in commands)
        # Most commands bring no old file, so these are only gone through when one does.
        self._listings = [(it.states.copy(), it.inodes.copy()) for it in base.listings.values()]

    def is_moved_in(self, path: bytes, status: os.stat_result, state: State) -> bool:
        """Whether a new file was there before the command, in a place that is not copied."""
        since, born = self._since - ages.tick(status), ages.birth(path, status)
        if born is not None and born < since:
            return status.st_ino not in self._inodes and state.key not in self._digests
        return status.st_mtime < since and state.key not in self._digests

    @cached_property
    def _digests(self) -> set[bytes]:
        return {state.key for states, _ in self._listings for state in states.values()}

    @cached_property
    def _inodes(self) -> set[int]:
        return {inode for _, inodes in self._listings for inode in inodes.values()}


class _Scan:
    def __init__(
        self,
        base: Baseline,
        blame: Blame | None,
        command: _Command | None,
        progress: Progress,
        version: bytes | None,
    ) -> None:
        self._base, self._blame, self._progress = base, blame, progress
        self._command, self._version = command, version
        self._last_step = journal.last_step(base.store)  # later ones may be missed, and count next time
        self._deadline = time.monotonic() + MOST_SECONDS
        # What a command leaves gets more room, so that it can be undone in a project at the limit too.
        self._most_bytes = base.store.cap() * (0.5 if command else 0.4)
        self._most_entries = MOST_ENTRIES * (1.5 if command else 1)
        self._saved = self._unwritten_bytes = self._unwritten_entries = 0
        self._contents: Contents = {}
        self._differences: list[Step] = []
        self._dirty: set[bytes] = set()

    def run(self) -> bytes | None:
        base = self._base
        # Breadth first: if room runs out, what is nearest the top is covered.
        pending = deque([(base.project, Scope.above(base.project))])
        while pending:
            self._progress(self._saved)
            folder, inherited = pending.popleft()
            listing = base.listings.get(folder) or base.listings.setdefault(folder, Listing())
            scope = self._visit(folder, listing, inherited)
            for name in listing.folders:
                pending.append((os.path.join(folder, name), scope))
        self._write(is_last=True)
        return self._version

    def _visit(self, folder: bytes, listing: Listing, inherited: Scope) -> Scope:
        status = status_of(folder)
        names = list(listing.stamps)
        stamp = listing.stamp
        if not status or stamp_of(status) != stamp:
            stamp = sure_stamp(status) if status else UNSURE
            try:
                names = sorted(os.listdir(folder)) if status and kind_of(status) is Kind.FOLDER else []
            except OSError:
                return inherited
        scope = inherited.within(folder, names)
        # During a command what is left out stays so, and what is not stays covered. Otherwise a change
        # to .gitignore would look as if files had been created or deleted.
        sort_out = not self._command and (
            self._base.sieves.get(folder) != scope.sieve or bool(listing.left_out and self._has_room())
        )
        stamps = stamps_in(folder, names)
        if sort_out or stamp != listing.stamp or stamp == UNSURE or stamps != list(listing.stamps.values()):
            for name in listing.states.keys() - names:
                self._set(folder, listing, name, None, UNSURE)
            for name, fresh in zip(names, stamps, strict=True):
                is_same = fresh == listing.stamps.get(name) != UNSURE
                if sort_out or not is_same:
                    self._look(folder, listing, name, scope.sieve, is_same)
            if listing.stamp != stamp:
                listing.stamp = stamp
                self._dirty.add(folder)
            listing.sum_up()
        if sort_out:
            self._base.sieves[folder] = scope.sieve
        return scope

    def _look(self, folder: bytes, listing: Listing, name: bytes, sieve: Sieve, is_same: bool) -> None:
        self._progress(self._saved)
        path, old = os.path.join(folder, name), listing.states.get(name)
        if not (status := status_of(path)):
            self._set(folder, listing, name, None, UNSURE)
            return
        kind, stamp = kind_of(status), sure_stamp(status)
        known = old if old and old.kind is kind else None
        is_covered = bool(known and not known.gap)
        if self._command and known and known.gap:
            gap = known.gap
        elif not (self._command and known) and sieve.leaves_out(path, is_folder=kind is Kind.FOLDER):
            gap = Gap.IGNORED
        elif is_same and is_covered:
            return
        else:
            gap = gap_of(path, status, self._base.own)
        growth = (status.st_size if kind is Kind.FILE else 0) - _size(known)
        is_too_big = growth > 0 and self._base.size + growth > self._most_bytes
        if not gap and (is_too_big or not (is_covered or self._has_room())):
            gap = Gap.NO_ROOM
        state = read_state(path, status, gap, self._contents)
        self._saved += state.kind is Kind.FILE and not state.gap
        is_new = bool(state.size and not (old and old.kind is Kind.FILE))
        moved_in = bool(is_new and self._command and self._command.is_moved_in(path, status, state))
        self._set(folder, listing, name, state, stamp, moved_in)
        if state.size:
            listing.inodes[name] = status.st_ino
        self._unwritten_bytes += state.size
        self._unwritten_entries += 1
        most_entries = _BATCH_ENTRIES + len(listing.states)
        if self._unwritten_bytes > _BATCH_BYTES or self._unwritten_entries > most_entries:
            listing.stamp = UNSURE
            listing.sum_up()
            self._write()

    def _has_room(self) -> bool:
        fits = self._base.entries < self._most_entries and self._base.size < self._most_bytes * _NEARLY
        return fits and time.monotonic() < self._deadline

    def _set(
        self,
        folder: bytes,
        listing: Listing,
        name: bytes,
        state: State | None,
        stamp: int,
        moved_in: bool = False,
    ) -> None:
        path, old = os.path.join(folder, name), listing.states.get(name)
        if state == old and stamp == listing.stamps.get(name, UNSURE):
            return
        self._dirty.add(folder)
        listing.inodes.pop(name, None)
        if state:
            listing.states[name], listing.stamps[name] = state, stamp
        else:
            del listing.states[name], listing.stamps[name]
        if state != old:
            gone = self._drop(path) if is_open_folder(old) and not is_open_folder(state) else ()
            for step in (Step(path, old, state, moved_in=moved_in), *gone):
                self._base.entries += bool(step.after) - bool(step.before)
                self._base.size += _size(step.after) - _size(step.before)
                if self._blame:
                    self._differences.append(step)

    def _drop(self, top: bytes) -> Iterator[Step]:
        pending = [top]
        while pending:
            self._dirty.add(folder := pending.pop())
            self._base.sieves.pop(folder, None)
            for name, state in self._base.listings.pop(folder, Listing()).states.items():
                yield Step(path := os.path.join(folder, name), state, None)
                if is_open_folder(state):
                    pending.append(path)

    def _write(self, is_last: bool = False) -> None:
        store, project = self._base.store, self._base.project
        with store.writing(self._contents):
            if self._blame and self._differences:
                self._blame.record(self._differences)
            for folder in self._dirty:
                if listing := self._base.listings.get(folder):
                    store.sql(
                        "REPLACE INTO folders VALUES (?, ?, ?)", project, folder, msgpack.encode(listing)
                    )
                else:
                    store.sql("DELETE FROM folders WHERE project = ? AND path = ?", project, folder)
            if self._dirty or not self._version:
                self._version = os.urandom(8)
                store.sql("INSERT OR IGNORE INTO projects VALUES (?, '', 0)", project)
                store.sql("UPDATE projects SET version = ? WHERE project = ?", self._version, project)
            if is_last:
                store.sql("UPDATE projects SET last_step = ? WHERE project = ?", self._last_step, project)
        self._contents, self._differences, self._dirty = {}, [], set()
        self._unwritten_bytes = self._unwritten_entries = 0


def _size(state: State | None) -> int:
    return state.size if state else 0
