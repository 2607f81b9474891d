"""Cuts a tool's diffs into rows."""

from collections.abc import Iterator
from itertools import count

from tuppence.core.actions import FileDiff, Hunk, needs_titles
from tuppence.ui.transcript.rows import Diff, Look, Plain, Row, Ticks, chunks


def diff_rows(diffs: tuple[FileDiff, ...], ticks: Ticks | None = None) -> Iterator[Row]:
    """Changes are numbered across all files."""
    total, has_titles = sum(len(diff.hunks) for diff in diffs), needs_titles(diffs)
    headings = (f"Change {number:,} of {total:,}" if total > 1 else "" for number in count(1))
    for file, diff in enumerate(diffs):
        if has_titles:
            yield Plain(diff.title, Look.NOTICE, lead="\n")
        yield from _diff(diff, file, headings, ticks)


def _diff(diff: FileDiff, file: int, headings: Iterator[str], ticks: Ticks | None) -> Iterator[Row]:
    highest = max((max(h.old_start, h.new_start) + len(h.lines) for h in diff.hunks[-1:]), default=0)
    for number, hunk in enumerate(diff.hunks, 1):
        heading = next(headings)
        for index, (lead, piece, is_last) in enumerate(_hunk_pieces(hunk)):
            yield Diff(
                piece,
                diff.path,
                len(str(highest)),
                "" if index else heading,
                (ticks, (file, number - 1)) if ticks and heading and not index else None,
                first=number == 1 and index == 0,
                last=number == len(diff.hunks) and is_last,
                lead=lead,
            )


def _hunk_pieces(hunk: Hunk) -> Iterator[tuple[str, Hunk, bool]]:
    """Row-sized hunks, each with its lead and whether it is the last."""
    old, new = hunk.old_start, hunk.new_start
    text = "\n".join(hunk.lines)
    sign = ""
    for lead, piece, end in chunks(text):
        if not lead:  # the rest of a very long line
            piece = sign + piece
            old, new = old - (sign != "+"), new - (sign != "-")
        lines = tuple(piece.split("\n"))
        yield lead, Hunk(old, new, lines), end == len(text)
        signs = [line[:1] for line in lines]
        old, new, sign = old + len(lines) - signs.count("+"), new + len(lines) - signs.count("-"), signs[-1]
