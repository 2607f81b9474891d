"""Keeps stand-ins and unseen settings out of the real history, from where a checkout would bring them."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from tuppence.workspace.disk.protected import is_config_path
from tuppence.workspace.git.dropped import NOT_DROPPED
from tuppence.workspace.git.history import committed_versions, holds_any
from tuppence.workspace.git.index import is_blob
from tuppence.workspace.git.program import git

UNSEEN = "git or an agent would obey that file, so the user has to accept it first"
_SUBMODULE = 0o160000
# The search for nested repositories skips these while git ignores them.
_PACKAGES = {"node_modules", "site-packages"}


class Vetting:
    def __init__(self, top: Path, guarded: Collection[str], stand_ins: Collection[bytes]) -> None:
        """`guarded` are the settings that the command could not change, and `stand_ins` what it read as `.env`."""
        self._top, self._guarded, self._stand_ins = top, guarded, stand_ins

    def objection_in(self, tips: Iterable[str]) -> str | None:
        """What is wrong with these tips' new commits, if anything. Raises `GitError` if an object is missing."""
        given = "".join(f"{tip}\n" for tip in tips).encode()
        new = ("rev-list", "--stdin", "--not", NOT_DROPPED, "--all")
        git(self._top, *new, "--objects", "--quiet", "--missing=allow-promisor", given=given)
        if not (commits := git(self._top, *new, given=given)):
            return None
        listing = (
            "diff-tree",
            "--stdin",
            "-r",
            "-c",
            "-z",
            "--root",
            "--no-commit-id",
            "--ignore-submodules=none",
        )
        fields = git(self._top, *listing, given=commits).split(b"\0")
        for change, path in zip(fields[::2], fields[1::2], strict=False):
            words = (
                change.split()
            )  # the parents' modes and the new one, their ids and the new one, and a status
            mode, id = int(words[len(words) // 2 - 1], 8), words[-2].decode()
            if mode and (why := self.objection(os.fsdecode(path), mode, id)):
                return f"a commit holds {os.fsdecode(path)}, and {why}"
        return None

    def objection(self, path: str, mode: int, id: str) -> str:
        if any(is_blob(bytes.fromhex(id), it) for it in self._stand_ins):
            return "it is a copy of the sandbox's stand-ins, which stay out of git"
        return UNSEEN if self._is_unseen(path, mode, id) else ""

    def _is_unseen(self, path: str, mode: int, id: str) -> bool:
        names, file = path.split("/"), self._top / path
        is_guarded = any(f"{file}/".startswith(f"{it}/") for it in self._guarded)
        is_repository = names[-1] == "HEAD" or (mode == _SUBMODULE and not _PACKAGES.isdisjoint(names))
        if not (is_guarded or is_repository or is_config_path(names)):
            return False
        with suppress(OSError):
            if is_guarded and holds_any(file, [id.encode()]):
                return False
        return id.encode() not in committed_versions(self._top, file)
