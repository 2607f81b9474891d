"""Cuts out the definitions that a change touched, since parsing a whole file is slow.

Each function gives the changed part of both texts, as programs of their own. If both parse, the change
broke nothing. It gives none if no small part can be cut out.
"""

import re
from bisect import bisect

_LAST_DEFINITION = re.compile(r"(?s).*\n(([ \t]*)(?:async def|def|class) )")
_LEAVES_THE_BLOCK = re.compile(r"\n[^\s#]").search
# The last line that starts at the margin and, if it opens a block, the indent of that block's members.
_LAST_HEADING = re.compile(r"(?s:.*\n)?(?=\S)(.*\{\r?\n(?=[\r\n]*([ \t]{1,8})\S))?")
_STARTS_A_STATEMENT = r"(?!else|catch|finally|while)[\w@#/]"
_LARGEST_SHARE = 0.25  # of the file; beyond it, two excerpts save too little


def python_excerpts(before: str, after: str) -> tuple[str, ...]:
    same_start, same_end = _shared_ends(before, after)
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


def brace_excerpts(before: str, after: str) -> tuple[str, ...]:
    """Cuts between the members of a top-level block, or else between top-level statements."""
    same_start, same_end = _shared_ends(before, after)
    block = _LAST_HEADING.match(after, 0, same_start)
    levels = [(block.end(), block[1], block[2])] if block and block[1] else []
    for top, heading, indent in (*levels, (0, "", "")):
        blank_or_closed = rf"(?<=\n)|(?<=\n{indent}\}})|(?<=\n{indent}\}};)"
        gap = rf"(?:{blank_or_closed})\r?\n(?={indent}{_STARTS_A_STATEMENT})"
        first = re.compile(rf"(?s).*{gap}").match(after, top, same_start)
        following = re.compile(rf"{gap}|\n(?=\S)" if indent else gap).search(after, len(after) - same_end)
        start, rest = first.end() if first else top, len(after) - following.start() if following else 0
        parts = [text[start : len(text) - rest] for text in (before, after)]
        is_small = max(map(len, parts)) <= len(after) * _LARGEST_SHARE
        is_in_comment = after.rfind("/*", 0, start) > after.rfind("*/", 0, start)
        is_in_text = is_in_comment or after.count("`", 0, start) % 2
        if is_small and not is_in_text and not (indent and any(map(_LEAVES_THE_BLOCK, parts))):
            return tuple(f"{heading}{part}\n}}" if indent else part for part in parts)
    return ()


def _shared_ends(before: str, after: str) -> tuple[int, int]:
    """The lengths of the start and of the end that did not change."""
    start = _shared_length(before, after)
    return start, _shared_length(before[start:][::-1], after[start:][::-1])


def _shared_length(one: str, other: str) -> int:
    """Of their common start."""
    return bisect(range(len(one)), False, key=lambda at: not other.startswith(one[: at + 1]))
