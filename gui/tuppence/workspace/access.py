"""Looks at the disk to learn what a call would touch, so that judging it needs no I/O."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from tuppence.core.errors import ToolError
from tuppence.core.text import counted
from tuppence.workspace.background import stop_if_cancelled
from tuppence.workspace.files import open_regular
from tuppence.workspace.paths import as_named, is_real_folder, relative, resolved, size_in_words
from tuppence.workspace.permissions import Access, Permissions, Use
from tuppence.workspace.protected import KEY_HEADER_BYTES, is_config, is_private_key

_MOST_NAMED = 5  # protected things named on one card
_MOST_COUNTED_OUTSIDE = 5_000


def access_to(permissions: Permissions, text: str, use: Use, *, follow: bool = True) -> Access:
    project = permissions.project
    named = as_named(project, text)
    path, alias = resolved(named, follow=follow), Path(os.path.normpath(named))
    related = (alias,) if alias != path and relative(alias, project) else ()
    inside = relative(path, project) is not None
    return Access(path, use, related, is_private_key=inside and _starts_as_key(path))


def access_to_tree(permissions: Permissions, text: str, use: Use) -> Access:
    """For a move or delete, which takes a link itself, and a folder with all that is in it."""
    access = access_to(permissions, text, use, follow=False)
    inside = relative(access.path, permissions.project) is not None
    if not os.path.lexists(access.path) or not (inside or use is Use.DELETE):
        return access
    if not is_real_folder(access.path):
        status = access.path.lstat()
        extent = size_in_words(status.st_size) if not access.path.is_symlink() else "only the link"
        return replace(access, extent=extent, stamp=_stamp(str(access.path), status))

    protected: list[Path] = []
    files = size = stamp = 0
    entries = _everything_in(str(access.path))
    for entry in islice(entries, None if inside else _MOST_COUNTED_OUTSIDE):
        is_folder = is_real_folder(entry)
        if (
            inside
            and len(protected) < _MOST_NAMED
            and (is_config(entry.name) or permissions.hides(entry.name, entry.path, is_folder=is_folder))
        ):
            protected.append(Path(entry.path))
        if use is Use.DELETE and not is_folder:
            status = entry.stat(follow_symlinks=False)
            files, size, stamp = files + 1, size + status.st_size, stamp ^ _stamp(entry.path, status)
    extent = f"{'at least ' if next(entries, None) else ''}{counted(files, 'file')}, {size_in_words(size)}"
    return replace(access, related=(*access.related, *protected), extent=extent, stamp=stamp)


def _starts_as_key(path: Path) -> bool:
    with suppress(OSError, ToolError), open_regular(path) as file:
        return is_private_key(file.read(KEY_HEADER_BYTES))
    return False


def _stamp(path: str, status: os.stat_result) -> int:
    return hash((path, status.st_size, status.st_mtime_ns))


def _everything_in(folder: str) -> Iterator[os.DirEntry[str]]:
    pending = [folder]
    while pending:
        # What cannot be listed can be neither read nor deleted.
        with suppress(PermissionError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                stop_if_cancelled()
                yield entry
                if is_real_folder(entry):
                    pending.append(entry.path)
