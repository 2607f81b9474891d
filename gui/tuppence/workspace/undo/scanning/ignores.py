"""Whether git tracks or ignores an entry. That decides what is copied first, and what may be rebuildable."""

import os
from collections.abc import Set
from contextlib import suppress
from enum import IntEnum
from pathlib import Path

from msgspec import Struct

from tuppence.core.errors import ToolError
from tuppence.workspace.git.config import repository_top
from tuppence.workspace.git.ignore import IgnoreRules
from tuppence.workspace.git.index import Tracked, tracked_in

_SMALL = 1_000_000


class Rank(IntEnum):
    """The order in which entries are copied."""

    SOURCE = 0
    BIG_TRACKED = 1
    IGNORED = 2
    BIG = 3
    BIG_IGNORED = 4


class InheritedIgnores(Struct, frozen=True):
    """The ignore rules and tracked names of one folder, which subfolders inherit."""

    rules: IgnoreRules
    index: Tracked
    tracked: Set[bytes] = frozenset()
    is_ignored: bool = False  # whether the folder itself is ignored

    @classmethod
    def above(cls, folder: bytes) -> "InheritedIgnores":
        root, rules = Path(os.fsdecode(folder)), IgnoreRules()
        with suppress(ToolError):
            rules = IgnoreRules.above(root, root)
        top = repository_above(folder)
        return cls(rules, tracked_in(top) if top else {})

    def within(self, folder: bytes, names: list[bytes]) -> "InheritedIgnores":
        """The rules for `folder`, whose entries are `names`."""
        rules, index, is_ignored = self.rules, self.index, self._ignores(folder, is_folder=True)
        if markers := [it for it in (".git", ".gitignore") if it.encode() in names]:
            with suppress(ToolError):
                rules = rules.within(os.fsdecode(folder), markers)
            if ".git" in markers:
                index, is_ignored = tracked_in(folder), False
        return InheritedIgnores(rules, index, index.get(folder, frozenset()), is_ignored)

    def rank(self, path: bytes, size: int, *, is_folder: bool) -> Rank:
        if os.path.basename(path) in self.tracked:
            return Rank.BIG_TRACKED if size > _SMALL else Rank.SOURCE
        if self._ignores(path, is_folder=is_folder):
            return Rank.BIG_IGNORED if size > _SMALL else Rank.IGNORED
        return Rank.BIG if size > _SMALL else Rank.SOURCE

    def _ignores(self, path: bytes, *, is_folder: bool) -> bool:
        return self.is_ignored or self.rules.ignores(os.fsdecode(path), is_folder=is_folder)


def repository_above(folder: bytes) -> bytes | None:
    top = repository_top(Path(os.fsdecode(folder)).parent)
    return os.fsencode(top) if top else None
