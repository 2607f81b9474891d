"""Replaces text, leaving the line ends and indentation as the file has them."""

import re
from bisect import bisect_left
from fractions import Fraction
from itertools import pairwise

from tuppence.core.errors import ToolError
from tuppence.core.text import size_in_words
from tuppence.workspace.content.diffs import origins
from tuppence.workspace.disk.textfile import LARGEST_EDITABLE, split_lines


class NoMatchError(ToolError):
    def __init__(self, message: str, text: str, wanted: str) -> None:
        super().__init__(message)
        self.text, self.wanted = text, wanted


def replaced(text: str, old: str, new: str, *, everywhere: bool = False) -> str:
    """Line ends never matter to the match. Other whitespace does, unless nothing matches exactly."""
    plain, old, new = with_lf(text), with_lf(old), with_lf(new)
    if starts := _occurrences(plain, old, overlapping=not everywhere):
        if len(starts) > 1 and not everywhere:
            raise ToolError(f"{_ambiguity(plain, starts)} Include more of the text around it, or set `all`.")
        spans = [(start, start + len(old)) for start in starts]
    else:
        start, end, new = _loose_match(plain, old, new)
        spans = [(start, end)]

    if len(text) + len(spans) * (len(new) - len(old)) > LARGEST_EDITABLE:
        raise ToolError(f"The file would grow past {size_in_words(LARGEST_EDITABLE)}.")

    # Where each CRLF is in `plain`, to find the same places in `text`.
    shortened_at = [found.start() - count for count, found in enumerate(re.finditer("\r\n", text))]
    pieces = []
    position = 0
    for span in spans:
        start, end = (index + bisect_left(shortened_at, index) for index in span)
        piece = new
        if shortened_at and "\n" in new:
            piece = _with_line_ends_of(text[start:end], new, line_end_near(text, start))
        pieces += [text[position:start], piece]
        position = end
    return "".join([*pieces, text[position:]])


def rewritten(text: str, new: str) -> str:
    """`new` in place of all of `text`. CRLF in `new` is deliberate, since the model is only shown LF."""
    return new if "\r\n" in new else _with_line_ends_of(text, new, line_end_near(text, 0))


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n")


def _with_line_ends_of(old: str, new: str, line_end: str) -> str:
    """Give each line the ending of the line that it replaces in `old`, or else `line_end`."""
    if old.count("\r\n") in (0, old.count("\n")):
        return new.replace("\n", line_end)
    ends = re.findall("\r?\n", old)
    lines = split_lines(new)
    place = -1
    for index, origin in enumerate(origins(split_lines(with_lf(old)), lines)):
        place = place + 1 if origin is None else origin
        lines[index] = lines[index].replace("\n", ends[min(place, len(ends) - 1)])
    return "".join(lines)


def line_end_near(text: str, position: int) -> str:
    found = text.find("\n", position)
    end = found if found >= 0 else text.rfind("\n")
    return "\r\n" if end > 0 and text[end - 1] == "\r" else "\n"


def _occurrences(text: str, part: str, *, overlapping: bool) -> list[int]:
    """Where `part` starts. Only the second match may overlap, which is enough to show an ambiguity."""
    starts = []
    start = text.find(part)
    while start >= 0:
        starts.append(start)
        start = text.find(part, start + (1 if overlapping and len(starts) == 1 else len(part)))
    return starts


def _line_at(text: str, position: int) -> int:
    return text.count("\n", 0, position)


def _ambiguity(text: str, starts: list[int]) -> str:
    lines = ", ".join(str(_line_at(text, start) + 1) for start in starts[:5])
    return f"`old` matches {len(starts):,} places (lines {lines}{', …' if len(starts) > 5 else ''})."


def _loose_match(text: str, old: str, new: str) -> tuple[int, int, str]:
    """The one run of whole lines that differs from `old` in whitespace alone, and `new` fitted to it."""
    lines, old_lines = text.split("\n"), old.removesuffix("\n").split("\n")
    plain = squeezed(lines)
    starts = _occurrences(plain, squeezed(old_lines), overlapping=True) if old.strip() else []
    if not starts:
        raise NoMatchError("`old` is not in the file.", text, old)
    if len(starts) > 1:
        raise ToolError(f"Apart from whitespace, {_ambiguity(plain, starts)} Copy the text exactly.")

    first = _line_at(plain, starts[0])
    found = lines[first : first + len(old_lines)]
    start = sum(map(len, lines[:first])) + first
    end = start + len("\n".join(found))
    if old.endswith("\n"):
        if end < len(text):
            end += 1
        else:
            new = new.removesuffix("\n")

    indents: dict[str, set[str]] = {}
    for sent, actual in zip(old_lines, found, strict=True):
        if sent.strip():
            indents.setdefault(_indent(sent), set()).add(_indent(actual))
    new_lines = new.split("\n")
    widths = sorted({0, *(len(_indent(line)) for line in old_lines + new_lines if line.strip())})
    step = min((wider - width for width, wider in pairwise(widths)), default=1)
    for index, origin in enumerate(origins(old_lines, new_lines)):
        line = new_lines[index]
        if line.strip() and origin is None:
            new_lines[index] = _fitted(_indent(line), indents, step) + line.lstrip(" \t")
        elif origin is not None and (line or index < len(new_lines) - 1):
            new_lines[index] = found[origin]
    return start, end, "\n".join(new_lines)


def squeezed(lines: list[str]) -> str:
    return "\n" + "".join(" ".join(line.split()) + "\n" for line in lines)


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _fitted(sent: str, indents: dict[str, set[str]], step: int) -> str:
    """An indent in the file's style. `indents` maps those of `old`; `step` is the model's indent width."""
    unclear = ToolError("`old` is indented unlike the file. Read the file and copy the text exactly.")
    if len(indents.get(sent, ())) == 1:
        return min(indents[sent])
    if any(len(actual) > 1 for actual in indents.values()):
        raise unclear
    known = {old: min(actual) for old, actual in indents.items()}
    if all(old == actual for old, actual in known.items()):
        return sent

    # `old` has no such level. Extrapolate from its levels, if they follow one rule.
    ours, theirs = set("".join(known.values())) or set(sent), set(sent).union(*known)
    points = sorted((len(old), len(actual)) for old, actual in known.items())
    (low, base), (high, top) = points[0], points[-1]
    if high > low:
        scale = Fraction(top - base, high - low)
    elif ours == theirs:
        scale = Fraction(1)
    else:
        scale = Fraction(base, low) if low else Fraction(1, step)
    width = base + (len(sent) - low) * scale
    regular = scale > 0 and all(actual == base + (old - low) * scale for old, actual in points)
    if not regular or len(ours) > 1 or len(theirs) > 1 or width < 0 or width.denominator != 1:
        raise unclear
    return "".join(ours) * int(width)
