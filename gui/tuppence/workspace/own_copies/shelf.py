"""The copies that exist. Their records are files, so that a copy outlasts its chats."""

import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from msgspec import DecodeError, json
from msgspec.structs import replace

from tuppence.core.errors import TuppenceError
from tuppence.core.ids import ChatId
from tuppence.core.own_copies import OwnCopy
from tuppence.workspace.disk import files
from tuppence.workspace.disk.files import remove_tree
from tuppence.workspace.own_copies import making
from tuppence.workspace.own_copies.base import CopyBase
from tuppence.workspace.own_copies.listing import size_of
from tuppence.workspace.own_copies.rewinding import rewind
from tuppence.workspace.own_copies.worktree import Worktree

_WHOLE, _JUNK = "copy.json", "junk.json"  # a record has the second name while its copy is made or removed
_REMOVERS = 4


class CopyLock(Protocol):
    def acquire(self) -> bool: ...
    def release(self) -> None: ...


class Shelf:
    def __init__(self, records: Path, place: Path, new_lock: Callable[[Path], CopyLock]) -> None:
        self._records, self.place, self._new_lock = records, place.resolve(), new_lock

    def folder_of(self, copy: OwnCopy) -> Path:
        return self._records / copy.id

    def base_of(self, copy: OwnCopy) -> CopyBase:
        return CopyBase(copy, self.folder_of(copy))

    def at(self, folder: Path) -> OwnCopy | None:
        parts = folder.relative_to(self.place).parts if folder.is_relative_to(self.place) else ()
        return _read(self._records / parts[0] / _WHOLE) if parts else None

    def all(self) -> list[OwnCopy]:
        """The newest first."""
        return sorted(filter(None, map(_read, self._records.glob(f"*/{_WHOLE}"))), key=lambda it: -it.made)

    def size_of(self, copy: OwnCopy) -> int:
        return size_of(Path(copy.root)) + size_of(self.folder_of(copy))

    def make(
        self,
        project: Path,
        title: str,
        progress: making.Progress,
        attempt: ChatId | None,
        like: OwnCopy | None,
    ) -> OwnCopy:
        """With `like`, it begins as that copy did, whatever has changed in the project since."""
        self.clear_junk()
        copy, commit = making.planned(project, title, self.place)
        if like and like.source != copy.source:
            like = None
        commit = (like and commit and like.commit) or commit
        copy = replace(copy, commit=commit, attempt=attempt or ChatId(""))
        for private in (self.place, self._records, folder := self.folder_of(copy)):
            private.mkdir(0o700, exist_ok=True)
        try:
            with self.locked(copy):
                (folder / _JUNK).write_bytes(json.encode(copy))
                copy = making.make(copy, commit, folder, progress)
                if like:
                    rewind(copy.path, self.base_of(copy), self.base_of(like))
                files.save(folder / _JUNK, json.encode(copy))
                (folder / _JUNK).rename(folder / _WHOLE)
        except BaseException:
            with suppress(OSError):  # the next copy tries again
                self._erase(copy)
            raise
        return copy

    def save(self, copy: OwnCopy) -> None:
        files.save(self.folder_of(copy) / _WHOLE, json.encode(copy))

    def remove(self, copy: OwnCopy) -> None:
        """Even if it holds work. If it was deleted by hand, a branch with commits of its own stays."""
        worktree, folder = Worktree(copy), self.folder_of(copy)
        worktree.remove(keeps_branch=copy.is_gone and worktree.commits_only_here(worktree.tips()) > 0)
        (folder / _WHOLE).rename(folder / _JUNK)
        _remove_quickly(self.place / copy.id)
        remove_tree(folder)

    def clear_junk(self) -> None:
        """Remove what a killed process left of a copy."""
        for record in self._records.glob(f"*/{_JUNK}"):
            if copy := _read(record):
                with suppress(OSError, TuppenceError):
                    with self.locked(copy):
                        is_junk = record.exists()
                    if is_junk:
                        self._erase(copy)

    @contextmanager
    def locked(self, copy: OwnCopy) -> Iterator[None]:
        if not (lock := self._new_lock(self.folder_of(copy) / "lock")).acquire():
            raise TuppenceError("This copy is being brought in or removed elsewhere. Wait a moment.")
        try:
            yield
        finally:
            lock.release()

    def _erase(self, copy: OwnCopy) -> None:
        if not (self.folder_of(copy) / "base").exists() or not copy.is_gone:
            Worktree(copy).remove()
        _remove_quickly(self.place / copy.id)
        remove_tree(self.folder_of(copy))


def _remove_quickly(folder: Path) -> None:
    """On some disks each deletion waits for the device. Each thread skips the files that another has taken."""
    with ThreadPoolExecutor(_REMOVERS) as pool:
        for _ in range(_REMOVERS):
            pool.submit(shutil.rmtree, folder, ignore_errors=True)
    remove_tree(folder)


def _read(record: Path) -> OwnCopy | None:
    with suppress(OSError, DecodeError):
        return json.decode(record.read_bytes(), type=OwnCopy)
    return None
