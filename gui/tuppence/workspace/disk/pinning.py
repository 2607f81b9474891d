"""Reaches files in a chat's temp folder without following links, which a running job can lay at any moment."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import cast

# Those that commands see as /tmp, each with what the sandbox made in it to show real folders there.
TEMP_FOLDERS: dict[str, set[Path]] = {}


def temp_folder_of(path: Path | str) -> str | None:
    return next((it for it in tuple(TEMP_FOLDERS) if f"{path}/".startswith(f"{it}/")), None)


def as_commands_see(text: str) -> str:
    """`text` with /tmp in place of each temp folder's real path."""
    for folder in tuple(TEMP_FOLDERS):
        text = text.replace(folder, "/tmp")
    return text


@contextmanager
def pinned(path: Path, *, make: bool = False) -> Iterator[Path]:
    """A name for what is at this resolved path now, whatever replaces it later. `make` creates it as a folder.

    Outside the temp folders, it is `path` itself.
    """
    if sys.platform != "linux" or not (root := temp_folder_of(path)):
        if make:
            path.mkdir(parents=True, exist_ok=True)
        yield path
        return
    with ExitStack() as handles:
        place = Path(root)
        try:
            for name in path.relative_to(root).parts:
                if make:
                    with suppress(FileExistsError):
                        (place / name).mkdir()
                handle = os.open(place / name, os.O_PATH | os.O_NOFOLLOW)
                handles.callback(os.close, handle)
                if stat.S_ISLNK(os.fstat(handle).st_mode):
                    raise OSError(0, "A link has just appeared on the way to this path", str(path))
                place = Path(f"/proc/self/fd/{handle}")
            yield place
        except OSError as error:
            if str(error.filename).startswith("/proc/self/fd/"):
                error.filename = str(path)
            raise


def status_of(path: Path) -> os.stat_result:
    with pinned(path) as place:
        return place.stat()


def link_target(path: str) -> str:
    folder, name = os.path.split(path)
    with pinned(Path(folder)) as place:
        return os.readlink(place / name)


def open_unlinked(path: str, flags: int) -> int:
    """`os.open`, for flags that include O_NOFOLLOW."""
    if not temp_folder_of(path):
        return os.open(path, flags)
    folder, name = os.path.split(path)
    with pinned(Path(folder)) as place:
        return os.open(place / name, flags)


def entries_of(folder: str) -> list[os.DirEntry[str]]:
    if not temp_folder_of(folder):
        with os.scandir(folder) as entries:
            return list(entries)
    found = []
    with pinned(Path(folder)) as place:
        for name in os.listdir(place):
            with suppress(FileNotFoundError):
                found.append(_Entry(folder, name, os.lstat(place / name)))
    return cast(list[os.DirEntry[str]], found)


class _Entry:
    """Like `os.DirEntry`, but it never goes back to the disk, and so never follows a link."""

    def __init__(self, folder: str, name: str, status: os.stat_result) -> None:
        self.name, self.path, self._status = name, os.path.join(folder, name), status

    def stat(self, *, follow_symlinks: bool = False) -> os.stat_result:
        return self._status

    def is_dir(self, *, follow_symlinks: bool = False) -> bool:
        return stat.S_ISDIR(self._status.st_mode)

    def is_file(self, *, follow_symlinks: bool = False) -> bool:
        return stat.S_ISREG(self._status.st_mode)

    def is_symlink(self) -> bool:
        return stat.S_ISLNK(self._status.st_mode)
