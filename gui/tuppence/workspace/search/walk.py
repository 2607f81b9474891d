"""Walks folders for a search. It skips ignored and secret files, and follows no link."""

import os
import sys
import time
from collections import Counter
from collections.abc import Iterator, Set
from contextlib import suppress
from enum import Enum, auto
from functools import cache, lru_cache, partial
from operator import attrgetter
from pathlib import Path

from msgspec import Struct

from tuppence.core.sorting import sorted_in_pieces
from tuppence.workspace.disk.files import version_of
from tuppence.workspace.disk.paths import is_real_folder, relative
from tuppence.workspace.disk.pinning import entries_of
from tuppence.workspace.disk.protected import VERSION_CONTROL, is_key_file
from tuppence.workspace.disk.threads import stop_if_cancelled
from tuppence.workspace.git.config import git_folders, repository_top
from tuppence.workspace.git.ignore import IgnoreRules
from tuppence.workspace.git.index import tracked_in
from tuppence.workspace.permissions.permissions import Permissions


class EntryKind(Enum):
    FILE = auto()  # also a link, pipe or device
    FOLDER = auto()
    IGNORED = auto()
    SECRET = auto()
    RESTRICTED = auto()  # by a rule


Listing = list[tuple[os.DirEntry[str], EntryKind]]

_SETTLED_NS = 2_000_000_000  # the coarsest clock of any disk, within which a second change would not show
_MUCH = 1_000_000  # bytes


class Folder(Struct, frozen=True):
    """What a walk found in one folder, in a form that is small enough to keep for the next."""

    path: str
    names: str  # of its files, with a slash between them
    count: int
    irregular: tuple[str, ...]  # the links, pipes and devices among them
    folders: tuple[tuple[str, bool], ...]  # each with whether only its tracked files count
    skipped: tuple[EntryKind, ...]
    skips_much: bool  # holds a large file that is not to be searched
    rules: IgnoreRules
    inherited: tuple[IgnoreRules, bool]
    made_from: tuple[tuple[str, object], ...]  # paths and their versions, or nothing if it may not be kept

    def files(self) -> list[str]:
        return self.names.split("/") if self.names else []


@lru_cache(maxsize=4)
def _kept(_viewpoint: object) -> dict[str, Folder]:
    return {}


