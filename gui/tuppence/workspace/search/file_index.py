"""Finds a folder's files from a few letters of their paths."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, islice
from pathlib import Path
from unicodedata import normalize

import re2

from tuppence.core.actions import Mode
from tuppence.core.text import well_formed
from tuppence.workspace.permissions.permissions import Permissions
from tuppence.workspace.search.walk import Walk

MOST_FILES = 500_000


class _Lines:
    """Many texts as one, so that a search is one pass in C."""

    def __init__(self, texts: Iterable[str]) -> None:
        lines = [b"\n" + _folded(text).encode() for text in texts]
        self._all = b"".join(lines)
        self._ends = array("Q", accumulate(map(len, lines)))

    def holding(self, part: str) -> Iterator[int]:
        wanted, start = part.encode(), 0
        while (at := self._all.find(wanted, start)) >= 0:
            yield (line := bisect_right(self._ends, at))
            start = self._ends[line]

    def spelling(self, letters: str) -> Iterator[int]:
        """The lines that hold these letters in order. RE2 keeps near misses from being slow."""
        pattern = "".join(f"{re2.escape(letter)}.*" for letter in letters).encode()
        for found in re2.finditer(pattern, self._all):
            yield bisect_right(self._ends, found.start())


class FileIndex:
    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = sorted(paths, key=len)  # so the first matches are the best, and a search can end early
        self._whole = _Lines(self.paths)
        self._names = _Lines(path.rpartition("/")[2] for path in self.paths)

    @classmethod
    def of(cls, folder: Path, private: tuple[Path, ...]) -> "FileIndex":
        """Index the files that are neither ignored nor secret. It reads the disk, so call it from a thread."""
        permissions = Permissions(folder, Mode.PLAN, private)
        paths = islice(Walk(permissions.folder, permissions).files(), MOST_FILES)
        return cls(path for path in paths if "\n" not in path and well_formed(path) == path)

    def find(self, typed: str, most: int) -> list[str]:
        """The best matches: in file names before folder names, and whole words before scattered letters."""
        if not (wanted := re.sub(r"^\./", "", _folded(well_formed(typed)).replace("\\", "/"))):
            return self.paths[:most]
        matches = self._whole.spelling(wanted)
        first = list(islice(matches, most))
        if len(first) < min(most, len(self.paths)):  # these are all the matches, so rank only them
            return FileIndex(self.paths[line] for line in first).find(typed, most)
        found: dict[str, None] = {}
        for lines in (
            self._names.holding(f"\n{wanted}"),
            self._names.holding(wanted),
            self._whole.holding(wanted),
            self._names.spelling(wanted),
            chain(first, matches),
        ):
            for line in lines:
                found[self.paths[line]] = None
                if len(found) == most:
                    return list(found)
        return list(found)


def _folded(text: str) -> str:
    return normalize("NFC", text).casefold()  # macOS stores an accent apart from its letter
