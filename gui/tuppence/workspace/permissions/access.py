"""Looks at the disk to learn what a call would touch, so that judging it needs no I/O."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from tuppence.core.actions import Mode
from tuppence.core.text import counted, size_in_words
from tuppence.workspace.disk.files import holds_private_key
from tuppence.workspace.disk.look_alikes import on_disk
from tuppence.workspace.disk.paths import as_named, is_real_folder, moved, moved_in, relative, resolved, shown
from tuppence.workspace.disk.pinning import entries_of
from tuppence.workspace.disk.protected import is_config, is_key_file
from tuppence.workspace.disk.threads import stop_if_cancelled
from tuppence.workspace.git.config import obeyed_paths, repository_top
from tuppence.workspace.permissions import commands
from tuppence.workspace.permissions.permissions import Access, Permissions, Use
from tuppence.workspace.permissions.rules import Rule

_MOST_NAMED = 5  # protected things named on one card
_MOST_COUNTED_OUTSIDE = 5_000


def access_to(
    permissions: Permissions,
    text: str,
    use: Use,
    *,
    follow: bool = True,
    sandboxed: bool = True,
    exact: bool = False,
) -> Access:
    """Without `sandboxed`, /tmp is the system's. Unless `exact`, a missing name stands for its look-alike."""
    folder = permissions.folder
    named = as_named(folder, text)
    if sandboxed:
        named = _in_copy(named, permissions)
        named = permissions.temp.locate(named, follow=follow)
    found = named if exact else on_disk(named)
    path, spellings = resolved(found, follow=follow), dict.fromkeys(map(os.path.normpath, (named, found)))
    aliases = (Path(it) for it in spellings if it != str(path))
    related = tuple(it for it in aliases if it != path and relative(it, folder))
    is_git_setting = use.changes and _git_obeys(path, folder)
    holds_key, is_open = holds_private_key(path), False
    if holds_key or is_key_file(path.name):
        from tuppence.workspace.git.public_keys import is_public

        is_open = is_public(str(path), folder)
    return Access(path, use, related, holds_key and not is_open, is_git_setting, is_open)


def access_to_overwrite(permissions: Permissions, text: str) -> Access:
    access = access_to(permissions, text, Use.CHANGE)
    if permissions.temp.holds(access.path):
        return access
    if permissions.cannot_undo and access.path.is_file() and (why := permissions.cannot_undo(access.path)):
        name = shown(access.path, permissions.folder)
        return replace(access, caution=f"Changing {name} cannot be undone. {_sentence(why)}")
    return access


def access_to_delete(permissions: Permissions, text: str) -> Access:
    access = access_to_tree(permissions, text, Use.DELETE)
    if not os.path.lexists(access.path) or permissions.temp.holds(access.path.parent):
        return access
    what = f"{shown(access.path, permissions.folder)} ({access.extent})"
    why = permissions.cannot_undo(access.path) if permissions.cannot_undo else ""
    if why or not permissions.cannot_undo:
        return replace(access, caution=f"Deleting {what} cannot be undone. {_sentence(why)}".rstrip())
    return replace(access, note=f"Deletes {what}.")


def access_to_command(permissions: Permissions, access: Access, no_sandbox: str) -> Access:
    """`access` with all that its command does. `no_sandbox` says why there is none, if so."""
    if not access.sandboxed:
        why = no_sandbox or "The model asks to leave the sandbox for it."
        note = (
            "Not sandboxed: this command can read, change or delete any of your files, use your keys "
            f"and sign-ins, and reach any host. Undo covers only the project. {why}"
        )
        access = replace(access, note=note, no_sandbox=no_sandbox)
        if _names_project(access.command, permissions):
            caution = f"It names {permissions.project}, which is the project itself and not this chat's copy."
            access = replace(access, caution=caution)
    elif permissions.mode is Mode.PLAN:
        access = replace(access, read_only=True)
    if not permissions.needs_parts(access):
        return access
    script = commands.parse(access.command)
    files = (
        replace(
            access_to(
                permissions, os.path.join(access.path, name), use, exact=True, sandboxed=access.sandboxed
            ),
            tool=tool,
        )
        for names, use, tool in ((script.reads, Use.READ, "read"), (script.writes, Use.CHANGE, "write"))
        for name in names
    )
    return replace(access, parts=tuple(script.parts), redirections=tuple(files), understood=script.understood)


def access_to_tree(permissions: Permissions, text: str, use: Use) -> Access:
    """The access for a move or delete, which affects a link itself, or a folder with all its contents."""
    access = access_to(permissions, text, use, follow=False)
    inside = relative(access.path, permissions.folder) is not None
    if not os.path.lexists(access.path):
        return access
    if not is_real_folder(access.path):
        status = access.path.lstat()
        extent = size_in_words(status.st_size) if not access.path.is_symlink() else "only the link"
        return replace(access, extent=extent, stamp=_stamp(str(access.path), status))

    protected: list[Path] = []
    ruled: dict[Rule, Path] = {}  # one example path for each rule that restricts
    tool = "delete" if use is Use.DELETE else "move"
    files = size = stamp = 0
    entries = _everything_in(str(access.path))
    for entry in islice(entries, None if inside else _MOST_COUNTED_OUTSIDE):
        is_folder = is_real_folder(entry)
        if len(protected) < _MOST_NAMED and (
            is_config(entry.name) or permissions.hides(entry.name, entry.path, is_folder=is_folder)
        ):
            protected.append(Path(entry.path))
        for rule in permissions.rules.restricting(tool, entry.path, is_outside=not inside):
            ruled.setdefault(rule, Path(entry.path))
        if use is Use.DELETE and not is_folder:
            status = entry.stat(follow_symlinks=False)
            files, size, stamp = files + 1, size + status.st_size, stamp ^ _stamp(entry.path, status)
    more = next(entries, None) is not None
    return replace(
        access,
        related=(*access.related, *protected, *ruled.values()),
        extent=f"{'at least ' if more else ''}{counted(files, 'file')}, {size_in_words(size)}",
        stamp=stamp,
        caution=f"{access.path} holds too much to check." if more else "",
    )


def _in_copy(named: str, permissions: Permissions) -> str:
    """In a chat's own copy, a path in the project stands for the same path in the copy."""
    project, folder = permissions.project, permissions.folder
    if project == folder or relative(real := resolved(named, follow=False), folder) is not None:
        return named
    return moved(str(real), project, folder) if relative(real, project) is not None else named


def _names_project(command: str, permissions: Permissions) -> bool:
    if permissions.project == permissions.folder:
        return False
    spelt = re.sub(r"(~|\$HOME|\$\{HOME\})(?=/)", lambda _: str(Path.home()), command)
    return moved_in(spelt, permissions.project, permissions.folder) != spelt


def _sentence(text: str) -> str:
    return text and text.rstrip(".") + "."


def _git_obeys(path: Path, folder: Path) -> bool:
    obeyed = obeyed_paths(top / ".git") if (top := repository_top(folder)) else ()
    return any(relative(path, os.path.normpath(it)) is not None for it in obeyed)


def _stamp(path: str, status: os.stat_result) -> int:
    return hash((path, status.st_size, status.st_mtime_ns))


def _everything_in(folder: str) -> Iterator[os.DirEntry[str]]:
    pending = [folder]
    while pending:
        # What cannot be listed can be neither read nor deleted.
        with suppress(PermissionError):
            for entry in entries_of(pending.pop()):
                stop_if_cancelled()
                yield entry
                if is_real_folder(entry):
                    pending.append(entry.path)
