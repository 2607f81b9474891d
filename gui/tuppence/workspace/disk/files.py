"""Opens, saves, moves and removes files so that a failure loses nothing."""

import errno
import os
import shutil
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from io import BufferedReader, FileIO
from pathlib import Path
from typing import BinaryIO

from tuppence.core.errors import ToolError
from tuppence.workspace.disk.accepted_settings import note_own_write
from tuppence.workspace.disk.paths import is_real_folder
from tuppence.workspace.disk.pinning import pinned, temp_folder_of
from tuppence.workspace.disk.protected import KEY_HEADER_BYTES, PACKAGE_FOLDERS, is_private_key

# These mean another user's file, a read-only folder, or a file mounted on its own.
_CANNOT_SWAP = (errno.EPERM, errno.EACCES, errno.EINVAL, errno.ENOTSUP, errno.EBUSY, errno.EROFS)


def open_regular(path: Path) -> FileIO:
    """Refuses pipes and devices, which can block for ever or never end."""
    with pinned(path) as place:
        mode = place.stat().st_mode
        if stat.S_ISDIR(mode):
            raise ToolError(f"{path} is a folder. Use list to see what is in it.")
        if not stat.S_ISREG(mode):
            raise ToolError(f"{path} is a pipe, socket or device, not a file.")
        return FileIO(place)


def content_of(path: Path, most: int = sys.maxsize) -> bytes:
    """Up to `most` bytes of a file. Empty if it cannot be read, or is not a regular file."""
    with suppress(OSError, ValueError, ToolError), BufferedReader(open_regular(path)) as file:
        return file.read(min(most, os.fstat(file.fileno()).st_size))
    return b""


def version_of(path: Path | str) -> tuple[int, int, int] | None:
    """A cache key that changes whenever the file or folder does. None if it is missing."""
    with suppress(OSError, ValueError):
        status = os.stat(path)
        return status.st_ino, status.st_size, status.st_ctime_ns
    return None


def holds_private_key(path: Path) -> bool:
    return is_private_key(content_of(path, KEY_HEADER_BYTES))


def create(path: Path, content: bytes) -> None:
    note_own_write(path, content)
    with pinned(path.parent, make=True) as folder, FileIO(folder / path.name, "x") as file:
        try:
            _write(file, content)
        except OSError:
            file.close()
            (folder / path.name).unlink()
            raise


def overwrite(path: Path, old: bytes, new: bytes) -> None:
    """Keeps the file's owner, mode, attributes and hard links, except an installed package's link to a cache."""
    note_own_write(path, new)
    with pinned(path) as place:
        status = place.stat()
        # Check the permission here, since replacing a file would bypass it.
        if not (status.st_mode & 0o222 and os.access(place, os.W_OK)):
            raise ToolError(f"{path} is read-only.")
        temp, mode = path.with_name(temp_name()), stat.S_IMODE(status.st_mode)
        is_tied = (status.st_nlink > 1 and PACKAGE_FOLDERS.isdisjoint(path.parts)) or place != path
        if is_tied or not swap(path, temp, mode, lambda file: file.write(new)):
            _write_in_place(place, status, old, new)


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
    with pinned(source.parent) as old, pinned(destination.parent, make=True) as new:
        start, end = old / source.name, new / destination.name
        if not (temp := temp_folder_of(source) or temp_folder_of(destination)):
            _rename_or_copy(start, end)
            return
        # A copy between disks would follow a link that a job lays meanwhile, so copy where no job can reach.
        _rename_or_copy(start, stop := Path(temp).with_name(temp_name()))
        try:
            _rename_or_copy(stop, end)
        except OSError:
            _rename_or_copy(stop, start)
            raise


def _rename_or_copy(source: Path, destination: Path) -> None:
    try:
        source.rename(destination)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        shutil.move(source, destination)


def remove(path: Path) -> None:
    with pinned(path.parent) as folder:
        if is_real_folder(place := folder / path.name):
            shutil.rmtree(place)
        else:
            place.unlink()


def temp_name() -> str:
    """A name for a temporary file that is written beside the file that it will replace."""
    return f".tuppence-{os.urandom(6).hex()}.tmp"


def create_private(path: Path) -> BinaryIO:
    return open(path, "x+b", opener=lambda name, flags: os.open(name, flags, 0o600))


def swap(path: Path, temp: Path, mode: int, fill: Callable[[BinaryIO], object]) -> bool:
    """Replace the file in one step, which survives a crash. False if a copy cannot stand in for it."""
    if sys.platform == "linux":
        status = path.stat()
        try:
            with create_private(temp) as file:
                fill(file)
                file.flush()
                os.fsync(file.fileno())
            os.chown(temp, status.st_uid, status.st_gid)
            attributes = os.listxattr(path)
            for inherited in set(os.listxattr(temp)).difference(attributes):
                os.removexattr(temp, inherited)
            for name in attributes:
                os.setxattr(temp, name, os.getxattr(path, name))
            temp.chmod(mode)
            temp.replace(path)
            return True
        except OSError as error:
            with suppress(OSError):
                temp.unlink()
            if error.errno not in _CANNOT_SWAP:
                raise
    # Elsewhere Python cannot copy access lists and attributes.
    return False


def _write_in_place(path: Path, status: os.stat_result, old: bytes, new: bytes) -> None:
    with FileIO(path, "r+") as file:
        try:
            # Growing comes first, so that a full disk shows before any old byte is touched.
            if len(new) > len(old):
                file.seek(len(old))
                _write(file, new[len(old) :])
            file.seek(0)
            _write(file, new[: len(old)])
            file.truncate(len(new))
        except OSError:
            file.truncate(len(old))
            file.seek(0)
            _write(file, old)
            raise
    if status.st_mode & (stat.S_ISUID | stat.S_ISGID):  # a write clears these bits
        with suppress(PermissionError):
            path.chmod(stat.S_IMODE(status.st_mode))


def _write(file: FileIO, content: bytes) -> None:
    rest = memoryview(content)
    while rest:
        rest = rest[file.write(rest) :]
    os.fsync(file.fileno())
