"""Which lines of a file each row shows. Rows are worked out when asked for, and lines count from 0."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import accumulate
from typing import NamedTuple

from msgspec import Struct

from tuppence.core.changes import ChangedText

_ALIKE = re.compile(" +|[-+]+")  # the signs of one stretch


class DiffRowKind(Enum):
    HEADER = auto()
    PREFACE = auto()  # what the lines do not show: a remark, or images
    WAITING = auto()  # stands for a line that has not loaded
    GAP = auto()  # the bar for hidden lines, which also starts a hunk
    SAME = auto()
    CHANGE = auto()
    END = auto()  # the space under a card


class Stretch(Struct, frozen=True, gc=False):
    """Neighbouring lines of one kind."""

    kind: DiffRowKind
    old: range = range(0)
    new: range = range(0)
    hunk: int | None = None

    def lines(self, is_old: bool) -> range:
        return self.old if is_old else self.new

    def row_count(self, is_split: bool) -> int:
        if self.kind is DiffRowKind.CHANGE:
            return max(len(self.old), len(self.new)) if is_split else len(self.old) + len(self.new)
        return len(self.old) if self.kind is DiffRowKind.SAME else 1

    def part(self, kind: DiffRowKind, start: int, stop: int, hunk: int | None = None) -> "Stretch":
        return Stretch(kind, self.old[start:stop], self.new[start:stop], hunk)


class SideLine(NamedTuple):
    is_old: bool
    at: int


class DiffRow(NamedTuple):
    stretch: Stretch
    old: int | None = None
    new: int | None = None

    @property
    def kind(self) -> DiffRowKind:
        return self.stretch.kind

    def line(self, is_old: bool | None = None) -> SideLine | None:
        """The line on one side or, without a side, the row's only line."""
        is_old = self.new is None if is_old is None else is_old
        at = self.old if is_old else self.new
        return None if at is None else SideLine(is_old, at)


