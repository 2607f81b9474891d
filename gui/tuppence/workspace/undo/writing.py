"""Writes files for the user as one run of its own: it is recorded first, and then carried out like a redo."""

import os
from collections.abc import Mapping, Sequence
from io import BytesIO
from itertools import takewhile

from msgspec.structs import replace

from tuppence.core.changes import FOLDER_MODE, LINK_MODE, PROGRAM_MODE, FileWrite
from tuppence.core.text import some_of
from tuppence.workspace.undo.reading.branches import BranchReader
from tuppence.workspace.undo.reading.copies import Copies, NoRoomError
from tuppence.workspace.undo.reading.states import (
    Gap,
    PathKind,
    PathState,
    ancestors,
    is_history,
    is_open_folder,
)
from tuppence.workspace.undo.restoring.plan import RestorePlan, all_changes
from tuppence.workspace.undo.restoring.restore import carry_out
from tuppence.workspace.undo.storage import journal
from tuppence.workspace.undo.storage.journal import Step
from tuppence.workspace.undo.storage.store import UndoError
from tuppence.workspace.undo.tracked_folder import TrackedFolder, shown

States = dict[bytes, PathState | None]

_UMASK = os.umask(0o077)  # it can be read only by setting it
os.umask(_UMASK)
_STALE = "has changed since it was compared. Look at it again, and then try once more"


def write_files(
    tracked: TrackedFolder,
    chat: str,
    position: int,
    title: str,
    writes: Sequence[FileWrite],
    by_user: bool = True,
) -> int:
    """All or nothing. Returns the run's id."""
    store, by_path = tracked.store, {os.fsencode(it.path): it for it in writes}
    with store.session(), tracked.locked():
        steps, copies = _steps(tracked, by_path)
        if not steps:
            raise UndoError("Nothing was changed: the files are like that already.")
        models = [it for it in journal.runs_of(store, chat) if by_user and not (it.by_user or it.undone)]
        authors = {step.path: run for run, step in journal.steps_in_effect(store, models)}
        if all(it.is_revert for it in writes):
            steps = [replace(step, amends=authors.get(step.path, 0)) for step in steps]
        with store.writing(copies):
            run = journal.add_run(store, chat, position, tracked.path, title, "", by_user)
            for step in steps:
                journal.add_step(store, run, step)
        plan = RestorePlan(all_changes(steps), store.is_sound, redo=True)
        if not plan.left:
            carry_out(plan, store, tracked.path, run)
        if plan.left:
            back = RestorePlan(all_changes(steps), store.is_sound, redo=False, named={*plan.todo} or {b""})
            carry_out(back, store, tracked.path, run)
            if back.left:
                names = some_of([shown(path, tracked.path) for path in back.left])
                raise UndoError(f"Only some files could be written: {names}. Undo takes them back.")
            with store.writing():
                store.sql("DELETE FROM steps WHERE run = ?", run)
            _refuse(plan.left, tracked.path)
    return run


def _steps(tracked: TrackedFolder, writes: Mapping[bytes, FileWrite]) -> tuple[list[Step], Copies]:
    top = tracked.path
    _refuse(dict.fromkeys(filter(is_history, writes), Gap.HISTORY.words), top)
    needed = {
        folder
        for path, write in writes.items()
        if write.content is not None
        for folder in takewhile(lambda it: it in writes or not os.path.lexists(it), ancestors(path))
    }
    emptied = {os.fsencode(folder) for write in writes.values() for folder in write.emptied} - needed
    before, copies = tracked.read([], {*writes, *needed, *emptied}, lambda: None)
    after: States = {}
    for path, write in writes.items():
        if (old := before[path]) and old.gap:
            _refuse({path: f"{old.gap.words}, so this could not be undone"}, top)
        if _key(old) != write.expected:
            _refuse({path: _STALE}, top)
        try:
            after[path] = _state(write, old, copies)
        except NoRoomError:
            _refuse({path: Gap.NO_ROOM.words}, top)
    after |= dict.fromkeys(needed, PathState(PathKind.FOLDER, 0o777 & ~_UMASK))
    for folder in sorted(emptied - writes.keys(), reverse=True):
        if folder != top and is_open_folder(before[folder]):
            entries = (os.path.join(folder, name) for name in os.listdir(folder))
            if all(after.get(it, True) is None for it in entries):
                after[folder] = None
    branches = BranchReader()
    changed = (path for path in sorted(after) if before[path] != after[path])
    return [Step(path, before[path], after[path], branch=branches.of(path)) for path in changed], copies


def _key(state: PathState | None) -> bytes | None:
    """As `FileWrite.expected` has it."""
    if not state or state.kind is PathKind.FOLDER:
        return None
    return FileWrite.digest(state.key) if state.kind is PathKind.LINK else state.key


def _state(write: FileWrite, old: PathState | None, copies: Copies) -> PathState | None:
    if write.content is None:
        return None
    if write.mode == FOLDER_MODE:
        return PathState(PathKind.FOLDER, write.permissions or 0o777 & ~_UMASK)
    if write.mode == LINK_MODE:
        return PathState(PathKind.LINK, key=write.content)
    mode = old.mode if old and old.kind is PathKind.FILE else 0o666 & ~_UMASK
    if os.name != "nt" and bool(mode & 0o100) != (write.mode == PROGRAM_MODE):
        mode = mode & ~0o111 if mode & 0o100 else mode | (mode & 0o444) >> 2
    copy = copies.add(BytesIO(write.content), len(write.content))
    return PathState(PathKind.FILE, write.permissions or mode, *copy)


def _refuse(reasons: Mapping[bytes, str], folder: bytes) -> None:
    for path, why in reasons.items():
        raise UndoError(f"Nothing was changed: {shown(path, folder)} {why}.")
