"""Finds the lines of a file that match, and those around them."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct

from tuppence.core.secrets import CONTEXT_LENGTH, Masker
from tuppence.workspace.disk.textfile import TextFile

EXCERPT_BYTES = 300


class Line(Struct, frozen=True):
    number: int
    content: bytes
    before: bytes  # some secrets are known by what precedes them
    match_at: int | None  # None for a line that is only near a match

    def excerpt(self, masker: Masker) -> str:
        before = self.before.decode(errors="replace")
        text = masker.masked(TextFile.decode(self.content).text, before)
        if len(self.content) <= EXCERPT_BYTES:
            return text
        lead = masker.masked(self.content[: self.match_at or 0].decode(errors="replace"), before)
        start = max(0, len(lead) - EXCERPT_BYTES // 3)
        end = start + EXCERPT_BYTES
        return f"{'…' if start else ''}{text[start:end]}{'…' if end < len(text) else ''}"


def matching_lines(blocks: Iterable[bytes], regex: Any, around: int = 0) -> Iterator[Line]:
    """Each line once and in order, with up to `around` lines on either side of a match."""
    block, position, number = b"", 0, 1  # `position` starts line `number`, the first that is not yet given
    owed = 0

    def next_line(match: int | None = None) -> Line:
        nonlocal position, number
        start, end = position, block.find(b"\n", position)
        before, at = block[max(0, start - CONTEXT_LENGTH) : start], None if match is None else match - start
        line = Line(number, block[start : end if end >= 0 else None], before, at)
        position, number = (end + 1, number + 1) if end >= 0 else (len(block) + 1, number)
        return line

    def skip_to_lines_before(end: int) -> None:
        nonlocal position, number
        for _ in range(around):
            if end > position:
                end = max(block.rfind(b"\n", position, end - 1) + 1, position)
        position, number = end, number + block.count(b"\n", position, end)

    for new in blocks:
        # Lines are counted only now, as most files have one block and no match.
        skip_to_lines_before(len(block))
        kept = block[position:] if block.endswith(b"\n") else b""
        if not kept:
            number += block.count(b"\n", position)
        block, position = kept + new, 0
        last = len(block) - block.endswith(b"\n")
        while position <= last:
            found = regex.search(block, max(position, len(kept)), last)
            start = block.rfind(b"\n", 0, found.start()) + 1 if found else last + 1
            while owed and position < start:
                owed -= 1
                yield next_line()
            if not found:
                break
            skip_to_lines_before(start)
            while position < start:
                yield next_line()
            yield next_line(found.start())
            owed = around
