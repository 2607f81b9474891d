"""The disk as one sandboxed command sees it."""

import os
from collections.abc import Iterable
from enum import Enum, auto
from pathlib import Path

from msgspec import Struct

from tuppence.workspace.disk.pinning import is_resolved, real_path


class Right(Enum):
    NONE = auto()
    READ = auto()
    WRITE = auto()


class View(Struct):
    """A path has the right of the nearest entry at or above it. With no such entry, it does not exist.

    Paths are resolved, and are strings because a command's start would wait on `Path`.
    """

    rights: dict[str, Right] = {}
    links: dict[str, str] = {}  # on the way to what is shown, each with its target
    replacements: dict[str, bytes] = {}  # what the command reads in place of these files
    caches: dict[
        str, str
    ] = {}  # by place, the project's own folder that is there. Other entries may lie in it
    binds: dict[
        str, tuple[str, bool]
    ] = {}  # by place, a folder that is shown there, and whether it is writable
    searched: list[str] = []  # the tops of the folders in which a name makes a file secret
    public: list[str] = []  # the files there that have such a name, but hold no secret
    entrance: tuple[str, ...] = ()  # a command that enters the network to share. Without one, it gets its own
    open_ports: tuple[int, ...] = ()  # of this machine, where there is no private loopback

    def right_at(self, path: str) -> Right | None:
        while (right := self.rights.get(path)) is None and path != "/":
            path = path.rpartition("/")[0] or "/"
        return right

    def show(self, paths: Iterable[str | Path]) -> None:
        """Make these readable, if they exist, with the links that lead to them."""
        for real in sorted(self.follow(str(path)) for path in paths if os.path.exists(path)):
            if self.right_at(real) in (None, Right.NONE):
                self.rights[real] = Right.READ

    def replace(self, path: str, content: bytes) -> None:
        self.rights[path], self.replacements[path] = Right.READ, content

    def lower(self, paths: Iterable[str | Path], to: Right) -> None:
        for real in sorted(real_path(str(path)) for path in paths if os.path.exists(path)):
            if (right := self.right_at(real)) and right.value > to.value:
                self.rights[real] = to

    def guards(self, folder: Path) -> list[str]:
        """What lies in the chat's folder and cannot be written."""
        inside = os.path.join(folder, "")
        return [it for it, right in self.rights.items() if right is not Right.WRITE and it.startswith(inside)]

    def pinned(self, folder: Path) -> set[str]:
        """Folders that must not be renamed, or a command could move a guarded file out of its mount."""
        found = set()
        for path in self.guards(folder):
            while len(path := os.path.dirname(path)) > len(str(folder)) and path not in found:
                found.add(path)
        return {it for it in found if self.right_at(it) is Right.WRITE}

    def follow(self, path: str) -> str:
        """Like `realpath`, noting each link."""
        if is_resolved(path):
            return path
        real = ""
        for name in path.split("/"):
            if name == "..":
                real = real.rpartition("/")[0]
            elif name not in ("", ".") and os.path.islink(real := f"{real}/{name}") and os.path.exists(real):
                self.links[real] = target = os.readlink(real)
                real = self.follow(os.path.join(os.path.dirname(real), target)).rstrip("/")
        return real or "/"
