"""Where a disk ignores letter case, one file answers to several names."""

import os
import unicodedata
from collections import Counter
from functools import cache


def folded(path: bytes) -> str:
    return unicodedata.normalize("NFD", os.fsdecode(path)).casefold()


def case_aliases(paths: list[bytes]) -> dict[bytes, bytes]:
    """Maps each path that only seems to exist, because the disk ignores case, to its real spelling."""

    @cache
    def names_in(folder: bytes) -> tuple[set[bytes], dict[str, bytes]]:
        try:
            names = os.listdir(folder)
        except OSError:
            names = []
        return set(names), {folded(name): name for name in names}

    spellings, found = Counter(map(folded, paths)), {}
    for path in paths:
        if spellings[folded(path)] > 1 and os.path.lexists(path):
            folder, name = os.path.split(path)
            exact, by_fold = names_in(folder)
            if name not in exact and (real := by_fold.get(folded(name))):
                found[path] = os.path.join(folder, real)
    return found
