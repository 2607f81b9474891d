"""Opens, saves, moves and removes files so that a failure loses nothing.

Only `content_of`, `version_of` and `save` follow links. The rest take resolved paths.
"""

import errno
import os
import shutil
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from io import FileIO
from pathlib import Path
from typing import BinaryIO

from tuppence.core.errors import ToolError
from tuppence.workspace.disk import pinning
from tuppence.workspace.disk.accepted_settings import note_own_write
from tuppence.workspace.disk.paths import is_real_folder
from tuppence.workspace.disk.pinning import open_in, open_unlinked, pinned
from tuppence.workspace.disk.protected import KEY_HEADER_BYTES, PACKAGE_FOLDERS, is_private_key

# These mean another user's file, a read-only folder, or a file mounted on its own.
_CANNOT_SWAP = (errno.EPERM, errno.EACCES, errno.EINVAL, errno.ENOTSUP, errno.EBUSY, errno.EROFS)
TEMP_PREFIX = f".tuppence-{os.urandom(4).hex()}"  # differs for each process


def open_regular(path: Path) -> FileIO:
    """Refuses pipes and devices, which can block for ever or never end."""
    with pinned(path) as (folder, name):
        mode = os.lstat(name, dir_fd=folder).st_mode
        if stat.S_ISDIR(mode):
            raise ToolError(f"{path} is a folder. Use list to see what is in it.")
        if not (stat.S_ISREG(mode) or stat.S_ISLNK(mode)):  # opening refuses a link, with the reason
            raise ToolError(f"{path} is a pipe, socket or device, not a file.")
        return FileIO(name, opener=partial(open_in, folder))


def content_of(path: Path, most: int = sys.maxsize) -> bytes:
    """Up to `most` bytes of a file. Empty if it cannot be read, or is not a regular file.

    It follows links, so what goes to a model or a command is read with `open_regular` or `own_content`.
    """
    with suppress(OSError, ValueError):
        if path.is_file():
            with open(path, "rb", opener=_open_at_once) as file:
                return file.read(min(most, os.fstat(file.fileno()).st_size))
    return b""


def own_content(path: Path, most: int) -> bytes:
    """Like `content_of`, but also empty if a link lies on the way."""
    with suppress(OSError, ValueError, ToolError), open_regular(path) as file:
        return file.read(min(most, os.fstat(file.fileno()).st_size))
    return b""


