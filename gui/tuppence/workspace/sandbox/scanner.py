"""Finds the secret files and the settings in a tree, quickly enough to do so around each command."""

import os
import time
from collections.abc import Collection
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tuppence.workspace.disk.files import holds_private_key
from tuppence.workspace.disk.folder_watch import ChangeFeed, FolderEvent
from tuppence.workspace.disk.protected import (
    PACKAGE_FOLDERS,
    is_config,
    is_secret_file,
    is_secret_folder,
    may_be_guarded,
)
from tuppence.workspace.git.config import repository_top
from tuppence.workspace.git.ignore import is_ignored
from tuppence.workspace.permissions.rulebook import Rulebook
from tuppence.workspace.sandbox.caches.seeding import LOCK_FILES

_USUAL_VENVS = (".venv", "venv")
# A folder that changes twice within one tick of its file system's clock keeps its time.
_TICK_NS = 2_000_000_000


class TooLargeError(Exception):
    pass


class GuardedPaths(Struct):
    secret: list[str] = []
    settings: list[str] = []  # what git or an agent would obey, repositories included
    frozen: list[str] = []  # a rule forbids changing them
    venvs: list[str] = []
    packages: list[str] = []  # the outermost folders of installed packages
    locks: list[str] = []
    folders: Collection[str] = ()  # all that were looked into
    unwatched: Collection[str] = ()  # those of them that send no events


class _Folder(Struct, frozen=True):
    stamp: tuple[int, int] | None
    children: list[str]
    packages: list[str]
    findings: GuardedPaths | None
    is_listed: bool = False


class GuardedPathScanner:
    """Lists a folder again only when it has changed, which its events tell, or else one `stat`."""

    def __init__(self, top: Path, rules: Rulebook | None, changes: ChangeFeed) -> None:
        self.rules, self._top, self._changes = rules, str(top), changes
        self._quiet: set[str] = set()  # followed, and without an event since they were listed
        self._staged: dict[str, bool] = {}  # of the outermost folders of packages
        self._is_whole = False  # whether the latest scan came to its end
        self.latest = GuardedPaths()
        self._folders: dict[str, _Folder] = {}

    def scan(self, most_folders: float = float("inf")) -> GuardedPaths:
        self._hear()
        if self._is_unchanged() and len(self._folders) <= most_folders:
            return self.latest
        self._staged, self._is_whole = {}, False
        folders, found, pending = {}, GuardedPaths(), [(self._top, False)]
        # A folder that may prove too large takes no watches until it has been seen whole.
        may_follow = most_folders == float("inf") or bool(self._folders)
        followed: list[str] = []
        unwatched: list[str] = []
        while pending:
            path, in_packages = pending.pop()
            if path in self._quiet:
                folder = self._folders[path]
            else:
                is_followed = may_follow and self._changes.follow(path)
                folder = self._folder(path, in_packages)
                (followed if is_followed and folder.is_listed else unwatched).append(path)
            folders[path] = folder
            if len(folders) > most_folders:
                raise TooLargeError
            if folder.children:
                pending += [(child, in_packages) for child in folder.children]
            # Git obeys a repository among packages only if it is staged, so ignored ones are skipped.
            if folder.packages:
                staged = {it: in_packages or _may_be_staged(Path(it)) for it in folder.packages}
                pending += [(it, True) for it in staged if staged[it]]
                self._staged |= {} if in_packages else staged
            if here := folder.findings:
                found.secret += here.secret
                found.settings += here.settings
                found.frozen += here.frozen
                found.venvs += here.venvs
                found.packages += here.packages
                found.locks += here.locks
        self._folders = found.folders = folders
        self._quiet = {*filter(folders.__contains__, self._quiet), *followed}
        self.latest, found.unwatched, self._is_whole = found, unwatched, True
        return found

    def _is_unchanged(self) -> bool:
        is_quiet = self._is_whole and len(self._quiet) == len(self._folders)
        return is_quiet and all(_may_be_staged(Path(it)) == was for it, was in self._staged.items())

    def _hear(self) -> None:
        if (changes := self._changes.take()) is None:
            self._quiet.clear()
        for path, events in (changes or {}).items():
            if any(map(_may_matter, events, events.values())):
                self._quiet.discard(path)
                if path in self._folders:
                    self._folders[path] = replace(self._folders[path], stamp=None)

    def _folder(self, path: str, in_packages: bool) -> _Folder:
        try:
            status = os.stat(path)
            stamp = (status.st_ino, status.st_ctime_ns)
            if (known := self._folders.get(path)) and known.stamp == stamp:
                return known
            if not os.access(path, os.R_OK | os.X_OK):
                # A command could open it again with chmod, so it is hidden whole. Git could pass through it.
                passable = [path] * os.access(path, os.X_OK)
                return _Folder(None, [], [], GuardedPaths(secret=[path], settings=passable))
            is_settled = time.time_ns() - status.st_ctime_ns > _TICK_NS
            return self._listed(path, stamp if is_settled else None, in_packages)
        except OSError:
            return _Folder(None, [], [], None)

    def _listed(self, path: str, stamp: tuple[int, int] | None, in_packages: bool) -> _Folder:
        with os.scandir(path) as listing:
            entries = list(listing)
        names, own_name = {entry.name for entry in entries}, os.path.basename(path)
        children: list[str] = []
        packages: list[str] = []
        found = GuardedPaths(venvs=[path] * ("pyvenv.cfg" in names))
        if "HEAD" in names and ("commondir" in names or {"objects", "refs"} <= names):
            found.settings.append(path)  # git takes such a folder for a repository, whatever its name
        if not (self.rules or may_be_guarded("/".join(names))):  # so only folders and contents matter
            entries = [it for it in entries if _is_bare(it.name) or it.is_dir(follow_symlinks=False)]
        for entry in entries:
            name = entry.name
            if name == ".git" or (not in_packages and is_config(name, own_name)):
                found.settings.append(entry.path)
            if name in _USUAL_VENVS and entry.is_symlink():
                found.venvs.append(entry.path)
            # Installed packages are public, and programs need the keys in them.
            if (not in_packages and is_secret(entry)) or (self.rules and self.rules.withholds(entry.path)):
                found.secret.append(entry.path)
                continue
            if self.rules and self.rules.freezes(entry.path) and not self.rules.freezes(path):
                found.frozen.append(entry.path)
            if name != ".git" and entry.is_dir(follow_symlinks=False):
                (packages if name in PACKAGE_FOLDERS else children).append(entry.path)
        if not in_packages:
            found.packages, found.locks = packages, [f"{path}/{name}" for name in LOCK_FILES & names]
        return _Folder(stamp, children, packages, found if found != GuardedPaths() else None, is_listed=True)


def is_secret(entry: os.DirEntry[str]) -> bool:
    # A folder named .env is a virtual environment.
    if is_secret_folder(entry.name) or (is_secret_file(entry.name) and not os.path.isdir(entry.path)):
        return True
    # Only a file without an extension is checked for a key. Opening all others too would slow every command.
    is_bare = _is_bare(entry.name) and entry.is_file(follow_symlinks=False)
    return is_bare and holds_private_key(Path(entry.path))


def _is_bare(name: str) -> bool:
    """Whether it has no extension."""
    return "." not in name.lstrip(".")


def _may_matter(name: str, event: FolderEvent) -> bool:
    """Of a file that stays in place, only one without an extension is judged by what it holds."""
    return event not in (FolderEvent.WRITTEN, FolderEvent.TOUCHED) or _is_bare(name)


def _may_be_staged(folder: Path) -> bool:
    return repository_top(folder.parent) is not None and not is_ignored(folder)
