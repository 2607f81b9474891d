"""Works out what an undo or a redo would do, and what it has to leave."""

import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from tuppence.workspace.undo.reading import databases
from tuppence.workspace.undo.reading.branches import Branch
from tuppence.workspace.undo.reading.letter_case import case_aliases, folded
from tuppence.workspace.undo.reading.states import (
    SEPARATOR,
    Gap,
    PathKind,
    PathState,
    ancestors,
    identity,
    is_history,
    is_open_folder,
    is_plain_folder,
    kind_of,
    state_at,
    status_of,
)
from tuppence.workspace.undo.storage.journal import Doubt, Step

CHANGED_SINCE = "has been changed since"
DAMAGED = "has a damaged copy in undo's storage"
IN_BACKGROUND = "was changed while a background job ran, by the job or by someone else"
_INTERLEAVED = "was also changed by someone else during the run"
_DOUBTS = {
    Doubt.AFTER_CRASH: "was changed after Tuppence closed",
    Doubt.OVERTAKEN: _INTERLEAVED,
    Doubt.BACKGROUND: IN_BACKGROUND,
    Doubt.SWITCHED: "was changed by the command that switched branch, so only git has its earlier version",
}
_RESPELT = "is or lies in a folder that was renamed only in letter case"
_MOVED_IN = "is older than the command that put it here, so it may be the only copy"


class PathChange(Struct, gc=False):
    """The net effect of all the steps at one path."""

    path: bytes
    old: PathState | None
    new: PathState | None
    obstacle: str = ""
    source: bytes = b""  # if set, the new state is reached by moving this path here
    moved_in: bool = False
    relinked: bool = False
    in_database: bool = False

    @property
    def is_incidental(self) -> bool:
        """Whether it is a cache, build output or git's own data, which nearly every command touches."""
        old, new = self.old, self.new
        if old and old.gap is Gap.REBUILDABLE and not new:
            return True
        if new and new.gap is Gap.REBUILDABLE:
            return not old or old.kind is PathKind.FOLDER
        if not (new and new.gap in (Gap.IGNORED, Gap.HISTORY, Gap.OWN)):
            return False
        return (old is None and new.gap is Gap.IGNORED) or (
            old is not None and bool(old.gap) and old.kind is new.kind is PathKind.FOLDER
        )


def all_changes(steps: Iterable[Step], taken_back: Container[int] = ()) -> list[PathChange]:
    """Sorted by path. A step that several runs share is blocked unless all of them are `taken_back`."""
    changes: dict[bytes, PathChange] = {}
    last: dict[bytes, Step] = {}
    moved_in: set[bytes] = set()  # contents, followed through later edits and renames
    own: set[bytes] = set()  # the paths with a step that is not a background job's
    for step in steps:
        if step.in_database:
            changes.setdefault(step.path, PathChange(step.path, step.before, step.before)).in_database = True
            continue
        if step.doubt is not Doubt.BACKGROUND and step.path not in own:
            own.add(step.path)
            changes.pop(step.path, None)  # undo stops here: earlier changes may be the user's
        if step.after and (step.moved_in or (step.before and step.before.key in moved_in)):
            moved_in.update(filter(None, [step.after.key]))
        change = changes.setdefault(step.path, PathChange(step.path, step.before, step.before))
        if step.shared_by and last.get(step.path) == step:
            continue
        if step.doubt:
            change.obstacle = _DOUBTS[step.doubt]
        elif not all(run in taken_back for run in step.shared_by):
            change.obstacle = "was changed while another chat's command ran too"
        elif step.before != change.new:
            gap = step.before and step.before.gap
            change.obstacle = change.obstacle or (gap.words if gap else _INTERLEAVED)
        change.new, last[step.path] = step.after, step
        change.relinked |= step.relinked
        change.moved_in = bool(step.after and not change.old and step.after.key in moved_in)
    return [changes[path] for path in sorted(changes)]


def _differs(path: bytes, state: PathState | None) -> bool:
    """Whether the path no longer has `state`. An empty file counts as no file."""
    now = state_at(path, state)
    return now != state and any(it and (it.size or it.gap) for it in (now, state))


def _can_take_back(old: PathState, new: PathState | None) -> bool:
    """Whether undo can replace something without a copy, by copying the file now or opening the folder."""
    if old.kind is PathKind.FOLDER:
        return old.gap is Gap.UNREADABLE and is_open_folder(new)
    return bool(new) and old.kind is PathKind.FILE and old.gap in (Gap.NO_ROOM, Gap.BUSY, Gap.UNREADABLE)


