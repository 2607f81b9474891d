"""Reaches a resolved path without following any link, since a running job can lay one at any moment.

Windows has no sandbox for a job to get out of, so there paths are used as they are.
"""

import errno
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import cast

AnyPath = Path | str | bytes

_PLAINLY = sum(getattr(os, flag, 0) for flag in ("O_BINARY", "O_NOFOLLOW", "O_NONBLOCK"))
_FOLDER = sum(getattr(os, flag, 0) for flag in ("O_PATH", "O_DIRECTORY"))


@contextmanager
def pinned(path: AnyPath, *, make: bool = False) -> Iterator[tuple[int | None, str]]:
    """A `dir_fd` and a name for the path. The name itself may be a link. `make` creates the folders above it."""
    text = os.fsdecode(path)
    if sys.platform == "win32":
        if make:
            os.makedirs(os.path.dirname(text), exist_ok=True)
        yield None, text
        return
    folder, slash, name = text.rpartition("/")
    try:
        handle = (_made_folder if make else _open_folder)(folder or slash)
        try:
            yield handle, name or "."
        finally:
            os.close(handle)
    except OSError as error:
        if error.errno in (errno.ELOOP, errno.ENOTDIR) and os.path.realpath(text) != text:
            raise _link_error(text) from None
        if error.filename is not None and (
            error.filename == folder or not os.path.isabs(str(error.filename))
        ):
            error.filename = text
        raise


def _open_folder(folder: str) -> int:
    if sys.platform == "darwin":
        return os.open(folder, _FOLDER | os.O_NOFOLLOW_ANY)
    if _leads_to(handle := os.open(folder or ".", _FOLDER), folder):
        return handle
    os.close(handle)
    # There is a link, or only another spelling on a disk that ignores letter case.
    handle = os.open("/" if folder.startswith("/") else ".", _FOLDER)
    for name in filter(None, folder.split("/")):
        try:
            inner = os.open(name, _FOLDER | _PLAINLY, dir_fd=handle)
        finally:
            os.close(handle)
        handle = inner
    return handle


def _leads_to(handle: int, path: str) -> bool:
    """Asking where a handle leads is much quicker than going step by step."""
    try:
        return os.readlink(f"/proc/self/fd/{handle}") == path
    except OSError:
        return False


def is_resolved(path: str) -> bool:
    """A quick sign that the path exists and passes no link. Where there is no such sign, it is False."""
    if sys.platform != "linux":
        return False
    try:
        handle = os.open(path, os.O_PATH)
    except (OSError, ValueError):
        return False
    try:
        return _leads_to(handle, path)
    finally:
        os.close(handle)


def real_path(path: str) -> str:
    """Like `os.path.realpath`, and several times quicker for a path that is resolved already."""
    return path if is_resolved(path) else os.path.realpath(path)


def _made_folder(folder: str) -> int:
    with suppress(FileNotFoundError):
        return _open_folder(folder)
    with suppress(FileExistsError):
        make_folder(folder)
    return _open_folder(folder)


def _link_error(path: AnyPath) -> OSError:
    return OSError(errno.ELOOP, "A link has just appeared on the way to this path", os.fsdecode(path))


def open_in(folder: int | None, name: str | bytes, flags: int, mode: int = 0o666) -> int:
    """For what `pinned` gives. It does not wait on a pipe."""
    return os.open(name, flags | _PLAINLY, mode, dir_fd=folder)


def open_unlinked(path: AnyPath, flags: int, mode: int = 0o666) -> int:
    with pinned(path) as (folder, name):
        return open_in(folder, name, flags, mode)


def status_of(path: AnyPath) -> os.stat_result:
    with pinned(path) as (folder, name):
        return os.lstat(name, dir_fd=folder)


def link_target(path: AnyPath) -> str:
    with pinned(path) as (folder, name):
        return os.readlink(name, dir_fd=folder)


def make_folder(path: AnyPath, mode: int = 0o777) -> None:
    with pinned(path, make=True) as (folder, name):
        os.mkdir(name, mode, dir_fd=folder)


def make_link(path: AnyPath, target: str | bytes) -> None:
    with pinned(path) as (folder, name):
        os.symlink(os.fsdecode(target), name, dir_fd=folder)


def unlink(path: AnyPath) -> None:
    with pinned(path) as (folder, name):
        os.unlink(name, dir_fd=folder)


def remove_empty_folder(path: AnyPath) -> None:
    with pinned(path) as (folder, name):
        os.rmdir(name, dir_fd=folder)


def rename(source: AnyPath, destination: AnyPath) -> None:
    """Creates the destination's folders, and replaces a file that is there."""
    with pinned(destination, make=True) as (new, new_name), pinned(source) as (old, old_name):
        os.replace(old_name, new_name, src_dir_fd=old, dst_dir_fd=new)


def set_mode(path: AnyPath, mode: int) -> None:
    if sys.platform == "linux":  # whose own chmod always follows a link
        handle = open_unlinked(path, os.O_PATH)
        try:
            if stat.S_ISLNK(os.fstat(handle).st_mode):
                raise _link_error(path)
            os.chmod(f"/proc/self/fd/{handle}", mode)
        finally:
            os.close(handle)
    else:
        with pinned(path) as (folder, name):
            os.chmod(name, mode, dir_fd=folder, follow_symlinks=folder is None)


def names_in(folder: bytes) -> list[bytes]:
    if sys.platform == "win32":
        return os.listdir(folder)
    handle = open_unlinked(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        return list(map(os.fsencode, os.listdir(handle)))
    finally:
        os.close(handle)


def entries_of(folder: str) -> list[os.DirEntry[str]]:
    if sys.platform == "win32":
        return list(os.scandir(folder))
    handle, start = open_unlinked(folder, os.O_RDONLY | os.O_DIRECTORY), folder.rstrip("/") + "/"
    try:
        return cast(list[os.DirEntry[str]], [_Entry(start, entry) for entry in os.scandir(handle)])
    finally:
        os.close(handle)


class _Entry:
    """Like `os.DirEntry`, but it outlasts its folder's handle, and never follows a link."""

    __slots__ = ("_is_file", "_is_folder", "_is_link", "name", "path")

    def __init__(self, start: str, entry: os.DirEntry[str]) -> None:
        self.name, self.path = entry.name, start + entry.name
        self._is_link = entry.is_symlink()
        self._is_file = not self._is_link and entry.is_file(follow_symlinks=False)
        self._is_folder = not self._is_file and entry.is_dir(follow_symlinks=False)

    def stat(self, *, follow_symlinks: bool = False) -> os.stat_result:
        return status_of(self.path)

    def is_dir(self, *, follow_symlinks: bool = False) -> bool:
        return self._is_folder

    def is_file(self, *, follow_symlinks: bool = False) -> bool:
        return self._is_file

    def is_symlink(self) -> bool:
        return self._is_link
