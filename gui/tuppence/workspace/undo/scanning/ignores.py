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

SMALL = 1_000_000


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
    checkout: bytes | None  # its top
    index: Tracked
    tracked: Set[bytes] = frozenset()
    is_ignored: bool = False  # whether the folder itself is ignored

    @classmethod
    def above(cls, folder: bytes) -> "InheritedIgnores":
        root, rules = Path(os.fsdecode(folder)), IgnoreRules()
        with suppress(ToolError):
            rules = IgnoreRules.above(root, root)
        top = repository_above(folder)
        return cls(rules, top, tracked_in(top) if top else {})

    def within(self, folder: bytes, names: list[bytes]) -> "InheritedIgnores":
        """The rules for `folder`, whose entries are `names`."""
        rules, checkout, index = self.rules, self.checkout, self.index
        is_ignored = self._ignores(folder, is_folder=True)
        if markers := [it for it in (".git", ".gitignore") if it.encode() in names]:
            with suppress(ToolError):
                rules = rules.within(os.fsdecode(folder), markers)
            if ".git" in markers:
                checkout, index, is_ignored = folder, tracked_in(folder), False
        return InheritedIgnores(rules, checkout, index, index.get(folder, frozenset()), is_ignored)

    def rank(self, path: bytes, size: int, *, is_folder: bool) -> Rank:
        if os.path.basename(path) in self.tracked:
            return Rank.BIG_TRACKED if size > SMALL else Rank.SOURCE
        if self._ignores(path, is_folder=is_folder):
            return Rank.BIG_IGNORED if size > SMALL else Rank.IGNORED
        return Rank.BIG if size > SMALL else Rank.SOURCE

    def sources(self, folder: bytes, files: list[bytes]) -> list[bytes]:
        """Those of this folder's files that rank first if they are small."""
        start, tracked = os.path.join(folder, b""), self.tracked
        if not (self.is_ignored or self.rules.layers):
            return files
        return [it for it in files if it in tracked or not self._ignores(start + it, is_folder=False)]

    def _ignores(self, path: bytes, *, is_folder: bool) -> bool:
        return self.is_ignored or self.rules.ignores(os.fsdecode(path), is_folder=is_folder)


def repository_above(folder: bytes) -> bytes | None:
    top = repository_top(Path(os.fsdecode(folder)).parent)
    return os.fsencode(top) if top else None