class RestorePlan:
    def __init__(
        self,
        changes: list[PathChange],
        is_sound: Callable[[bytes], bool],
        *,
        redo: bool,
        named: Container[bytes] = (),
    ) -> None:
        """`is_sound` checks a copy. `named` limits the plan to those paths and what they hold or need."""
        self.todo: dict[bytes, PathChange] = {}
        self.left: dict[bytes, str] = {}  # with the reason
        self.rest: set[bytes] = set()  # what could be done too, but was not named or is on another branch
        self.elsewhere: set[str] = set()  # in words, the other branches that have changes
        self._paths = [change.path for change in changes]
        self._is_plain = cache(is_plain_folder)
        self._blocked: set[bytes] = set()  # folders in which nothing may change
        self._locked: set[bytes] = set()  # unreadable folders that the plan opens
        self._implied: set[bytes] = set()  # folders that were not named, but lie above what was
        self._case_aliases = case_aliases(self._paths)
        self._respelt = {folded(path) for path in self._case_aliases if os.path.isdir(path)}
        incidental = {it.path for it in changes if it.old != it.new and it.is_incidental}
        if not redo:
            changes = [replace(it, old=it.new, new=it.old) for it in changes]
        mains = {databases.main_file(it.path) for it in changes if it.in_database}
        named_mains = {main for main in mains if any(part in named for part in databases.parts(main))}

        def is_named(path: bytes) -> bool:
            return path in named or databases.main_file(path) in named_mains

        for change in changes:
            if change.old != change.new:
                # A user who names a file knows whether the job changed it.
                is_cleared = change.obstacle == IN_BACKGROUND and is_named(change.path)
                self._check(replace(change, obstacle="") if is_cleared else change)
        self._find_moves()
        self._keep_unseen()
        self._check_copies(is_sound)
        self._keep_databases_whole([it for it in changes if databases.main_file(it.path) in mains])
        for path in incidental:
            self.left.pop(path, None)
        if named:
            incidental = self._narrow(is_named, incidental)
        self._keep_filled_folders(incidental)
        self._check_parents()
        self.incidental = sorted(incidental.difference(self.todo, self.sources))

    @property
    def sources(self) -> set[bytes]:
        return {change.source for change in self.todo.values() if change.source}

    def leave_elsewhere(self, paths: Mapping[bytes, Branch]) -> None:
        """These were changed on other branches."""
        for path, branch in paths.items():
            self.elsewhere.add(str(branch))
            if path not in self.todo:
                self.left.setdefault(path, f"was changed on {branch}. Switch back to it first")

    def _check(self, change: PathChange) -> None:
        path = change.path
        if self._respelt and self._respelt.intersection(map(folded, (path, *ancestors(path)))):
            self.left[path] = _RESPELT
            return
        is_there = path not in self._case_aliases and self._is_plain(os.path.dirname(path))
        now = state_at(path, change.old) if is_there else None
        if self._is_out_of_sight(path):
            now = change.old  # checked again once the folder is open
        if not now and change.old and change.new and change.old.kind is not change.new.kind:
            change = replace(change, old=None)  # an undo was cut short between removing and creating
        if (state_at(path, change.new) if is_there and change.new and change.new.gap else now) == change.new:
            return
        if change.obstacle == _DOUBTS[Doubt.AFTER_CRASH] and is_open_folder(now) and not change.new:
            self._blocked.add(path)  # it may have been moved here, with files older than the crash
        if self._blocked and self._blocked.intersection(ancestors(path)):
            self.left[path] = _DOUBTS[Doubt.AFTER_CRASH]
        elif change.obstacle or now != change.old:
            self.left[path] = change.obstacle or CHANGED_SINCE
        else:
            self.todo[path] = change
            if now and now.gap is Gap.UNREADABLE and is_open_folder(change.new):
                self._locked.add(path)

    def _is_out_of_sight(self, path: bytes) -> bool:
        is_below = self._locked and self._locked.intersection(ancestors(path))
        return bool(is_below) and not os.access(os.path.dirname(path), os.X_OK)

    def _find_moves(self) -> None:
        """Something without a copy can still be moved back."""
        wanted = {it.new.key: it for it in self.todo.values() if it.new and it.new.gap and not it.old}
        for source in list(self.todo.values()) if wanted else ():
            status = status_of(source.path) if source.old and source.path in self.todo else None
            if not (status and (target := wanted.pop(identity(status), None))):
                continue
            if is_history(source.path) or is_history(target.path):
                # Moving the files back would part them from their repository.
                homes = [os.path.dirname(it.path) for it in (source, target)]
                homes = [home for home in homes if home in self.todo]
                for path in {it for home in homes for it in (home, *self._todo_below(home))}:
                    self._leave(path, "was moved together with a repository")
            elif target.path in self.todo:
                target.source = source.path
                if kind_of(status) is PathKind.FOLDER:
                    for path in self._todo_below(source.path):
                        del self.todo[path]
                source.old = None
                if not source.new:
                    del self.todo[source.path]

    def _todo_below(self, folder: bytes) -> list[bytes]:
        first, after = (bisect_left(self._paths, folder + bytes([SEPARATOR[0] + it])) for it in (0, 1))
        return [path for path in self._paths[first:after] if path in self.todo]

    def _keep_unseen(self) -> None:
        """Files in a folder that a scan could not read may only have seemed deleted."""
        for folder in [it.path for it in self.todo.values() if it.new and it.new.gap is Gap.UNREADABLE]:
            for path in [it for it in self._todo_below(folder) if not self.todo[it].new]:
                self._leave(path, "lay in a folder that could not be read")

    def _check_copies(self, is_sound: Callable[[bytes], bool]) -> None:
        """Leave files without a sound copy. A file on disk with the same contents can mend a damaged copy."""
        on_disk = {it.old.key for it in self.todo.values() if it.old}
        for change in [it for it in self.todo.values() if not it.source]:
            old, new = change.old, change.new
            if gap := (new and new.gap) or (old and not _can_take_back(old, new) and old.gap):
                self._leave(change.path, f"{'' if old else 'is gone, and '}{gap.words}, so there is no copy")
            elif change.moved_in and not new:
                self._leave(change.path, _MOVED_IN)
            elif new and new.kind is PathKind.FILE and new.key not in on_disk and not is_sound(new.key):
                self._leave(change.path, DAMAGED)

    def _keep_databases_whole(self, changes: list[PathChange]) -> None:
        families: defaultdict[bytes, list[PathChange]] = defaultdict(list)
        for change in changes:
            families[databases.main_file(change.path)].append(change)
        for main, family in families.items():
            self.left.pop(main + databases.INDEX, None)
            if not (paths := [it.path for it in family if it.path in self.todo]):
                continue
            if any(it.path in self.left or (it.old == it.new and _differs(it.path, it.old)) for it in family):
                reason = "is part of a database that cannot be restored whole"
            elif databases.is_in_use(main):
                reason = "is part of a database that another program has open. Close that and try again"
            else:
                continue
            for path in paths:
                self._leave(path, reason)

    def _narrow(self, is_named: Callable[[bytes], bool], incidental: set[bytes]) -> set[bytes]:
        """Keep only the named paths and what they need. Returns the named part of `incidental`."""

        def is_wanted(path: bytes) -> bool:
            return bool(path) and any(map(is_named, (path, *ancestors(path))))

        wanted = {path for path, it in self.todo.items() if is_wanted(path) or is_wanted(it.source)}
        for path in {parent for it in wanted for parent in ancestors(it)} - wanted:
            if (change := self.todo.get(path)) and not (is_open_folder(change.old) and change.new):
                self._implied.add(path)
        todo = {path: it for path, it in self.todo.items() if path in wanted or path in self._implied}
        self.rest = self.todo.keys() - todo.keys()
        self.todo, self.left = todo, {path: why for path, why in self.left.items() if is_wanted(path)}
        return set(filter(is_wanted, incidental))

    def _keep_filled_folders(self, incidental: set[bytes]) -> None:
        sources = self.sources
        for path, change in reversed(list(self.todo.items())):
            if is_open_folder(change.old) and not is_open_folder(change.new):
                try:
                    entries = {os.path.join(path, name) for name in os.listdir(path)}
                except OSError:
                    entries = {path}
                staying = {it for it in entries - sources if it not in self.todo or self.todo[it].new}
                if staying and staying <= incidental and not change.new:
                    del self.todo[path]
                    incidental.add(path)
                elif staying and path in self._implied:
                    del self.todo[path]
                elif staying:
                    self._leave(path, "holds files that have to stay")

    def _check_parents(self) -> None:
        for path in [path for path, change in self.todo.items() if change.new]:
            for parent in ancestors(path):
                if parent in self.todo:
                    is_folder = is_open_folder(self.todo[parent].new)
                elif os.path.lexists(parent):
                    is_folder = self._is_plain(parent)
                else:
                    continue
                if not is_folder:
                    self._leave(path, "has a file or a link where its folder was")
                break

    def _leave(self, path: bytes, reason: str) -> None:
        del self.todo[path]
        self.left[path] = reason