class DiffRows:
    def __init__(self, text: ChangedText, marks_every_hunk: bool) -> None:
        """With `marks_every_hunk`, a hunk has a bar even if no lines are hidden above it."""
        self._marks_every_hunk = marks_every_hunk
        self._stretches = [it for it in _stretches(text) if self._is_shown(it)]
        self._counts = [[it.row_count(is_split) for it in self._stretches] for is_split in (False, True)]
        self._add_up()

    def count(self, is_split: bool) -> int:
        return self._starts[is_split][-1]

    def row(self, number: int, is_split: bool) -> DiffRow:
        at = bisect_right(self._starts[is_split], number) - 1
        stretch, within = self._stretches[at], number - self._starts[is_split][at]
        if stretch.kind is DiffRowKind.GAP:
            return DiffRow(stretch)
        return DiffRow(
            stretch, _at(stretch.old, within), _at(stretch.new, within - _rows_above_new(stretch, is_split))
        )

    def row_of(self, line: SideLine, is_split: bool) -> int | None:
        """The row that shows the line, or the bar that hides it."""
        at = self._stretch_of(line)
        if at == len(self._stretches):
            return None
        stretch, start = self._stretches[at], self._starts[is_split][at]
        if stretch.kind is DiffRowKind.GAP:
            return start
        above = 0 if line.is_old else _rows_above_new(stretch, is_split)
        return start + above + line.at - stretch.lines(line.is_old).start

    def change_beyond(self, number: int, step: int, is_split: bool) -> int | None:
        """The first changed row of the nearest hunk below the row or, with a `step` of -1, above it."""
        starts = self._starts[is_split]
        at = bisect_right(starts, number) if step > 0 else bisect_right(starts, number - 1) - 1
        at = at if step > 0 else min(at, len(self._stretches) - 1)
        while 0 <= at < len(self._stretches):
            stretch, earlier = self._stretches[at], self._stretches[max(0, at - 2) : at]
            goes_on = any(it.kind is DiffRowKind.CHANGE and it.hunk == stretch.hunk for it in earlier)
            if stretch.kind is DiffRowKind.CHANGE and not goes_on:
                return starts[at]
            at += step
        return None

    def between(self, first: int, last: int, is_split: bool) -> Iterator[Stretch]:
        """The stretches of these rows, cut to fit."""
        starts = self._starts[is_split]
        for at in range(max(0, bisect_right(starts, first) - 1), len(self._stretches)):
            stretch, start, stop = self._stretches[at], max(0, first - starts[at]), last + 1 - starts[at]
            if stop <= 0:
                return
            above = _rows_above_new(stretch, is_split)
            new = stretch.new[max(0, start - above) : max(0, stop - above)]
            is_whole = stretch.kind is DiffRowKind.GAP
            yield stretch if is_whole else Stretch(stretch.kind, stretch.old[start:stop], new)

    def expand(self, lines: range, is_old: bool = True) -> None:
        """Show those of the lines that are hidden."""
        first, last = (self._stretch_of(SideLine(is_old, it)) for it in (lines.start, lines.stop - 1))
        gaps = [
            at for at, it in enumerate(self._stretches[first : last + 1], first) if it.kind is DiffRowKind.GAP
        ]
        for at in reversed(gaps):
            gap = self._stretches[at]
            hidden = gap.lines(is_old)
            start, stop = max(0, lines.start - hidden.start), lines.stop - hidden.start
            parts = (
                gap.part(DiffRowKind.GAP, 0, start),
                gap.part(DiffRowKind.SAME, start, stop),
                gap.part(DiffRowKind.GAP, stop, len(hidden), gap.hunk),
            )
            self._stretches[at : at + 1] = shown = [it for it in parts if self._is_shown(it)]
            for is_split in (False, True):
                self._counts[is_split][at : at + 1] = [it.row_count(is_split) for it in shown]
        if gaps:
            self._add_up()

    def _is_shown(self, stretch: Stretch) -> bool:
        return bool(stretch.old or stretch.new) or (self._marks_every_hunk and stretch.hunk is not None)

    def _stretch_of(self, line: SideLine) -> int:
        return bisect_right(self._stretches, line.at, key=lambda it: it.lines(line.is_old).stop)

    def _add_up(self) -> None:
        self._starts = [[0, *accumulate(counts)] for counts in self._counts]


def nearest_place(lines: Sequence[str], wanted: Sequence[str], near: int) -> int | None:
    """Where `wanted` stands in `lines`, as close to `near` as possible."""
    if not wanted or tuple(lines[near : near + len(wanted)]) == tuple(wanted):
        return near if wanted else None
    starts = sorted((at for at, it in enumerate(lines) if it == wanted[0]), key=lambda at: abs(at - near))
    return next((at for at in starts[:200] if tuple(lines[at : at + len(wanted)]) == tuple(wanted)), None)


def _at(lines: range, within: int) -> int | None:
    return lines[within] if 0 <= within < len(lines) else None


def _rows_above_new(stretch: Stretch, is_split: bool) -> int:
    return len(stretch.old) if stretch.kind is DiffRowKind.CHANGE and not is_split else 0


def _stretches(text: ChangedText) -> Iterator[Stretch]:
    old = new = 0
    for number, hunk in enumerate(text.hunks):
        old_start, new_start = hunk.old_start - 1, hunk.new_start - 1
        yield Stretch(DiffRowKind.GAP, range(old, old_start), range(new, new_start), number)
        old, new = old_start, new_start
        for signs in _ALIKE.findall("".join([line[0] for line in hunk.lines])):
            old_stop, new_stop = old + len(signs) - signs.count("+"), new + len(signs) - signs.count("-")
            kind = DiffRowKind.SAME if signs[0] == " " else DiffRowKind.CHANGE
            yield Stretch(kind, range(old, old_stop), range(new, new_stop), number)
            old, new = old_stop, new_stop
    yield Stretch(DiffRowKind.GAP, range(old, len(text.old_lines)), range(new, len(text.new_lines)))
