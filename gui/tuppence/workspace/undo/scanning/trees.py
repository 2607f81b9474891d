"""Copies of the files and folders that a tool names, whether ignored or not."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress

from tuppence.workspace.disk.pinning import names_in
from tuppence.workspace.undo.reading.copies import LARGE, Copies
from tuppence.workspace.undo.reading.states import (
    Gap,
    PathKind,
    PathState,
    gap_of,
    kind_of,
    read_state,
    status_of,
)

MOST_ENTRIES = 20_000
MOST_BYTES = 200_000_000  # of small files, which are held in memory until they are stored

Tick = Callable[[], object]  # called for each entry, and raises to stop


class Tree:
    """What is at and below `root`, measured but not read. Empty if nothing is there."""

    def __init__(self, root: bytes, own: tuple[bytes, ...], tick: Tick, deep: bool = True) -> None:
        self.root, self._tick = root, tick
        self.entries: dict[bytes, tuple[os.stat_result, Gap]] = {}
        self.size = self.in_memory = 0
        pending = [root]
        while pending and self.is_within_limits():
            tick()
            if status := status_of(path := pending.pop()):
                kind, gap = kind_of(status), gap_of(path, status, own)
                self.entries[path] = status, gap
                size = status.st_size if kind is PathKind.FILE and not gap else 0
                self.size += size
                self.in_memory += size if size <= LARGE else 0
                if deep and kind is PathKind.FOLDER and not gap:
                    with suppress(OSError):
                        pending += (os.path.join(path, name) for name in names_in(path))

    def is_within_limits(self, besides: int = 0) -> bool:
        return len(self.entries) <= MOST_ENTRIES and self.in_memory + besides <= MOST_BYTES

    def read(self, keep: Copies) -> Iterable[tuple[bytes, PathState]]:
        for path, (status, gap) in self.entries.items():
            self._tick()
            yield path, read_state(path, status, gap, keep)

    def leave_out(self) -> None:
        """Keep only the root's identity, which is enough to undo a move."""
        self.entries = {self.root: (self.entries[self.root][0], Gap.NO_ROOM)}
        self.size = self.in_memory = 0
