"""Gives a fresh copy the project's ignored files, such as installed packages and `.env`.

They are real copies, so that an install in one never reaches the project, with or without a sandbox.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from tuppence.workspace.disk.copying import copy_open_file
from tuppence.workspace.disk.paths import is_real_folder, moved
from tuppence.workspace.disk.protected import VERSION_CONTROL
from tuppence.workspace.disk.threads import stop_if_cancelled
from tuppence.workspace.furnishing.repointing import is_environment, repoint
from tuppence.workspace.git.program import git

MOST_BYTES = 100_000_000  # of one ignored file or folder, not counting installed packages
MOST_FILES = 20_000

_PACKAGES = {"node_modules", "vendor", "Pods", ".yarn", ".bundle", "__pypackages__"}
REMADE = {"__pycache__", ".tox", ".nox", *VERSION_CONTROL}
# A cache, or a build folder that is tied to the project's own sources.
_MARKS_OF_NO_USE = ("CACHEDIR.TAG", "CMakeCache.txt", "meson-info")


class Furnished(Struct, frozen=True):
    """Paths from the copy's top."""

    brought: list[str] = []
    too_large: list[str] = []


def furnish(
    project: Path,
    copy: Path,
    left_out: Iterable[str],
    progress: Callable[[str], object] = lambda _: None,
) -> Furnished:
    """`left_out` names what the copy lacks. This blocks."""
    result = Furnished()
    for name in left_out:
        source, target = project / name, copy / name
        # A link among the copy's own files may lead anywhere.
        if os.path.lexists(target) or not target.parent.resolve().is_relative_to(copy.resolve()):
            continue
        if (parts := _within_limits(_parts(source))) is None:
            result.too_large.append(name)
        elif parts:
            progress(f"Copying {name}")
            for part in parts:
                _bring(part, project, copy)
            result.brought.append(name)
    return result


def ignored_in(top: Path) -> list[str]:
    listing = git(top, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    return [os.fsdecode(it).rstrip("/") for it in listing.split(b"\0") if it]


def _is_packages(path: Path) -> bool:
    return os.path.isdir(path) and (path.name in _PACKAGES or is_environment(path))


def _parts(path: Path) -> Iterator[Path]:
    """What is worth copying there: files, links, empty folders, and whole folders of packages."""
    with suppress(FileNotFoundError, PermissionError):
        if path.name in REMADE:
            return
        if _is_packages(path) or not is_real_folder(path) or not (names := os.listdir(path)):
            yield path
        elif not (set(names).intersection(_MARKS_OF_NO_USE) or os.path.isfile(path / ".git")):
            yield from (part for name in names for part in _parts(path / name))


def _within_limits(parts: Iterable[Path]) -> list[Path] | None:
    found, size = [], 0
    for part in parts:
        found.append(part)
        with suppress(FileNotFoundError):
            size += part.lstat().st_size
        if size > MOST_BYTES or len(found) > MOST_FILES:
            return None
    return found


def _bring(source: Path, project: Path, copy: Path) -> None:
    target = copy / source.relative_to(project)
    if os.path.lexists(target):
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    if not _is_packages(source):
        _copy(source, str(target), [(project, copy)])
        return
    # If it is a link, the copy gets what that leads to. Otherwise the two would share their packages.
    moves = [(source.resolve(), target), (project, copy)]
    _copy(source.resolve(), str(target), moves)
    repoint(target, moves)


def _copy(source: Path | os.DirEntry[str], target: str, moves: list[tuple[Path, Path]]) -> None:
    stop_if_cancelled()
    with suppress(FileNotFoundError, PermissionError):  # the user's tools may be at work in the project
        if is_real_folder(source):
            os.mkdir(target, source.stat().st_mode & 0o777 | 0o700)
            for entry in list(os.scandir(source)):
                _copy(entry, os.path.join(target, entry.name), moves)
        elif source.is_symlink() or source.is_dir():  # the latter is a junction
            _copy_link(os.fspath(source), target, moves)
        elif source.is_file():
            with open(source, "rb", 0) as old:
                copy_open_file(old, target)


def _copy_link(source: str, target: str, moves: list[tuple[Path, Path]]) -> None:
    """A link into the project leads into the copy, and any other to the same place as before."""
    text = os.readlink(source).removeprefix("\\\\?\\")
    before = os.path.normpath(os.path.join(os.path.dirname(source), text))
    after = next((it for old, new in moves if (it := moved(before, old, new)) != before), before)
    if sys.platform == "win32" and os.path.isdir(source):
        os.makedirs(after, exist_ok=True)
        # A link would need a privilege. In variables, the paths are not read as part of the command.
        paths = {**os.environ, "LINK": target, "TARGET": after}
        junction = 'mklink /J "%LINK%" "%TARGET%"'
        if subprocess.run(junction, shell=True, env=paths, capture_output=True).returncode:
            raise OSError(f"the link {target} could not be made")
    else:
        os.symlink(after if after == before else os.path.relpath(after, os.path.dirname(target)), target)
