"""Carries out a plan. Cut short at any point, it is finished by planning again."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from tuppence.core.errors import ToolError
from tuppence.workspace import files
from tuppence.workspace.undo.plan import CHANGED_SINCE, Change, Plan, is_plain_folder
from tuppence.workspace.undo.states import Kind, State, is_open_folder, state_at, status_of
from tuppence.workspace.undo.store import Store


class _LeftError(Exception):
    pass


def carry_out(plan: Plan, store: Store) -> None:
    """What turns out to be impossible moves from `plan.todo` to `plan.left`."""

    def each(action: Callable[[Change], None], changes: Iterable[Change]) -> None:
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
    old_folders = [it for it in changes if is_open_folder(it.old)]
    new_folders = [it for it in changes if is_open_folder(it.new)]
    swapped = [it for it in inside_out if it.old and it.new and it.old.kind is not it.new.kind]
    each(_open_up, old_folders)
    each(_remove, (it for it in inside_out if it.old and not it.new and not is_open_folder(it.old)))
    in_the_way = tuple(os.path.join(it.path, b"") for it in swapped)
    each(_remove, (it for it in old_folders[::-1] if not it.new and it.path.startswith(in_the_way)))
    each(_remove, swapped)
    each(_make_folder, new_folders)
    each(_move, (it for it in changes if it.source))
    each(
        lambda it: _put(it, store),
        (it for it in changes if it.new and not (it.source or is_open_folder(it.new))),
    )
    each(_remove, (it for it in old_folders[::-1] if not it.new))
    each(_set_mode, new_folders[::-1])


def _open_up(change: Change) -> None:
    if change.old and change.old.mode & stat.S_IRWXU != stat.S_IRWXU:
        os.chmod(change.path, change.old.mode | stat.S_IRWXU)


def _remove(change: Change) -> None:
    if not os.path.lexists(change.path):
        return
    _check_way(change.path)
    if is_open_folder(change.old):
        os.rmdir(change.path)
    elif state_at(change.path) == change.old:
        os.unlink(change.path)
    else:
        raise _LeftError(CHANGED_SINCE)


def _make_folder(change: Change) -> None:
    _make_way(change.path)
    if not is_plain_folder(change.path):
        assert change.new
        os.mkdir(change.path, change.new.mode | stat.S_IRWXU)


def _set_mode(change: Change) -> None:
    assert change.new
    os.chmod(change.path, change.new.mode)


def _move(change: Change) -> None:
    _make_way(change.path)
    if os.path.lexists(change.path):
        raise _LeftError(CHANGED_SINCE)
    os.rename(change.source, change.path)


def _put(change: Change, store: Store) -> None:
    path, new = change.path, change.new
    assert new
    _make_way(path)
    now = state_at(path)
    if now == new:  # by way of a hard link
        return
    if now and now != change.old:
        raise _LeftError(CHANGED_SINCE)
    content = store.content(new.key) if new.kind is Kind.FILE else b""
    if content is None:
        raise _LeftError("has lost its copy")
    if now and now.key == new.key:
        _set_mode(change)
    elif now and now.kind is Kind.FILE:
        # This keeps the owner and the hard links. The narrower mode holds while the contents change.
        file = Path(os.fsdecode(path))
        if now.mode != (meanwhile := now.mode & new.mode | stat.S_IRUSR | stat.S_IWUSR):
            file.chmod(meanwhile)
        mode = now.mode
        try:
            files.overwrite(file, file.read_bytes(), content)
            mode = new.mode
        finally:
            if mode != meanwhile:
                file.chmod(mode)
    else:
        _create(path, new, content)


def _create(path: bytes, state: State, content: bytes) -> None:
    # Always the same name, so that the next try clears away what a crash left.
    twin = os.path.join(
        os.path.dirname(path), b".tuppence-%s.tmp" % hashlib.sha256(path).hexdigest()[:12].encode()
    )
    try:
        if status_of(twin):
            os.unlink(twin)
        if state.kind is Kind.LINK:
            os.symlink(state.key, twin)
        else:
            with open(twin, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(content)
            os.chmod(twin, state.mode)
        os.replace(twin, path)
    except OSError:
        with suppress(OSError):
            os.unlink(twin)
        raise


def _make_way(path: bytes) -> None:
    _check_way(path)
    os.makedirs(os.path.dirname(path), exist_ok=True)


def _check_way(path: bytes) -> None:
    if os.path.realpath(folder := os.path.dirname(path)) != folder:
        raise _LeftError("has a link where its folder was")
