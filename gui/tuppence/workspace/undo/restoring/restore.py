"""Carries out a plan. If it is interrupted, a new plan finishes the work."""

import errno
import os
import sqlite3
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from msgspec import msgpack

from tuppence.core.errors import ToolError
from tuppence.workspace.disk import files, pinning
from tuppence.workspace.disk.accepted_settings import note_own_write
from tuppence.workspace.disk.protected import is_config_path
from tuppence.workspace.undo.reading.copies import copy_into, digest_of
from tuppence.workspace.undo.reading.states import (
    Gap,
    PathKind,
    PathState,
    ancestors,
    identity,
    is_open_folder,
    is_plain_folder,
    open_plainly,
    read_state,
    state_at,
    status_of,
)
from tuppence.workspace.undo.restoring.plan import CHANGED_SINCE, DAMAGED, PathChange, RestorePlan
from tuppence.workspace.undo.storage import journal
from tuppence.workspace.undo.storage.journal import Step
from tuppence.workspace.undo.storage.store import Store


class _LeftError(Exception):
    pass


def carry_out(plan: RestorePlan, store: Store, folder: bytes, run: int) -> None:
    """Changes that fail move from `plan.todo` to `plan.left`. Copies made on the way belong to `run`."""
    temp = os.fsencode(files.temp_name())
    with store.writing():
        for parent in {os.path.dirname(it.path) for it in plan.todo.values() if it.new}:
            store.sql("INSERT INTO twins VALUES (?, ?)", folder, os.path.join(parent, temp))
    try:
        with _writable_folders(plan):
            _carry_out(plan, store, folder, temp, run)
    finally:
        clear_temp_files(store, folder)


def clear_temp_files(store: Store, folder: bytes) -> None:
    """Delete an undo's temporary files. Needs the folder's lock."""
    for (path,) in store.sql("SELECT path FROM twins WHERE project = ?", folder).fetchall():
        with suppress(OSError):
            pinning.unlink(path)
    store.sql("DELETE FROM twins WHERE project = ?", folder)


def finish_rewrites(store: Store, folder: bytes) -> None:
    """Complete a file that a killed undo was writing in place, unless it has other text by now. Needs the lock."""
    for path, stored in store.sql("SELECT path, wanted FROM rewrites WHERE project = ?", folder).fetchall():
        wanted, now = msgpack.decode(stored, type=PathState), state_at(path)
        if now and now.kind is PathKind.FILE and store.is_sound(wanted.key):
            with suppress(OSError), store.open(wanted.key) as copy:
                if digest_of(copy, now.size)[0] == now.key:
                    with open_plainly(path, "r+b") as file:
                        _fill(store, wanted, file)
                    if now.mode != wanted.mode:
                        pinning.set_mode(path, wanted.mode)
    store.sql("DELETE FROM rewrites WHERE project = ?", folder)


@contextmanager
def _writable_folders(plan: RestorePlan) -> Iterator[None]:
    """Make read-only folders writable for a while, as the command that changed their files did."""
    paths = {*plan.todo, *plan.sources}
    with ExitStack() as stack:
        for folder in {os.path.dirname(path) for path in paths} - paths:
            with suppress(OSError):  # the changes in the folder then report the error
                mode = stat.S_IMODE(os.lstat(folder).st_mode)
                if not mode & stat.S_IWUSR and is_plain_folder(folder):
                    pinning.set_mode(folder, mode | stat.S_IWUSR)
                    stack.callback(pinning.set_mode, folder, mode)
        yield


def _carry_out(plan: RestorePlan, store: Store, folder: bytes, temp: bytes, run: int) -> None:
    def each(action: Callable[[PathChange], None], changes: Iterable[PathChange]) -> None:
        for change in [it for it in changes if it.path in plan.todo]:
            try:
                action(change)
            except (OSError, ToolError, _LeftError) as error:
                cause = error.strerror if isinstance(error, OSError) else error
                del plan.todo[change.path]
                is_explained = isinstance(error, _LeftError)
                plan.left[change.path] = str(cause) if is_explained else f"could not be written ({cause})"

    changes = list(plan.todo.values())
    inside_out = changes[::-1]
    removed_folders = [it for it in inside_out if is_open_folder(it.old) and not it.new]
    any_folders = [it for it in changes if it.old and it.old.kind is PathKind.FOLDER]
    new_folders = [it for it in changes if is_open_folder(it.new)]
    swapped = [it for it in inside_out if it.old and it.new and it.old.kind is not it.new.kind]
    each(_unlock, (it for it in any_folders if is_open_folder(it.old) or is_open_folder(it.new)))
    each(partial(_ensure_copy, store, run), (it for it in changes if it.old and it.old.kind is PathKind.FILE))
    each(_remove, (it for it in inside_out if it.old and not it.new and not is_open_folder(it.old)))
    in_the_way = {it.path for it in swapped}
    each(_remove, (it for it in removed_folders if in_the_way.intersection(ancestors(it.path))))
    each(_remove, swapped)
    each(_make_folder, new_folders)
    each(_move, (it for it in changes if it.source))
    written = (it for it in changes if it.new and not (it.source or is_open_folder(it.new)))
    each(partial(_put, store, folder, temp), written)
    each(_remove, removed_folders)
    each(_set_mode, new_folders[::-1])


