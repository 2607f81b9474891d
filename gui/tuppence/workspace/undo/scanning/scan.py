"""Brings a folder's copy up to date, and records the differences."""

import heapq
import os
import stat
import time
from collections import deque
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from pathlib import Path

from msgspec.structs import replace

from tuppence.workspace.disk.modes import unlocked
from tuppence.workspace.disk.pinning import names_in
from tuppence.workspace.git.index import tracked_in
from tuppence.workspace.undo.reading import ages, databases
from tuppence.workspace.undo.reading.states import (
    Gap,
    PathKind,
    PathState,
    gap_of,
    is_open_folder,
    kind_of,
    read_state,
    size_of,
    state_at,
    status_of,
)
from tuppence.workspace.undo.scanning.baseline import Baseline
from tuppence.workspace.undo.scanning.checkouts import Checkouts
from tuppence.workspace.undo.scanning.ignores import InheritedIgnores, Rank, repository_above
from tuppence.workspace.undo.scanning.new_files import read_new_files
from tuppence.workspace.undo.scanning.rebuildable import is_rebuildable
from tuppence.workspace.undo.storage import journal
from tuppence.workspace.undo.storage.journal import Blame, Call, Step
from tuppence.workspace.undo.storage.listings import UNSURE, FolderListing, stamp_of, stamps_in, sure_stamp

MOST_ENTRIES = 150_000
MOST_SECONDS = 20.0
_SHARE = 0.4  # of the store's cap
_EXTRA = 0.25  # of the usual room
_BATCH_BYTES, _BATCH_ENTRIES = 4_000_000, 4_000
_DATABASE_TRIES = 5
_SAVED_WITHIN_SECONDS = 60  # Linux takes 35 by default

Progress = Callable[[int], None]  # takes the number of files saved so far, and raises to stop


class _Command:
    """The running commands, and the files that had a copy when they began."""

    def __init__(self, base: Baseline, commands: list[Call]) -> None:
        self._since = min(call.started for call in commands)
        # These are searched only when a command moves an older file in, which is rare.
        self._listings = base.listings.copy()

    def keep(self, folder: bytes) -> None:
        """Call it before the folder's listing is changed."""
        if it := self._listings.get(folder):
            self._listings[folder] = replace(it, states=it.states.copy(), inodes=it.inodes.copy())

    def is_moved_in(self, path: bytes, status: os.stat_result, state: PathState) -> bool:
        """Whether a new file was there before the command, in a place that is not copied."""
        since, born = self._since - ages.tick(status), ages.birth(path, status)
        if born is not None and born < since:
            return status.st_ino not in self._inodes and state.key not in self._digests
        return status.st_mtime < since and state.key not in self._digests

    @cached_property
    def _digests(self) -> set[bytes]:
        return {state.key for it in self._listings.values() for state in it.states.values()}

    @cached_property
    def _inodes(self) -> set[int]:
        return {inode for it in self._listings.values() for inode in it.inodes.values()}


