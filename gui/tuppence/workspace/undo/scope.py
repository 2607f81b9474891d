"""What the copy of a project leaves out: that which git ignores and does not track."""

import os
from collections.abc import Set
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from tuppence.core.errors import ToolError
from tuppence.workspace.git_index import Tracked, tracked_in
from tuppence.workspace.ignore import IgnoreRules
from tuppence.workspace.undo.states import ancestors


class Sieve(Struct, frozen=True):
    """For the entries of one folder."""

    rules: IgnoreRules = IgnoreRules()
    tracked: Set[bytes] = frozenset()
    is_ignored: bool = False  # the folder itself, which is entered only for what git tracks

    def leaves_out(self, path: bytes, *, is_folder: bool) -> bool:
        return os.path.basename(path) not in self.tracked and self.ignores(path, is_folder=is_folder)

    def ignores(self, path: bytes, *, is_folder: bool) -> bool:
        return self.is_ignored or self.rules.ignores(os.fsdecode(path), is_folder=is_folder)


class Scope(Struct, frozen=True):
    """What a folder hands down to those in it."""

    sieve: Sieve
    index: Tracked

    @classmethod
    def above(cls, project: bytes) -> "Scope":
        root, rules = Path(os.fsdecode(project)), IgnoreRules()
        with suppress(ToolError):
            rules = IgnoreRules.above(root, root)
        top = next((it for it in ancestors(project) if os.path.lexists(os.path.join(it, b".git"))), None)
        return cls(Sieve(rules), tracked_in(top) if top else {})

    def within(self, folder: bytes, names: list[bytes]) -> "Scope":
        """That of `folder`, whose entries are `names`."""
        rules, index = self.sieve.rules, self.index
        is_ignored = os.path.basename(folder) in self.sieve.tracked and self.sieve.ignores(
            folder, is_folder=True
        )
        if markers := [it for it in (".git", ".gitignore") if it.encode() in names]:
            with suppress(ToolError):
                rules = rules.within(os.fsdecode(folder), markers)
            if ".git" in markers:
                index, is_ignored = tracked_in(folder), False
        return Scope(Sieve(rules, index.get(folder, frozenset()), is_ignored), index)
