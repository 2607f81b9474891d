"""A throwaway copy of a chat's folder, in which a check runs with other tests. It follows no link."""

import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tuppence.workspace.checks.originals import FileContent
from tuppence.workspace.disk import files, pinning
from tuppence.workspace.disk.copying import copy_open_file
from tuppence.workspace.disk.paths import moved
from tuppence.workspace.disk.threads import stop_if_cancelled
from tuppence.workspace.furnishing.ignored import REMADE
from tuppence.workspace.furnishing.repointing import is_environment, repoint
from tuppence.workspace.git.config import git_folders, repository_top
from tuppence.workspace.processes.scratch import Scratch
from tuppence.workspace.undo.scanning.rebuildable import is_rebuildable

MOST_BYTES = 10_000_000_000

_NEW = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
_LONG_AGO = 400_000_000  # in 1982, which every file system can store


class TrialCopy:
    """Its methods block."""

    def __init__(self, folder: Path, place: Path) -> None:
        place.mkdir(parents=True, exist_ok=True)
        top = repository_top(folder)
        is_usable = top and not Path.home().resolve().is_relative_to(top) and not place.is_relative_to(top)
        self._source = top if top and is_usable else folder
        self._scratch = Scratch(place)
        self._top = self._scratch.root / "copy" / self._source.name
        self.folder = self._top / folder.relative_to(self._source)
        self._room = min(MOST_BYTES, shutil.disk_usage(place).free // 2)
        self._stamp = 0.0

    def fill(self) -> None:
        self._top.mkdir(parents=True)
        pending, packages = [(str(self._source), False)], []
        while pending:
            folder, in_packages = pending.pop()
            for entry in _entries(folder):
                stop_if_cancelled()
                target = str(self._top) + entry.path[len(str(self._source)) :]
                if entry.name in REMADE or entry.path == str(self._scratch.root.parent):
                    continue
                if not entry.is_dir(follow_symlinks=False):
                    self._copy(entry, target)
                    continue
                path = Path(entry.path)
                is_packages = not in_packages and (entry.name == "node_modules" or is_environment(path))
                # A build folder or a cache may hold the changed tests, compiled.
                if in_packages or is_packages or not is_rebuildable(path):
                    os.mkdir(target)
                    pending.append((entry.path, in_packages or is_packages))
                    packages += [Path(target)] * is_packages
        for copied in packages:
            repoint(copied, [(self._source, self._top)])
        self._borrow_history()

    def put(self, contents: Iterable[tuple[str, FileContent | None]]) -> None:
        """Each version gets a later second than the last, since caches of compiled tests go by the time."""
        self._stamp = max(time.time(), self._stamp + 1)
        contents = list(contents)
        for name, _ in contents:
            with suppress(FileNotFoundError, NotADirectoryError):
                files.remove(self.folder / name)
        for name, content in contents:
            if not content:
                continue
            with pinning.pinned(self.folder / name, make=True) as (folder, file):
                if content.is_link:
                    os.symlink(os.fsdecode(content.data), file, dir_fd=folder)
                    continue
                with open(pinning.open_in(folder, file, _NEW, content.mode), "wb") as new:
                    new.write(content.data)
                # A compiled file must look older than its sources, or make would not build it again.
                stamp = _LONG_AGO if b"\0" in content.data[:8000] else self._stamp
                os.utime(file, (stamp, stamp), dir_fd=folder, follow_symlinks=folder is None)

    def remove(self) -> None:
        self._scratch.remove()

    def _copy(self, entry: os.DirEntry[str], target: str) -> None:
        with suppress(FileNotFoundError, PermissionError):
            if entry.is_symlink():
                os.symlink(moved(pinning.link_target(entry.path), self._source, self._top), target)
            elif entry.is_file():
                self._copy_file(entry.path, target)

    def _copy_file(self, source: str, target: str) -> None:
        with open(source, "rb", 0, opener=pinning.open_unlinked) as old:
            self._room -= os.fstat(old.fileno()).st_size
            if self._room < 0:
                raise OSError("the project is too large to copy")
            copy_open_file(old, target)

    def _borrow_history(self) -> None:
        """A repository of its own, with the same commits, for a build that asks git for its version."""
        own, shared = git_folders(self._source / ".git")
        if not (own / "HEAD").is_file():
            return
        (info := self._top / ".git/objects/info").mkdir(parents=True)
        (info / "alternates").write_bytes(os.fsencode(os.path.realpath(shared / "objects")))
        (self._top / ".git/refs").mkdir()
        refs = [it for it in (shared / "refs").rglob("*") if it.is_file()]
        for start, file in [(own, own / "HEAD"), (own, own / "index"), *((shared, it) for it in refs)] + [
            (shared, shared / it) for it in ("packed-refs", "shallow")
        ]:
            (target := self._top / ".git" / file.relative_to(start)).parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):
                self._copy_file(os.path.join(os.path.realpath(start), file.relative_to(start)), str(target))


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return pinning.entries_of(folder)
    except (FileNotFoundError, PermissionError):
        return []
