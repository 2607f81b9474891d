"""Cuts out the definitions that a change to Python code touched, since parsing a whole file is slow."""

import re
from bisect import bisect

_LAST_DEFINITION = re.compile(r"(?s).*\n(([ \t]*)(?:async def|def|class) )")
_LEAVES_THE_BLOCK = re.compile(r"\n[^\s#]").search
_LARGEST_SHARE = 0.25  # of the file; beyond it, two excerpts save too little


def excerpts(before: str, after: str) -> tuple[str, ...]:
    """The changed part of each text, as a program of its own. If both parse, the change broke nothing.

    Empty if no small part can be cut out.
    """
    same_start = _shared_length(before, after)
    same_end = _shared_length(before[same_start:][::-1], after[same_start:][::-1])
    if not (first := _LAST_DEFINITION.match(after, 0, same_start)):
        return ()
    start, indent = first.start(1), first[2]
    if any(after.count(quotes, 0, start) % 2 for quotes in ('"""', "'''")):  # it is only a string's text
        return ()
    next_definition = re.compile(rf"\n([ \t]{{0,{len(indent)}}})(?:@|async def |def |class )")
    following = next_definition.search(after, len(after) - same_end)
    rest = len(after) - following.start() if following else 0
    opening, closing = "class _:\n" if indent else "", f"\n{following[1]}pass" if following else ""
    parts = [text[start : len(text) - rest] for text in (before, after)]
    if max(map(len, parts)) > len(after) * _LARGEST_SHARE:
        return ()
    if indent and any(map(_LEAVES_THE_BLOCK, parts)):  # what may follow depends on the block's heading
        return ()
    return tuple(f"{opening}{part}{closing}" for part in parts)


def _shared_length(one: str, other: str) -> int:
    """Of their common start."""
    return bisect(range(len(one)), False, key=lambda at: not other.startswith(one[: at + 1]))