class Scan:
    def __init__(self, base: Baseline, calls: list[Call], progress: Progress) -> None:
        """Differences are recorded as the work of `calls`, which are commands and jobs."""
        store, known_step = base.store, base.open()
        self._base, self._progress = base, progress
        # Without an earlier copy every file would seem new, and undo would remove it.
        self._blame = Blame(store, calls, known_step) if calls and known_step is not None else None
        commands = [call for call in calls if not call.is_job]
        self._command = _Command(base, commands) if self._blame and commands else None
        self._checkouts = Checkouts(store, base.folder, any(call.moves_head for call in commands))
        self._last_step = journal.last_step(store)  # the next scan accounts for later steps
        self._deadline, self._cap = time.monotonic() + MOST_SECONDS, store.cap()
        # A heap of entries to copy later: rank, size, depth, folder and name.
        self._waiting: list[tuple[Rank, int, int, bytes, bytes]] = []
        self._ignores: dict[bytes, InheritedIgnores] = {}  # of each visited folder
        self._opened: set[bytes] = set()  # folders that had no copy, so what they hold is not new
        self._databases: set[bytes] = set()  # those with a changed file
        self._saved = self._unwritten_bytes = self._unwritten_entries = 0
        self._copies = store.copies()
        self._differences: list[Step] = []
        self._old_stamps: dict[bytes, int] = {}
        self._began, self._lookout = time.time(), base.lookout()
        self._visited: list[bytes] = []

    def run(self) -> None:
        base, folder, lookout = self._base, self._base.folder, self._lookout
        if top := repository_above(folder):
            self._checkouts.note(top)
        if lookout:
            if top != base.checkout_above:
                lookout.forget_all()
            lookout.begin(base.listings, self._mapped, () if self._command else self._retracked())
        base.checkout_above = top
        self._scan(folder, InheritedIgnores.above(folder))
        self._write(is_last=True)
        if lookout:
            lookout.end({it: base.listings[it] for it in self._visited if it in base.listings})
        base.close()

    @cached_property
    def _mapped(self) -> set[int]:
        return self._base.mapped.inodes()

    def _stamp(self, status: os.stat_result) -> int:
        """More writes to a mapped page leave the file's times as they are, until the system has saved the page."""
        stamp, is_recent = sure_stamp(status), status.st_ctime > self._began - _SAVED_WITHIN_SECONDS
        is_unsaved = stamp != UNSURE and is_recent and stat.S_ISREG(status.st_mode)
        return UNSURE if is_unsaved and status.st_ino in self._mapped else stamp

    def _retracked(self) -> Iterator[bytes]:
        """The folders with entries that have no copy, in which git may now track other names."""
        index_of = cache(lambda checkout: tracked_in(checkout) if checkout else {})
        for folder, listing in self._base.listings.items():
            if listing.gaps:
                checkout, names = self._base.tracked.get(folder, (None, None))
                if names != index_of(checkout).get(folder, frozenset()):
                    yield folder

    def _scan(self, top: bytes, inherited: InheritedIgnores) -> None:
        self._walk(top, inherited)
        while self._waiting:
            *_, folder, name = heapq.heappop(self._waiting)
            self._look(folder, name, may_wait=False)
            if is_open_folder(self._base.listings[folder].states.get(name)):
                self._walk(os.path.join(folder, name), self._ignores[folder])
        for main in sorted(self._databases):
            if os.path.dirname(main) in self._base.listings:
                self._read_database(main)

    def _scan_locked(self, folder: bytes, inherited: InheritedIgnores) -> None:
        """Record what a command did in a folder before it made the folder unreadable."""
        with unlocked(folder) as is_unlocked:
            if is_unlocked:
                outside = self._waiting, self._databases
                self._waiting, self._databases = [], set()
                self._scan(folder, inherited)
                self._waiting, self._databases = outside
                self._base.forget_contents(folder)

    def _walk(self, top: bytes, inherited: InheritedIgnores) -> None:
        """Breadth first: if room runs out, what is nearest the top is covered."""
        pending = deque([(top, inherited)])
        while pending:
            self._progress(self._saved)
            folder, inherited = pending.popleft()
            listing = self._base.listing(folder)
            if self._lookout and self._lookout.is_unchanged(folder, listing):
                continue
            if self._command:
                self._command.keep(folder)
            self._visited.append(folder)
            ignores = self._visit(folder, listing, inherited)
            for name in listing.folders:
                pending.append((os.path.join(folder, name), ignores))

    def _visit(self, folder: bytes, listing: FolderListing, inherited: InheritedIgnores) -> InheritedIgnores:
        lookout = self._lookout if self._lookout and self._lookout.follow(folder) else None
        base, status = self._base, status_of(folder)
        names, stamp = list(listing.stamps), listing.stamp
        if not status or stamp_of(status) != stamp:
            stamp = sure_stamp(status) if status else UNSURE
            try:
                names = sorted(names_in(folder)) if status and kind_of(status) is PathKind.FOLDER else []
            except OSError:
                base.stamp(folder, UNSURE)
                return inherited
        if self._lookout and listing.states and (b".git" in names) != (b".git" in listing.states):
            self._lookout.forget_all()  # all below is now in another checkout
        if lookout:
            lookout.watch(folder, names)
        if b".git" in names:
            self._checkouts.note(folder)
        ignores = self._ignores[folder] = inherited.within(folder, names)
        is_first = not (listing.states or self._blame)
        doubtful = (
            self._doubtful(folder, listing) if is_first or (listing.gaps and not self._command) else set()
        )
        stamps = [UNSURE] * len(names) if is_first else stamps_in(folder, names)
        if doubtful or stamp != listing.stamp or stamp == UNSURE or stamps != list(listing.stamps.values()):
            if stamp != listing.stamp:
                base.stamp(folder, UNSURE)  # until every name is listed, in case the scan is cut short
            for name in listing.states.keys() - names:
                self._set(folder, name, None, UNSURE)
            copied = self._copy_sources(folder, ignores) if is_first else ()
            for name, fresh in zip(names, stamps, strict=True):
                if name in copied:
                    continue
                if name in doubtful or not fresh == listing.stamps.get(name) != UNSURE:
                    self._look(folder, name)
            if len(listing.states) == len(names):
                base.stamp(folder, stamp)
            listing.sum_up()
        return ignores

    def _doubtful(self, folder: bytes, listing: FolderListing) -> set[bytes]:
        """Entries without a copy that may get one now, although they have not changed."""
        tracked = self._ignores[folder].checkout, self._ignores[folder].tracked
        is_retracked = self._base.tracked.get(folder, (None, None))[1] != tracked[1]
        self._base.tracked[folder] = tracked
        return {name for name in listing.gaps if is_retracked or listing.states[name].gap.is_a_risk}

    def _copy_sources(self, folder: bytes, ignores: InheritedIgnores) -> set[bytes]:
        """Copy a new folder's ordinary files in bulk, and return their names. `_look` takes the rest."""
        base, copied = self._base, set[bytes]()
        if (status := status_of(folder)) and not gap_of(folder, status, base.own):
            for files in read_new_files(folder, ignores, self._stamp):
                self._progress(self._saved)
                if not self._has_room(Rank.SOURCE, files.size, False, len(files.states)):
                    break
                base.put_new_files(folder, files)
                self._copies.small |= files.contents
                copied.update(files.states)
                self._saved += len(files.states)
                self._write_if_due(base.listings[folder], len(files.states), files.size)
        return copied

    def _look(self, folder: bytes, name: bytes, *, may_wait: bool = True) -> None:
        self._progress(self._saved)
        listing, path = self._base.listings[folder], os.path.join(folder, name)
        ignores = self._ignores[folder]
        if not (status := status_of(path)):
            self._set(folder, name, None, UNSURE)
            return
        kind, stamp, old = kind_of(status), self._stamp(status), listing.states.get(name)
        known = old if old and old.kind is kind else None
        is_covered = bool(known and not known.gap)
        if self._command and known and known.gap:
            # What had no copy when the command began must not look as if the command had made it.
            gap, stamp = known.gap, UNSURE if known.gap is Gap.REBUILDABLE else stamp
        else:
            gap = gap_of(path, status, self._base.own)
            if kind is PathKind.FOLDER and not gap and self._is_rebuildable(path, ignores):
                gap = Gap.REBUILDABLE
        if gap is Gap.UNREADABLE and is_open_folder(known) and self._blame:
            self._scan_locked(path, ignores)
        size = status.st_size if kind is PathKind.FILE else 0
        if not gap and (size > size_of(known) or not is_covered):
            rank = ignores.rank(path, size, is_folder=kind is PathKind.FOLDER)
            if rank and may_wait:
                heapq.heappush(self._waiting, (rank, size, folder.count(b"/"), folder, name))
                return
            if not self._has_room(rank, size - size_of(known), is_covered):
                gap = Gap.NO_ROOM
        state = read_state(path, status, gap, self._copies)
        self._saved += state.kind is PathKind.FILE and not state.gap
        is_new = bool(state.size and not (old and old.kind is PathKind.FILE))
        moved_in = bool(is_new and self._command and self._command.is_moved_in(path, status, state))
        relinked = status.st_nlink > 1 and kind is PathKind.FILE and listing.inodes.get(name) != status.st_ino
        self._set(folder, name, state, stamp, moved_in=moved_in, relinked=relinked)
        if state.kind is PathKind.FILE and not state.gap:
            listing.inodes[name] = status.st_ino
        self._write_if_due(listing, 1, state.size)

    def _write_if_due(self, listing: FolderListing, entries: int, size: int) -> None:
        self._unwritten_bytes += size
        self._unwritten_entries += entries
        # Each write stores the whole listing, so a long one is written less often.
        length = len(listing.states)
        most_bytes, most_entries = _BATCH_BYTES + 500 * length, _BATCH_ENTRIES + length
        if self._unwritten_bytes > most_bytes or self._unwritten_entries > most_entries:
            self._write()

    def _is_rebuildable(self, folder: bytes, ignores: InheritedIgnores) -> bool:
        """A folder with a copy never counts, or one command could mark it for the next to destroy."""
        listing = self._base.listings.get(folder)
        if (listing and listing.states) or os.path.basename(folder) in ignores.tracked:
            return False
        return is_rebuildable(Path(os.fsdecode(folder)))

    def _has_room(self, rank: Rank, growth: int, is_covered: bool, count: int = 1) -> bool:
        """Whether it fits. Extra room is reserved for the folder's sources and for a command's output."""
        base, room = self._base, 1 + _EXTRA * ((rank <= Rank.BIG_TRACKED) + bool(self._command))
        if base.size + growth > self._cap * _SHARE * room:
            return False
        return is_covered or (
            base.entries + count - 1 < MOST_ENTRIES * room and time.monotonic() < self._deadline
        )

    def _set(self, folder: bytes, name: bytes, state: PathState | None, stamp: int, **facts: bool) -> None:
        if not (changes := self._base.put(folder, name, state, stamp)):
            return
        step = changes[0][0]
        main = databases.main_file(step.path)
        if main != step.path or databases.is_database(main, size_of(state)):
            self._databases.add(main)
        old = step.before
        was_unknown = old and old.gap and state and not state.gap and old.kind is state.kind
        if was_unknown or folder in self._opened:
            if is_open_folder(state):
                self._opened.add(step.path)
        elif self._blame:
            self._differences += (replace(step, **facts), *(it for it, _ in changes[1:]))
            self._old_stamps.update((it.path, stamp) for it, stamp in changes)

    def _read_database(self, main: bytes) -> None:
        """Read a database until two readings agree, since a program may be writing to it."""
        folder = os.path.dirname(main)
        states = self._base.listings[folder].states
        parts = {path: os.path.basename(path) for path in databases.parts(main)}
        for _ in range(_DATABASE_TRIES):
            if all(state_at(path, states.get(name)) == states.get(name) for path, name in parts.items()):
                break
            for name in parts.values():
                self._look(folder, name, may_wait=False)
        else:
            for path, name in parts.items():
                if (status := status_of(path)) and kind_of(status) is PathKind.FILE:
                    self._set(folder, name, read_state(path, status, Gap.BUSY), UNSURE)
        if self._blame and folder not in self._opened:
            self._differences += (
                Step(path, states.get(name), states.get(name), in_database=True)
                for path, name in parts.items()
            )

    def _write(self, is_last: bool = False) -> None:
        store = self._base.store
        steps = [*self._checkouts.own_work(self._differences, self._old_stamps, self._copies)]
        with store.writing(self._copies):
            if self._blame and steps:
                self._blame.record(steps)
            self._base.save(self._last_step if is_last else None)
            if is_last and self._blame:
                self._blame.record_git(self._checkouts.news())
            if is_last:
                self._checkouts.save()
        self._copies, self._differences, self._old_stamps = store.copies(), [], {}
        self._unwritten_bytes = self._unwritten_entries = 0
