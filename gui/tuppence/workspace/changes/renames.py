"""Joins each moved file's deletion and creation in a list of changes."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from tuppence.core.changes import LINK_MODE
from tuppence.workspace.changes.sides import FileSide, Pair
from tuppence.workspace.content.renames import RenameCandidate, new_paths

_MOST_SEARCHED = 1_000  # files on either side
_LARGEST_SEARCHED = 1_000_000


class Renames:
    """It searches again only when the deleted or the new files change."""

    def __init__(self) -> None:
        self._searched: object = None
        self._sources: dict[bytes, bytes] = {}

    def joined(self, pairs: Sequence[Pair]) -> list[Pair]:
        plain = [it for it in pairs if not it.is_conflicted]
        gone = {
            it.path: it.old for it in plain if not it.new and it.old and it.old.size and not it.old.unread
        }
        made = {
            it.path: it.new for it in plain if not it.old and it.new and it.new.size and not it.new.unread
        }
        if (
            searched := [{path: it.id for path, it in side.items()} for side in (gone, made)]
        ) != self._searched:
            old, new = ({path: _candidate(it) for path, it in side.items()} for side in (gone, made))
            self._sources = {to: path for path, to in new_paths(old, new, _MOST_SEARCHED).items()}
            self._searched = searched
        sources, moved = self._sources, set(self._sources.values())
        return [
            replace(it, old=gone[sources[it.path]], old_path=sources[it.path]) if it.path in sources else it
            for it in pairs
            if it.path not in moved
        ]


def _candidate(side: FileSide) -> RenameCandidate:
    def read() -> bytes:
        with suppress(OSError):
            return side.read() if side.size <= _LARGEST_SEARCHED else b""
        return b""

    return RenameCandidate(side.id, side.mode == LINK_MODE, read)
