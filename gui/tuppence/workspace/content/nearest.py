"""Finds the lines that are most like a text which a file does not hold. They are only ever shown."""

import re
from collections import defaultdict
from difflib import SequenceMatcher
from itertools import islice

_MOST_LINES = 40  # of the wanted text, which are compared
_MOST_PIECES = 40
_MOST_PLACES = 50  # of each piece
_MOST_COMPARED = 12
_COMPARED_LENGTH = 160
_LEAST_LIKENESS = 0.3
_SHOWN_LINES = 16


def nearest_lines(text: str, wanted: str) -> range:
    """Indexes of lines, or none. Pieces of `wanted` vote for places, so the time is linear in `text`."""
    lines, sought = text.removesuffix("\n").split("\n"), wanted.strip("\n").split("\n")[:_MOST_LINES]
    votes = _votes(text, sought)
    starts = sorted(votes, key=lambda it: -votes[it])[:_MOST_COMPARED]
    rated = [(_likeness(lines[start : start + len(sought)], sought), -start) for start in starts]
    likeness, start = max(rated, default=(0, 0))
    if likeness < _LEAST_LIKENESS:
        return range(0)
    start, end = -start, len(sought) - start
    pairs = enumerate(zip(lines[start:end], sought, strict=False), start)
    differs = next((at for at, (line, other) in pairs if line.split() != other.split()), start)
    first = max(start - 1, differs - _SHOWN_LINES // 2, 0)
    return range(first, min(end + 1, first + _SHOWN_LINES, len(lines)))


def _votes(text: str, sought: list[str]) -> dict[int, float]:
    """For each line at which `sought` might start, the weight of its pieces. A rare piece weighs more."""
    whole = [(line.strip()[:_COMPARED_LENGTH], at) for at, line in enumerate(sought) if line.strip()]
    words = [(it, at) for line, at in whole for it in re.findall(r"\w{2,6}", line)]
    votes: defaultdict[int, float] = defaultdict(float)
    for piece, at in list(dict.fromkeys(whole[: _MOST_PIECES // 2] + words))[:_MOST_PIECES]:
        places = [it.start() for it in islice(re.finditer(re.escape(piece), text), _MOST_PLACES)]
        line = position = 0
        for place in places:
            line, position = line + text.count("\n", position, place), place
            votes[max(line - at, 0)] += 1 / len(places)
    return votes


def _likeness(lines: list[str], sought: list[str]) -> float:
    """Line by line. `sought` may be a part of a line, so only its own length counts."""
    found = total = 0
    for line, other in zip(lines, sought, strict=False):
        line, other = line.strip()[:_COMPARED_LENGTH], other.strip()[:_COMPARED_LENGTH]
        blocks = SequenceMatcher(None, line, other, autojunk=False).get_matching_blocks()
        found, total = found + sum(it.size for it in blocks if it.size > 1), total + len(other)
    return found / max(total, 1)
