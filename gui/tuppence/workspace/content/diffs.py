"""Line diffs in near-linear time. `difflib` alone takes minutes on a large, repetitive file."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from difflib import SequenceMatcher
from itertools import pairwise, repeat

from msgspec import Struct
from msgspec.structs import astuple, replace

from tuppence.core.actions import FileDiff, Hunk
from tuppence.core.secrets import CONTEXT_LENGTH, Masker
from tuppence.core.text import well_formed
from tuppence.workspace.disk.textfile import split_lines

_SMALL = 2_500  # old lines times new lines, up to which difflib is quick
_DEEPEST = 4
_AT_ONCE = 10_000  # lines in one call of a built-in, during which other threads wait
_LINES_OF_A_KEY = 60


class LineSpan(Struct, frozen=True, order=True, gc=False):
    """`old[old_start:old_end]` became `new[new_start:new_end]`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def file_diff(path: str, before: str, after: str, context: int = 3) -> FileDiff:
    old, new = split_lines(before), split_lines(after)
    groups = grouped(changes(old, new), context)
    hunks = tuple(hunk_of(old, new, group, context) for group in groups)
    removed = sum(change.old_end - change.old_start for group in groups for change in group)
    return FileDiff(well_formed(path), hunks, added=len(new) - len(old) + removed, removed=removed)


def grouped(spans: Iterable[LineSpan], context: int) -> list[list[LineSpan]]:
    """The changes of each hunk."""
    groups: list[list[LineSpan]] = []
    for change in spans:
        if not groups or change.old_start - groups[-1][-1].old_end > 2 * context:
            groups.append([])
        groups[-1].append(change)
    return groups


def masked_diff(diff: FileDiff, before: str, masker: Masker) -> FileDiff:
    """The diff with secrets masked. Its hunks and lines correspond, so `without` takes either."""
    old, hunks = before.split("\n"), []
    for hunk in diff.hunks:
        above = old[max(0, hunk.old_start - 1 - _LINES_OF_A_KEY) : hunk.old_start - 1]
        context = "".join(f"{line[-CONTEXT_LENGTH:]}\n" for line in above)
        lines = masker.masked("\n".join(line[1:] for line in hunk.lines), context).split("\n")
        hunks.append(
            replace(hunk, lines=tuple(real[0] + it for real, it in zip(hunk.lines, lines, strict=True)))
        )
    return replace(diff, hunks=tuple(hunks))


def without(skipped: Container[int], diff: FileDiff, before: str, after: str) -> str:
    """`after`, except that the `skipped` hunks keep their lines from `before`."""
    old, new = split_lines(before), split_lines(after)
    lines: list[str] = []
    position = 0
    for index, hunk in enumerate(diff.hunks):
        if index in skipped:
            lines += new[position : hunk.new_start - 1]
            lines += old[hunk.old_start - 1 : hunk.old_start - 1 + _length(hunk, "-")]
            position = hunk.new_start - 1 + _length(hunk, "+")
    return "".join(lines + new[position:])


def _length(hunk: Hunk, side: str) -> int:
    return sum(line[0] in (" ", side) for line in hunk.lines)


def changes(old: list[str], new: list[str]) -> Iterator[LineSpan]:
    return _changes(old, new, LineSpan(0, len(old), 0, len(new)), _DEEPEST)


def origins(old: list[str], new: list[str]) -> list[int | None]:
    """For each new line, the index of the old line that it is unchanged from."""
    result: list[int | None] = []
    position = 0
    for change in changes(old, new):
        result += range(position, change.old_start)
        result += [None] * (change.new_end - change.new_start)
        position = change.old_end
    return [*result, *range(position, len(old))]


def _changes(old: list[str], new: list[str], span: LineSpan, depth: int) -> Iterator[LineSpan]:
    i, old_end, j, new_end = astuple(span)
    while i < old_end and j < new_end and old[i] == new[j]:
        i, j = i + 1, j + 1
    while i < old_end and j < new_end and old[old_end - 1] == new[new_end - 1]:
        old_end, new_end = old_end - 1, new_end - 1
    left, right = old[i:old_end], new[j:new_end]
    if not left and not right:
        return
    if len(left) + len(right) <= _AT_ONCE and set(left).isdisjoint(right):
        yield LineSpan(i, old_end, j, new_end)
    elif 1 < len(left) * len(right) <= _SMALL:
        for tag, a, b, c, d in SequenceMatcher(None, left, right, autojunk=False).get_opcodes():
            if tag != "equal":
                yield LineSpan(i + a, i + b, j + c, j + d)
    elif depth and (anchors := _anchors(left, right)):
        for (a, c), (b, d) in pairwise([(-1, -1), *anchors, (len(left), len(right))]):
            if b - a == 2 == d - c:  # the usual change, of one line, is not worth a search
                if left[a + 1] != right[c + 1]:
                    yield LineSpan(i + a + 1, i + b, j + c + 1, j + d)
            elif b - a > 1 or d - c > 1:
                yield from _changes(old, new, LineSpan(i + a + 1, i + b, j + c + 1, j + d), depth - 1)
    else:
        yield LineSpan(i, old_end, j, new_end)


def _anchors(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """Pairs of equal lines, rising on both sides, between which the rest can be compared piece by piece."""
    old_counts, new_counts = _counts(old), _counts(new)
    places: dict[str, list[int]] = {}
    for j in reversed(range(len(new))):
        if old_counts.get(new[j]) == new_counts[new[j]]:
            places.setdefault(new[j], []).append(j)
    pairs = [(i, places[line].pop()) for i, line in enumerate(old) if line in places]
    if not pairs and len(old) == len(new):
        return [(i, i) for i, line in enumerate(old) if line == new[i]]

    if all(first[1] < second[1] for first, second in pairwise(pairs)):
        return pairs

    # The longest rising run, by patience sorting.
    tops: list[int] = []
    before: dict[int, int] = {}
    for _, j in pairs:
        pile = bisect_left(tops, j)
        before[j] = tops[pile - 1] if pile else -1
        tops[pile : pile + 1] = [j]
    kept = set()
    j = tops[-1] if tops else -1
    while j >= 0:
        kept.add(j)
        j = before[j]
    return [pair for pair in pairs if pair[1] in kept]


def _counts(lines: list[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for start in range(0, len(lines), _AT_ONCE):
        counts.update(lines[start : start + _AT_ONCE])
    return counts


def hunk_of(old: list[str], new: list[str], group: list[LineSpan], context: int) -> Hunk:
    lead = min(context, group[0].old_start)
    marked = marked_lines(old, new, group, context)
    lines = tuple(mark + line.removesuffix("\n").removesuffix("\r") for mark, line in marked)
    return Hunk(group[0].old_start - lead + 1, group[0].new_start - lead + 1, lines)


def marked_lines(
    old: list[str], new: list[str], group: list[LineSpan], context: int
) -> list[tuple[str, str]]:
    """A hunk's lines, each after its " ", "-" or "+"."""
    position = max(0, group[0].old_start - context)
    lines: list[tuple[str, str]] = []
    for change in group:
        lines += zip(repeat(" "), old[position : change.old_start])
        lines += zip(repeat("-"), old[change.old_start : change.old_end])
        lines += zip(repeat("+"), new[change.new_start : change.new_end])
        position = change.old_end
    return [*lines, *zip(repeat(" "), old[position : position + context])]
