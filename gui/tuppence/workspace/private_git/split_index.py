"""Joins a split index with the shared one that it amends. See "Split index" in gitformat-index(5)."""

import re
from collections.abc import Iterator
from pathlib import Path

from tuppence.workspace.private_git import staging
from tuppence.workspace.private_git.untrusted import files_in

_SHARED = re.compile(r"sharedindex\.([0-9a-f]{40}|[0-9a-f]{64})")


def joined(index: bytes, own: Path, hash_size: int) -> bytes:
    """An ordinary index comes back as it is."""
    for name, file in files_in(own, lambda it: bool(_SHARED.fullmatch(it))):
        id = bytes.fromhex(name.partition(".")[2])
        if link := re.search(rb"(?s)link(.{4})" + re.escape(id), index):
            bitmaps = index[link.end() : link.end(1) + int.from_bytes(link[1])]
            deleted, rest = _bitmap(bitmaps)
            replaced, _ = _bitmap(rest)
            amendments = staging.listed(index, hash_size)
            entries = {}
            for at, (key, entry) in enumerate(staging.listed(file.read(), hash_size)):
                entry = next(amendments, (key, entry))[1] if at in replaced else entry
                if at not in deleted:
                    entries[key] = entry
            return staging.written(entries | dict(amendments), hash_size)
    return index


def _bitmap(data: bytes) -> tuple[set[int], bytes]:
    """The bits that are set in an EWAH bitmap, and what follows it."""
    end = 8 + 8 * int.from_bytes(data[4:8])
    words = (int.from_bytes(data[at : at + 8]) for at in range(8, min(end, len(data)), 8))
    return set(_bits(words, int.from_bytes(data[:4]))), data[end + 4 :]


def _bits(words: Iterator[int], count: int) -> Iterator[int]:
    at = 0
    for marker in words:  # a run of equal words, and the number of literal ones after it
        run = 64 * (marker >> 1 & 0xFFFFFFFF)
        yield from range(at, min(at + run, count)) if marker & 1 else ()
        at += run
        for _, word in zip(range(marker >> 33), words, strict=False):
            yield from (at + bit for bit in range(64) if word >> bit & 1)
            at += 64