class Walk:
    def __init__(self, root: Path, permissions: Permissions, tool: str = "read") -> None:
        self.root = str(root)
        self.inherited = IgnoreRules.above(root, permissions.folder)
        self.skipped: Counter[EntryKind] = Counter()
        self.unreadable = 0
        self._permissions = permissions
        self._is_ruled = permissions.rules.any_restrict
        is_outside = relative(root, permissions.folder) is None
        self._restricting = partial(permissions.rules.restricting, tool, is_outside=is_outside)
        self._answered = self._restricting(root)  # the call was allowed in spite of these
        self._is_named = root != permissions.folder
        self._only_tracked: set[str] = set()  # ignored folders that hold tracked files
        self._asked_git: dict[str, Path | None] = {}  # by folder, the repository whose index was read
        self._tracked_in = cache(tracked_in)
        self._tracked = cache(self._tracked_names)
        self._viewpoint = (
            permissions.viewpoint(),
            tool if self._is_ruled else "",
            is_outside,
            frozenset(self._answered),
        )

    def listing(self, folder: str, inherited: IgnoreRules) -> tuple[Listing, IgnoreRules]:
        """The entries of `folder` by name, and the rules that its folders inherit."""
        entries = sorted_in_pieces(entries_of(folder), attrgetter("name"))
        stop_if_cancelled()
        rules = inherited.within(folder, {entry.name for entry in entries})
        if folder == self.root and self._is_named and _hides_all(rules, folder, entries):
            rules = IgnoreRules((), rules.ignores_case)
        return [(entry, self._kind(folder, entry, rules)) for entry in entries], rules

    def files(self) -> Iterator[str]:
        """Their paths within the root, with forward slashes."""
        for folder in self.folders():
            yield from map(self.prefix(folder).__add__, folder.files())

    def prefix(self, folder: Folder) -> str:
        return os.path.join(folder.path, "")[len(os.path.join(self.root, "")) :].replace(os.sep, "/")

    def folders(self) -> Iterator[Folder]:
        """Each folder, then those within it. One that is as an earlier walk found it is not read again."""
        kept = _kept(self._viewpoint)
        pending = [(self.root, (self.inherited, False))]
        while pending:
            path, inherited = pending.pop()
            stop_if_cancelled()
            folder = kept.get(path) if path != self.root else None
            if not (folder and folder.inherited == inherited and _is_current(folder)):
                try:
                    folder = self._read(path, inherited)
                except OSError:
                    if path == self.root:
                        raise
                    self.unreadable += 1
                    continue
                if folder.made_from and path != self.root:
                    kept[path] = folder
            if folder.skipped:
                self.skipped.update(folder.skipped)
            yield folder
            pending += [(inner, (folder.rules, only_tracked)) for inner, only_tracked in folder.folders[::-1]]

    def _read(self, path: str, inherited: tuple[IgnoreRules, bool]) -> Folder:
        if inherited[1]:
            self._only_tracked.add(path)
        began = time.time_ns()
        listing, rules = self.listing(path, inherited[0])
        files = [it for it, kind in listing if kind is EntryKind.FILE]
        folders = [it.path for it, kind in listing if kind is EntryKind.FOLDER]
        skipped = [(it, kind) for it, kind in listing if kind not in (EntryKind.FILE, EntryKind.FOLDER)]
        return Folder(
            path,
            "/".join(it.name for it in files),
            len(files),
            tuple(it.name for it in files if not it.is_file(follow_symlinks=False)),
            tuple((it, it in self._only_tracked) for it in folders),
            tuple(kind for it, kind in skipped if it.name not in VERSION_CONTROL),
            any(_is_large(it) for it, _ in skipped),
            rules,
            inherited,
            _settled_versions(self._sources(path, [it.name for it, _ in listing]), began),
        )

    def _sources(self, folder: str, names: list[str]) -> list[str]:
        """What the verdicts on a folder's entries rest on, or nothing where that is too much to follow."""
        if ".git" in names or any(map(is_key_file, names)):
            return []
        sources = [folder, os.path.join(folder, ".gitignore")] if ".gitignore" in names else [folder]
        if folder in self._asked_git:
            if not (top := self._asked_git[folder]):
                return []
            sources.append(str(git_folders(top / ".git")[0] / "index"))
        return sources

    def _kind(self, folder: str, entry: os.DirEntry[str], rules: IgnoreRules) -> EntryKind:
        if entry.name in VERSION_CONTROL:
            return EntryKind.IGNORED
        is_folder = is_real_folder(entry)
        if self._is_ruled and self._restricting(entry.path) - self._answered:
            return EntryKind.RESTRICTED
        if self._permissions.hides(entry.name, entry.path, is_folder=is_folder):
            return EntryKind.SECRET
        if folder in self._only_tracked or rules.ignores(entry.path, is_folder=is_folder):
            if os.fsencode(entry.name) not in self._tracked(folder):
                return EntryKind.IGNORED
            self._only_tracked.add(entry.path)
        return EntryKind.FOLDER if is_folder else EntryKind.FILE

    def _tracked_names(self, folder: str) -> Set[bytes]:
        top = self._asked_git[folder] = repository_top(Path(folder))
        return self._tracked_in(os.fsencode(top)).get(os.fsencode(folder), set()) if top else set()


def _settled_versions(paths: list[str], read_ns: int) -> tuple[tuple[str, object], ...]:
    """Nothing if any of them changed about when it was read, or on Windows, where a folder's time may stand still."""
    versions = [version_of(it) for it in paths]
    is_settled = all(not it or it[2] < read_ns - _SETTLED_NS for it in versions)
    return tuple(zip(paths, versions, strict=True)) if is_settled and sys.platform != "win32" else ()


def _is_current(folder: Folder) -> bool:
    return all(version_of(path) == version for path, version in folder.made_from)


def _is_large(entry: os.DirEntry[str]) -> bool:
    with suppress(OSError):
        return entry.is_file(follow_symlinks=False) and entry.stat(follow_symlinks=False).st_size > _MUCH
    return False


def _hides_all(rules: IgnoreRules, folder: str, entries: list[os.DirEntry[str]]) -> bool:
    """Whether the rules cover any name in the folder, as `out/*` does, or all but its `.gitkeep` and the like."""
    verdicts = [rules.ignores(it.path, is_folder=is_real_folder(it)) for it in entries if it.name[0] != "."]
    return all(verdicts or [False]) or rules.ignores(os.path.join(folder, "\x01"), is_folder=False)
