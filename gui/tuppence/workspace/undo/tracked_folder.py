"""A folder whose changes undo records. All the runs in it share this object."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from tuppence.core.errors import ToolError
from tuppence.core.text import size_in_words, well_formed
from tuppence.workspace.disk.files import TEMP_PREFIX, remove_temp_files
from tuppence.workspace.disk.threads import stop_if_cancelled
from tuppence.workspace.undo import trimming
from tuppence.workspace.undo.reading.copies import Copies
from tuppence.workspace.undo.reading.letter_case import case_aliases
from tuppence.workspace.undo.reading.states import SEPARATOR, Gap, PathState, is_within
from tuppence.workspace.undo.restoring.restore import clear_temp_files, finish_rewrites
from tuppence.workspace.undo.scanning.baseline import Baseline
from tuppence.workspace.undo.scanning.scan import Progress, Scan
from tuppence.workspace.undo.scanning.trees import Tick, Tree
from tuppence.workspace.undo.storage import journal
from tuppence.workspace.undo.storage.journal import Blame, Call, Step
from tuppence.workspace.undo.storage.owners import remove_owner_file, time_of_death
from tuppence.workspace.undo.storage.store import Store, UndoError


def shown(path: bytes, folder: bytes) -> str:
    inner = path.removeprefix(folder.rstrip(SEPARATOR) + SEPARATOR)
    return well_formed(os.fsdecode(inner).replace(os.sep, "/"))


class TrackedFolder:
    def __init__(
        self, store: Store, path: bytes, own: Iterable[bytes], find: Callable[[bytes], "TrackedFolder"]
    ) -> None:
        self.store, self.path, self._find = store, path, find
        self._locked_folders: list[bytes] = []  # the folders whose locks are held
        # If this folder lies below one of Tuppence's own, its files are still recorded.
        self._own = tuple(folder for folder in own if folder == path or not is_within(path, folder))
        self.baseline = Baseline(store, path, self._own)

    @contextmanager
    def locked(self, waiting: Callable[[], object] = lambda: None) -> Iterator[None]:
        """Lock this folder and the busy ones that overlap it. Locks are taken in sorted order."""
        while True:
            with ExitStack() as locks:
                for path in (overlapping := self._busy_overlapping()):
                    locks.enter_context(self.store.locked(hashlib.sha256(path).hexdigest()[:16], waiting))
                if set(self._busy_overlapping()) <= set(overlapping):
                    self._locked_folders = overlapping
                    yield
                    return

    def cannot_undo(self, path: bytes) -> str:
        tree = Tree(path, self._own, stop_if_cancelled)
        for inner, (_, gap) in tree.entries.items():
            if gap:
                return f"{shown(inner, self.path)} {gap.words}"
        try:
            with self.store.session():
                return "" if self._fits(tree) else f"{shown(path, self.path)} {Gap.NO_ROOM.words}"
        except UndoError:
            return "undo's storage cannot be used"

    def read(
        self, trees: list[bytes], singles: Iterable[bytes], tick: Tick, *, strict: bool = False
    ) -> tuple[dict[bytes, PathState | None], Copies]:
        """Copy these paths. With `strict`, raise if the trees fit in the store one by one but not together."""
        absent = case_aliases(trees)
        found = [Tree(path, self._own, tick) for path in trees if path not in absent]
        found += (Tree(path, self._own, tick, deep=False) for path in singles)
        size = in_memory = 0
        for tree in found:
            if tree.entries and not self._fits(tree, size, in_memory):
                if strict and self._fits(tree):
                    raise ToolError(
                        f"Nothing was done: undo cannot save {size_in_words(size + tree.size)} for one call. "
                        "Name fewer paths at a time."
                    )
                tree.leave_out()
            size, in_memory = size + tree.size, in_memory + tree.in_memory
        contents = self.store.copies()
        states: dict[bytes, PathState | None] = dict.fromkeys([*absent, *(tree.root for tree in found)])
        for tree in found:
            states.update(tree.read(contents))
        return states, contents

    @property
    def is_alone(self) -> bool:
        """Needs the lock."""
        return self._locked_folders == [self.path]

    def scan(self, progress: Progress = lambda _: None) -> None:
        """Record changes as the work of the running commands, or else of the jobs. Needs the lock."""
        calls = [call for path in self._locked_folders for call in journal.started_calls(self.store, path)]
        dead = [call for call in calls if call.died is not None]
        for call in dead:
            if call.coming:
                self.settle_tool(call)
        commands = [call for call in calls if not call.coming]
        busy = {call.folder for call in commands}
        # An idle folder's copy may be old, so no run is blamed for its differences.
        for path in sorted(busy):
            Scan(self._find(path).baseline, commands, progress).run()
        if self.path not in busy:
            Scan(self.baseline, [], progress).run()
        for call in dead:
            journal.end_call(self.store, call.run)

    def settle_tool(self, call: Call) -> None:
        assert call.coming
        trees, before = call.coming.trees, call.coming.before
        if call.died is not None and call.coming.temp_prefix not in ("", TEMP_PREFIX):
            for folder in {os.path.dirname(it) for it in before}:
                remove_temp_files(folder, call.coming.temp_prefix)
        singles = [path for path in before if not any(is_within(path, tree) for tree in trees)]
        after, contents = self.read(trees, singles, lambda: None)
        # What a folder without a copy held is unknown, so nothing in it can be called new.
        closed = tuple(os.path.join(path, b"") for path, state in before.items() if state and state.gap)
        changed = (it for it in before | after if before.get(it) != after.get(it))
        steps = (Step(it, before.get(it), after.get(it)) for it in changed if not it.startswith(closed))
        with self.store.writing(contents):
            journal.end_call(self.store, call.run)
            Blame(self.store, [call], call.coming.last_step).record(steps)

    def recover(self) -> None:
        """Finish the records of runs whose process died, and clear up after an undo that was cut short."""
        leftovers = "SELECT project FROM twins UNION ALL SELECT project FROM rewrites"
        if self.store.number(f"SELECT ? IN ({leftovers})", self.path):
            with self.locked():
                finish_rewrites(self.store, self.path)
                clear_temp_files(self.store, self.path)
        rows = self.store.sql("SELECT id, owner FROM runs WHERE project = ? AND owner != ''", self.path)
        dead = [(run, it) for run, it in rows.fetchall() if time_of_death(self.store, it) is not None]
        if not dead:
            return
        with self.locked():
            calls = [it for it in journal.started_calls(self.store, self.path) if it.died is not None]
            if all(call.coming for call in calls):
                for call in calls:
                    self.settle_tool(call)
            else:
                self.scan()
            for run, owner in dead:
                self.close_run(run)
                with suppress(OSError):
                    remove_owner_file(self.store, owner)

    def close_run(self, run: int) -> None:
        with self.store.writing():
            journal.end_call(self.store, run)
            self.store.sql("UPDATE runs SET owner = '' WHERE id = ?", run)

    def _busy_overlapping(self) -> list[bytes]:
        """This folder, and those above or below it in which a call is open."""
        busy = (path for (path,) in self.store.sql("SELECT project FROM calls WHERE watch IS NULL"))
        overlapping = (it for it in busy if is_within(it, self.path) or is_within(self.path, it))
        return sorted({self.path, *overlapping})

    def _fits(self, tree: Tree, besides: int = 0, in_memory: int = 0) -> bool:
        size = besides + tree.size
        return tree.is_within_limits(in_memory) and (not tree.size or trimming.has_room(self.store, size))
