"""Finds which deleted files became which new ones."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from os.path import basename
from typing import AnyStr, NamedTuple

from tuppence.workspace.disk.textfile import text_in
from tuppence.workspace.disk.threads import stop_if_cancelled

_COMMON = 20  # a line in more files than this says nothing about which one moved


class RenameCandidate(NamedTuple):
    id: bytes  # the same for the same content
    is_link: bool
    read: Callable[[], bytes]


Candidates = Mapping[AnyStr, RenameCandidate]


def new_paths(gone: Candidates[AnyStr], made: Candidates[AnyStr], most_read: int) -> dict[AnyStr, AnyStr]:
    """By old path. If either side has over `most_read` files left, only unchanged ones are paired, as in git."""
    gone, made, found = dict(gone), dict(made), {}

    def take(pairs: Iterator[tuple[AnyStr, AnyStr]]) -> None:
        for old, new in pairs:
            if old in gone and new in made and made[new].is_link == gone[old].is_link:
                found[old] = new
                del made[new], gone[old]

    take(_same(gone, made))
    if gone and made and max(len(gone), len(made)) <= most_read:
        take(_similar(gone, made))
    return found


def _same(gone: Candidates[AnyStr], made: Candidates[AnyStr]) -> Iterator[tuple[AnyStr, AnyStr]]:
    """Among equal files, those that keep their name come first. The caller takes out what it pairs."""
    for name_of in (basename, lambda _: None):
        waiting: dict[object, list[AnyStr]] = {}
        for path in sorted(gone, reverse=True):
            waiting.setdefault((gone[path].id, name_of(path)), []).append(path)
        for path in sorted(made):
            if paths := waiting.get((made[path].id, name_of(path))):
                yield paths.pop(), path


def _similar(gone: Candidates[AnyStr], made: Candidates[AnyStr]) -> Iterator[tuple[AnyStr, AnyStr]]:
    """Files that share at least half of their lines: the closest first, and then those that keep their name."""
    old_lines = {path: _lines(it) for path, it in gone.items()}
    holders: dict[int, list[AnyStr]] = {}
    for path, lines in old_lines.items():
        for line in lines:
            holders.setdefault(line, []).append(path)
    found = []
    for path, file in made.items():
        lines = _lines(file)
        votes = Counter(
            it for line in lines if len(paths := holders.get(line, [])) <= _COMMON for it in paths
        )
        for old, _ in votes.most_common(_COMMON):
            if (share := len(lines & old_lines[old]) / max(len(lines), len(old_lines[old]))) >= 0.5:
                found.append((-share, basename(old) != basename(path), old, path))
    yield from ((old, new) for _, _, old, new in sorted(found))


def _lines(file: RenameCandidate) -> set[int]:
    stop_if_cancelled()
    return {hash(it) for line in (text_in(file.read()) or "").splitlines() if (it := line.strip())}