def _ensure_copy(store: Store, run: int, change: PathChange) -> None:
    """Make sure that a file has a sound copy before it is overwritten or removed."""
    old, status = change.old, status_of(change.path)
    assert old
    if not status or (not old.gap and store.is_sound(old.key)):
        return
    if old.gap and state_at(change.path, old) != old:
        raise _LeftError(CHANGED_SINCE)
    if old.gap is Gap.UNREADABLE:
        pinning.set_mode(change.path, old.mode | stat.S_IRUSR)
        status = os.lstat(change.path)
    copies = store.copies()
    kept = read_state(change.path, status, Gap.NONE, copies)
    if kept.gap:
        raise _LeftError(f"{kept.gap.words}, so it could not be brought back")
    if (identity(os.lstat(change.path)) != old.key) if old.gap else (kept != old):
        raise _LeftError(CHANGED_SINCE)
    try:
        with store.writing(copies):
            if old.gap:
                journal.add_step(store, run, Step(change.path, old, kept))
    except sqlite3.DatabaseError:
        raise _LeftError(DAMAGED) from None
    change.old = kept


def _unlock(change: PathChange) -> None:
    if change.old and change.old.mode & stat.S_IRWXU != stat.S_IRWXU:
        pinning.set_mode(change.path, change.old.mode | stat.S_IRWXU)


def _remove(change: PathChange) -> None:
    if not os.path.lexists(change.path):
        return
    _check_way(change.path)
    if is_open_folder(change.old):
        pinning.remove_empty_folder(change.path)
    elif state_at(change.path) == change.old:
        pinning.unlink(change.path)
    else:
        raise _LeftError(CHANGED_SINCE)


def _make_folder(change: PathChange) -> None:
    _make_way(change.path)
    if not is_plain_folder(change.path):
        assert change.new
        pinning.make_folder(change.path, change.new.mode | stat.S_IRWXU)


def _set_mode(change: PathChange) -> None:
    assert change.new
    pinning.set_mode(change.path, change.new.mode)


def _move(change: PathChange) -> None:
    _make_way(change.path)
    if os.path.lexists(change.path):
        raise _LeftError(CHANGED_SINCE)
    pinning.rename(change.source, change.path)


def _put(store: Store, folder: bytes, temp_name: bytes, change: PathChange) -> None:
    path, new = change.path, change.new
    assert new
    _make_way(path)
    now = state_at(path)
    if now == new:  # already restored through a hard link
        return
    if now and now != change.old:
        raise _LeftError(CHANGED_SINCE)
    file, temp = (Path(os.fsdecode(it)) for it in (path, os.path.join(os.path.dirname(path), temp_name)))
    if is_config_path(file.parts) and (content := store.content(new.key)) is not None:
        note_own_write(file, content)
    is_linked = bool(now) and file.lstat().st_nlink > 1
    try:
        if not now or now.kind is not PathKind.FILE or (is_linked and change.relinked):
            _create(temp, new, store)
            pinning.rename(temp, file)
        elif now.key == new.key:
            _set_mode(change)
        elif is_linked or not files.swap(file, temp, new.mode, partial(_fill, store, new)):
            store.sql("REPLACE INTO rewrites VALUES (?, ?, ?)", folder, path, msgpack.encode(new))
            try:
                _write_in_place(path, now, new, store)
            finally:
                store.sql("DELETE FROM rewrites WHERE path = ?", path)
    finally:
        with suppress(FileNotFoundError):
            pinning.unlink(temp)


def _create(path: Path, state: PathState, store: Store) -> None:
    if state.kind is PathKind.LINK:
        pinning.make_link(path, state.key)
        return
    with files.create_private(path) as file:
        _fill(store, state, file)
    pinning.set_mode(path, state.mode)


def _write_in_place(path: bytes, old: PathState, new: PathState, store: Store) -> None:
    """Keeps the owner and the hard links. The stricter of the two modes applies during the write."""

    def write(state: PathState) -> None:
        with open_plainly(path, "r+b") as file:
            file.truncate(0)
            _fill(store, state, file)

    if old.mode != (meanwhile := old.mode & new.mode | stat.S_IRUSR | stat.S_IWUSR):
        pinning.set_mode(path, meanwhile)
    mode = old.mode
    try:
        write(new)
        mode = new.mode
    except OSError:
        write(old)
        raise
    finally:
        if stat.S_IMODE(os.stat(path).st_mode) != mode:
            pinning.set_mode(path, mode)


def _fill(store: Store, state: PathState, file: BinaryIO) -> None:
    with store.open(state.key) as copy:
        if copy_into(copy, file, state.size)[0] != state.key:
            raise OSError(errno.EIO, "its copy is damaged")


def _make_way(path: bytes) -> None:
    _check_way(path)
    if not os.path.isdir(folder := os.path.dirname(path)):
        pinning.make_folder(folder)


def _check_way(path: bytes) -> None:
    if os.path.realpath(folder := os.path.dirname(path)) != folder:
        raise _LeftError("has a link where its folder was")
