"""Finds, while a command runs, the files that its view would have hidden or unlinked had they been there."""

import os
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from math import inf
from pathlib import Path

from msgspec import Struct

from tuppence.workspace.disk.files import holds_private_key, version_of
from tuppence.workspace.disk.folder_watch import FolderChanges, FolderEvent
from tuppence.workspace.disk.protected import PACKAGE_FOLDERS, is_secret_path
from tuppence.workspace.git.public_keys import is_public
from tuppence.workspace.sandbox.view import Right
from tuppence.workspace.sandbox.view_builder import SandboxSetup

_TICK_NS = 20_000_000  # of the clock that files get their times from
_SEARCH_SHARE = 0.1  # of a core, where folders have to be searched instead of watched


class Arrived(Struct):
    replaced: list[str] = []  # secret files that the view had covered
    secret: dict[str, os.stat_result] = {}
    vanished: list[str] = []  # secret files that came and went unseen
    linked: dict[str, os.stat_result] = {}  # files of packages with another name, perhaps in the user's cache
    others: list[str] = []  # the rest of the files that changed, outside packages
    is_installing: bool = False


class Arrivals:
    """One thread at a time may `take`."""

    def __init__(self, folder: Path, setup: SandboxSetup) -> None:
        self._folder, self._setup, self._view = folder, setup, setup.view
        hidden = (it for it, right in self._view.rights.items() if right is Right.NONE and self._names(it))
        self._covered = {it: _identity(it) for it in (*setup.secret, *hidden)}
        self._seen: dict[str, object] = {}  # the version of each new file with a secret name
        # An installer makes a folder for each package, so the many folders further down need no watch.
        self._added = set(setup.packages)
        for top in setup.packages:
            with suppress(OSError):
                self._added.update(f"{top}/{it}" for it in os.listdir(top) if it.startswith((".", "@")))
        self._unwatched = {*setup.unwatched, *self._added}
        self._taken_ns, self._rest = setup.began_ns, 0.0

    def wait(self, seconds: float) -> None:
        """Returns early when there may be something to take."""
        self._setup.changes.wait(max(seconds, self._rest))

    def take(self) -> Arrived:
        """All that has arrived up to this moment."""
        found, since, self._taken_ns = Arrived(), self._taken_ns - _TICK_NS, time.time_ns()
        if (changes := self._setup.changes.take()) is None:
            self._unwatched = {*self._setup.folders, *self._added}
        self._hear(changes or {}, found)
        self._search(found, since)
        # What a write adds can be read just before its event is sent.
        seen, self._seen = self._seen, {it: now for it in self._seen if (now := version_of(it))}
        self._examine([it for it, version in self._seen.items() if version != seen[it]], found)
        return found

    def _hear(self, changes: FolderChanges, found: Arrived) -> None:
        is_all_in_sight = all(map(self._is_in_sight, changes))
        for folder, events in changes.items():
            least = FolderEvent.RENAMED if self._is_in_packages(folder) else FolderEvent.WRITTEN
            for name, event in events.items():
                if event < least:
                    continue
                if (path := f"{folder}/{name}") in self._covered:
                    found.replaced += [path] * (event is not FolderEvent.WRITTEN)
                    continue
                # A file older than the command was either readable all along, or is still covered after its move.
                is_known = event is FolderEvent.RENAMED and is_all_in_sight
                self._examine(
                    [path], found, known_before=self._setup.began_ns - _TICK_NS if is_known else -inf
                )

    def _search(self, found: Arrived, since: int) -> None:
        start = time.thread_time()
        for folder in list(self._unwatched):
            self._follow(folder)
            try:
                if os.lstat(folder).st_ctime_ns >= since:
                    self._examine([f"{folder}/{it}" for it in os.listdir(folder)], found, since)
            except OSError:
                self._unwatched.discard(folder)
        self._rest = (time.thread_time() - start) / _SEARCH_SHARE

    def _follow(self, folder: str) -> None:
        self._added.add(folder)
        (self._unwatched.discard if self._setup.changes.follow(folder) else self._unwatched.add)(folder)

    def _examine(
        self, paths: Iterable[str], found: Arrived, since: int = 0, known_before: float = -inf
    ) -> None:
        """All in a new folder is new, whatever its times say."""
        pending = [(it, since) for it in paths]
        while pending:
            path, since = pending.pop()
            if path in self._covered:
                found.replaced += [path] * (not since or _identity(path) != self._covered[path])
                continue
            if not self._is_in_sight(path):
                continue
            in_packages = self._is_in_packages(path)
            try:
                if (status := os.lstat(path)).st_ctime_ns < since:
                    continue
                found.is_installing |= in_packages
                if stat.S_ISDIR(status.st_mode):
                    if not (since and (path in self._added or path in self._setup.folders)):
                        self._follow(path)
                        pending += ((f"{path}/{it}", 0) for it in os.listdir(path))
                elif not stat.S_ISREG(status.st_mode):
                    continue
                elif in_packages:
                    if status.st_nlink > 1 and self._view.right_at(path) is Right.WRITE:
                        found.linked[path] = status
                elif not self._is_secret(path):
                    found.others.append(path)
                elif status.st_mtime_ns >= known_before:
                    self._seen[path] = status.st_ino, status.st_size, status.st_ctime_ns
                    if status.st_size:
                        found.secret[path] = status
            except FileNotFoundError:
                found.vanished += [path] * (not in_packages and self._is_secret(path))
            except OSError:
                continue

    def _names(self, path: str) -> list[str]:
        """Empty if it is in no folder that was searched."""
        root = next((it for it in self._view.searched if f"{path}/".startswith(f"{it}/")), None)
        return path[len(root) + 1 :].split("/") if root else []

    def _is_in_sight(self, path: str) -> bool:
        names = self._names(path)
        return bool(names) and ".git" not in names and self._view.right_at(path) in (Right.READ, Right.WRITE)

    def _is_in_packages(self, path: str) -> bool:
        return not PACKAGE_FOLDERS.isdisjoint(path.removeprefix(str(self._folder)).split("/"))

    def _is_secret(self, path: str) -> bool:
        if (rules := self._setup.scanner.rules) and rules.withholds(path):
            return True
        is_bare = not os.path.splitext(path)[1]
        is_secret = is_secret_path(self._names(path)) or (is_bare and holds_private_key(Path(path)))
        return is_secret and not is_public(path, self._folder)


def _identity(path: str) -> object:
    """A new file can get the number of the one that it replaces, so its time counts too."""
    version = version_of(path)
    return version[0] if version and os.path.isdir(path) else version
