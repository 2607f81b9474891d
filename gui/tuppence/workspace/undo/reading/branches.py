"""The branch on which a change was made, and whether the checkout is on it now."""

import os
import re
from functools import cache
from pathlib import Path

from msgspec import Struct

from tuppence.core.text import well_formed
from tuppence.workspace.disk.files import content_of
from tuppence.workspace.git.config import git_folders
from tuppence.workspace.git.head import branch_of, head_in, moves_in
from tuppence.workspace.git.index import IndexEntry, entries_in, hash_size_in
from tuppence.workspace.undo.reading.states import SEPARATOR, ancestors, status_of


class Branch(Struct, frozen=True, array_like=True, gc=False):
    name: bytes  # or a commit's id
    log_size: int  # of HEAD's reflog at the time, so that later switches can be told from earlier ones
    depth: int = 0  # of the path in its checkout. Unlike the checkout's path, this outlasts a move

    def __str__(self) -> str:
        name = well_formed(os.fsdecode(self.name))
        return f"commit {name[:8]}" if re.fullmatch(r"[0-9a-f]{40,64}", name) else f"branch {name}"

    def top_of(self, path: bytes) -> bytes:
        return path.rsplit(SEPARATOR, self.depth)[0]

    def at(self, path: bytes, top: bytes) -> "Branch":
        return Branch(self.name, self.log_size, path.count(SEPARATOR, len(top)))


def folders_of(top: bytes) -> tuple[Path, Path]:
    return git_folders(Path(os.fsdecode(top), ".git"))


def staged_in(top: bytes, index: bytes | None = None) -> dict[bytes, IndexEntry]:
    """By path, the entries of the checkout's index, or of an earlier one."""
    own, common = folders_of(top)
    entries = entries_in(content_of(own / "index") if index is None else index, hash_size_in(common))
    return {os.path.normpath(os.path.join(top, it.path)): it for it in entries}


class BranchReader:
    """Reads each checkout once, so use it for one piece of work."""

    def __init__(self) -> None:
        self._now, self._homes = cache(_branch_now), cache(_homes)

    def of(self, path: bytes) -> Branch | None:
        return next((it.at(path, top) for top in ancestors(path) if (it := self._now(top))), None)

    def is_current(self, branch: Branch, path: bytes) -> bool:
        now = self._now(top := branch.top_of(path))
        return not now or now.name == branch.name or now.name in self._homes(top, branch)


def _branch_now(top: bytes) -> Branch | None:
    if not os.path.lexists(os.path.join(top, b".git")):
        return None
    own = folders_of(top)[0]
    log, name = status_of(os.fsencode(own / "logs/HEAD")), branch_of(head_in(own))
    return Branch(name, log.st_size if log else 0) if name else None


def _homes(top: bytes, branch: Branch) -> set[bytes]:
    """Where work on `branch` went on later. A switch that keeps the commit, like `switch -c`, takes it along."""
    homes, is_home = {branch.name}, True
    for move in moves_in(content_of(folders_of(top)[0] / "logs/HEAD")[branch.log_size :]):
        if to := move.destination:
            is_home = to in homes or (is_home and move.keeps_commit)
        if is_home:
            homes.update(filter(None, (to, move.new)))
    return homes