def _open_at_once(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def version_of(path: Path | str) -> tuple[int, int, int] | None:
    """A cache key that changes whenever the file or folder does. None if it is missing."""
    with suppress(OSError, ValueError):
        status = os.stat(path)
        changed = (
            status.st_mtime_ns if sys.platform == "win32" else status.st_ctime_ns
        )  # there, when it was made
        return status.st_ino, status.st_size, changed
    return None


def holds_private_key(path: Path) -> bool:
    return is_private_key(content_of(path, KEY_HEADER_BYTES))


def create(path: Path, content: bytes) -> None:
    note_own_write(path, content)
    with pinned(path, make=True) as (folder, name):
        if _create_whole(folder, name, content):
            return
        with FileIO(name, "x", opener=partial(open_in, folder)) as file:
            try:
                _write(file, content)
            except OSError:
                file.close()
                os.unlink(name, dir_fd=folder)
                raise


def _create_whole(folder: int | None, name: str, content: bytes) -> bool:
    """The file gets its name only once it is written, which survives a crash. Not every disk can do that."""
    if sys.platform == "linux":
        with suppress(OSError), FileIO(open_in(folder, ".", os.O_TMPFILE | os.O_WRONLY), "w") as file:
            _write(file, content)
            os.link(f"/proc/self/fd/{file.fileno()}", name, dst_dir_fd=folder)
            return True
    return False


def overwrite(path: Path, old: bytes, new: bytes) -> None:
    """Keeps the file's owner, mode, attributes and hard links, except an installed package's link to a cache."""
    note_own_write(path, new)
    status = pinning.status_of(path)
    # Check the permission here, since replacing a file would bypass it.
    if not (status.st_mode & 0o222 and os.access(path, os.W_OK)):
        raise ToolError(f"{path} is read-only.")
    temp, mode = path.with_name(temp_name()), stat.S_IMODE(status.st_mode)
    is_tied = status.st_nlink > 1 and PACKAGE_FOLDERS.isdisjoint(path.parts)
    if is_tied or not swap(path, temp, mode, lambda file: file.write(new)):
        _write_in_place(path, status, old, new)


def save(path: Path, content: bytes) -> None:
    """Create or overwrite the file, following links. Raises only `OSError`."""
    target = Path(os.path.realpath(path))
    if not target.is_file():
        create(target, content)
        return
    try:
        overwrite(target, target.read_bytes(), content)
    except ToolError:
        raise PermissionError(errno.EACCES, "it is read-only") from None


def move(source: Path, destination: Path) -> None:
    try:
        pinning.rename(source, destination)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        _move_between_disks(source, destination)


def _move_between_disks(source: Path, destination: Path) -> None:
    if sys.platform == "win32":
        shutil.move(source, destination)
        return
    copy = destination.with_name(temp_name())
    try:
        _copy(source, copy)
        pinning.rename(copy, destination)
    except OSError:
        with suppress(OSError):
            remove(copy)
        raise
    remove(source)


def _copy(source: Path, copy: Path) -> None:
    """`shutil` would follow a link that a job lays meanwhile."""
    status = pinning.status_of(source)
    if stat.S_ISLNK(status.st_mode):
        pinning.make_link(copy, pinning.link_target(source))
        return
    if stat.S_ISDIR(status.st_mode):
        pinning.make_folder(copy, 0o700)
        for entry in pinning.entries_of(str(source)):
            _copy(source / entry.name, copy / entry.name)
    elif stat.S_ISREG(status.st_mode):
        with open(source, "rb", opener=open_unlinked) as original, create_private(copy) as file:
            shutil.copyfileobj(original, file)
            with suppress(OSError):  # the other disk may not take them
                _copy_attributes(original.fileno(), file.fileno())
    else:
        raise OSError(errno.ENOTSUP, "A pipe, socket or device cannot move to another disk", str(source))
    with pinned(copy) as (folder, name):
        os.utime(name, ns=(status.st_atime_ns, status.st_mtime_ns), dir_fd=folder, follow_symlinks=False)
    pinning.set_mode(copy, stat.S_IMODE(status.st_mode))


def remove(path: Path) -> None:
    with pinned(path) as (folder, name):
        if is_real_folder(path):
            shutil.rmtree(name, dir_fd=folder)
        else:
            os.unlink(name, dir_fd=folder)


def temp_name() -> str:
    """A name for a temporary file that is written beside the file that it will replace."""
    return f"{TEMP_PREFIX}{os.urandom(4).hex()}.tmp"


def remove_temp_files(folder: bytes, prefix: str) -> None:
    """Those that a killed process, whose `TEMP_PREFIX` this was, left in the folder."""
    with suppress(OSError):
        for entry in pinning.entries_of(os.fsdecode(folder)):
            if entry.name.startswith(prefix):
                remove(Path(entry.path))


def create_private(path: Path) -> BinaryIO:
    return open(path, "x+b", opener=partial(open_unlinked, mode=0o600))


def swap(path: Path, temp: Path, mode: int, fill: Callable[[BinaryIO], object]) -> bool:
    """Replace the file in one step, which survives a crash. False if a copy cannot stand in for it."""
    if sys.platform == "linux":
        try:
            with FileIO(path, opener=open_unlinked) as original, create_private(temp) as file:
                fill(file)
                file.flush()
                os.fsync(file.fileno())
                status = os.fstat(original.fileno())
                os.fchown(file.fileno(), status.st_uid, status.st_gid)
                _copy_attributes(original.fileno(), file.fileno())
                os.fchmod(file.fileno(), mode)
            pinning.rename(temp, path)
            return True
        except OSError as error:
            with suppress(OSError):
                pinning.unlink(temp)
            if error.errno not in _CANNOT_SWAP:
                raise
    # Elsewhere Python cannot copy access lists and attributes.
    return False


def _copy_attributes(original: int, copy: int) -> None:
    if sys.platform == "linux":
        attributes = os.listxattr(original)
        for inherited in set(os.listxattr(copy)).difference(attributes):
            os.removexattr(copy, inherited)
        for name in attributes:
            os.setxattr(copy, name, os.getxattr(original, name))


def _write_in_place(path: Path, status: os.stat_result, old: bytes, new: bytes) -> None:
    with FileIO(path, "r+", opener=open_unlinked) as file:
        try:
            # Growing comes first, so that a full disk shows before any old byte is touched.
            if len(new) > len(old):
                file.seek(len(old))
                _write(file, new[len(old) :])
            file.seek(0)
            _write(file, new[: len(old)])
            if len(new) < len(old):
                file.truncate(len(new))
                os.fsync(file.fileno())  # or a power cut could bring the old end back
        except OSError:
            file.truncate(len(old))
            file.seek(0)
            _write(file, old)
            raise
    if status.st_mode & (stat.S_ISUID | stat.S_ISGID):  # a write clears these bits
        with suppress(PermissionError):
            pinning.set_mode(path, stat.S_IMODE(status.st_mode))


def _write(file: FileIO, content: bytes) -> None:
    rest = memoryview(content)
    while rest:
        rest = rest[file.write(rest) :]
    os.fsync(file.fileno())


def remove_tree(folder: Path) -> None:
    """For a folder of our own, in which no command is running."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # some tools, such as Go, make their folders read-only
        for parent, folders, names in os.walk(folder):
            for path in (Path(parent, it) for it in (folders + names if os.name == "nt" else folders)):
                if not path.is_symlink():
                    path.chmod(stat.S_IRWXU)
        shutil.rmtree(folder)
