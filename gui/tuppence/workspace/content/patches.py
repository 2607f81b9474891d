"""Reads OpenAI's patch format, and applies a file's hunks by the rules of an edit."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate, islice

from msgspec import Struct

from tuppence.core.errors import ToolError
from tuppence.core.text import shortened
from tuppence.workspace.content.edits import NoMatchError, line_end_near, replaced, squeezed, with_lf
from tuppence.workspace.disk.textfile import split_lines
from tuppence.workspace.disk.threads import stop_if_cancelled

BEGIN, END = "*** Begin Patch", "*** End Patch"
MOST_FILES = 200
_SHAPE = (
    f"A patch looks like this:\n{BEGIN}\n*** Update File: PATH\n@@\n kept line\n-old line\n+new line\n{END}"
)
_SECTION = re.compile(r"\*\*\* (Add|Delete|Update) File: *(\S.*)")
_MOVE = re.compile(r"\*\*\* Move to: *(\S.*)")
_NUMBERED = re.compile(r"@@ -\d+(,\d+)? \+\d+(,\d+)? @@")  # as in a unified diff


class PatchHunk(Struct):
    anchors: list[str] = []  # lines to find first, each below the one before
    lines: list[str] = []  # each starts with " ", "-" or "+"
    at_end: bool = False


class PatchSection(Struct):
    action: str  # "Add", "Delete" or "Update"
    path: str
    destination: str = ""
    hunks: list[PatchHunk] = []

    @property
    def content(self) -> str:
        """Of an added file."""
        return "".join(_side([line for hunk in self.hunks for line in hunk.lines], "+"))


def sections_in(patch: str) -> list[PatchSection]:
    lines = with_lf(patch).strip().split("\n")
    if lines[0].strip() != BEGIN or lines[-1].strip() != END:
        raise ToolError(f"The patch must start with {BEGIN} and end with {END}. {_SHAPE}")
    sections: list[PatchSection] = []
    blanks = 0  # an empty line is a kept one that lost its space, unless it ends a hunk
    for number, line in enumerate(lines[1:-1], 2):
        if header := _SECTION.fullmatch(line.rstrip()):
            if header[1] == "Add" and sections[-1:] == [PatchSection("Delete", header[2])]:
                sections.pop()  # together they replace the file
            sections.append(PatchSection(header[1], header[2]))
        elif line and not (sections and _take(sections[-1], line, blanks)):
            raise ToolError(f"Line {number} of the patch is out of place: {shortened(line, 80)!r}. {_SHAPE}")
        blanks = 0 if line else blanks + 1
    if not 0 < len(sections) <= MOST_FILES:
        raise ToolError(f"A patch changes 1 to {MOST_FILES} files. {_SHAPE}")
    return sections


def _take(section: PatchSection, line: str, blanks: int) -> bool:
    """Add the line to the section. False if it cannot be there."""
    hunks, is_update = section.hunks, section.action == "Update"
    if is_update and (move := _MOVE.fullmatch(line.rstrip())) and not (hunks or section.destination):
        section.destination = move[1]
    elif is_update and line.startswith("@@"):
        if not hunks or hunks[-1].lines:
            hunks.append(PatchHunk())
        if not _NUMBERED.match(line) and (
            anchor := line.removeprefix("@@").rstrip().removesuffix("@@").strip()
        ):
            hunks[-1].anchors.append(anchor)
    elif hunks and line.rstrip() == "*** End of File":
        hunks[-1].at_end = True
    elif line[0] in {"Update": " -+", "Add": "+"}.get(section.action, "") and not (
        hunks and hunks[-1].at_end
    ):
        if not hunks:
            hunks.append(PatchHunk())
        hunks[-1].lines += [" " if is_update else "+"] * (blanks if hunks[-1].lines else 0) + [line]
    else:
        return False
    return True


def patched(text: str, hunks: list[PatchHunk]) -> str:
    """Each hunk is sought below the one before. A last line without a line end stays so."""
    lacking = line_end_near(text, len(text)) if text and not text.endswith("\n") else ""
    file = _Lines(text + lacking)
    pieces, position = list[str](), 0
    for number, hunk in enumerate(hunks, 1):
        stop_if_cancelled()
        # The next hunk may share the kept lines at the end of this one.
        used = hunk.lines[: max((at for at, it in enumerate(hunk.lines, 1) if it[0] != " "), default=0)]
        old, new = _side(used, "-"), "".join(_side(used, "+"))
        try:
            start = file.place_of(hunk, position)
            found = "".join(file.lines[start : start + len(old)])
            piece = replaced(found, "".join(old), new) if old else new.replace("\n", file.line_end_at(start))
        except ToolError as error:
            error.args = (f"Hunk {number}: {error}",)
            raise
        pieces += [*file.lines[position:start], piece]
        position = start + len(old)
    result = "".join(pieces + file.lines[position:])
    return result.removesuffix("\n").removesuffix("\r") if lacking else result


def _side(lines: list[str], sign: str) -> list[str]:
    return [f"{line[1:]}\n" for line in lines if line[0] in (" ", sign)]


class _Index:
    """Finds runs of whole lines in linear time."""

    def __init__(self, lines: list[str]) -> None:
        self._text = "\n" + "".join(lines)
        self._offsets = [0, *accumulate(map(len, lines))]

    def places(self, part: str, start: int) -> Iterator[int]:
        """The lines, from `start` on, at which `part` begins."""
        found = self._text.find(f"\n{part}", self._offsets[start])
        while found >= 0:
            yield bisect_left(self._offsets, found)
            found = self._text.find(f"\n{part}", found + 1)


class _Lines:
    def __init__(self, text: str) -> None:
        self._text, self.lines = with_lf(text), split_lines(text)
        self._exact = _Index(split_lines(self._text))
        self._loose = _Index(split_lines(squeezed(self.lines)[1:]))

    def line_end_at(self, index: int) -> str:
        return line_end_near("".join(self.lines[max(index - 1, 0) : index + 1]), 0)

    def place_of(self, hunk: PatchHunk, position: int) -> int:
        """The hunk must fit one place only. Below an anchor that is unique, the first place is meant."""
        old = _side(hunk.lines, "-")
        start, is_pinned = self._anchored(hunk.anchors, position)
        if hunk.at_end or not (old or hunk.anchors):
            start, is_pinned = max(len(self.lines) - len(old), position), True
        elif not old:
            if not is_pinned:
                raise ToolError("Its @@ line is in the file more than once. Add kept lines to the hunk.")
            start += 1
        start = max(start, position)
        if not old:
            return start
        loose = list(islice(self._loose.places(squeezed(old)[1:], start), 1 if is_pinned else 5))
        if not loose:
            below = f" below line {start}" if start else ""
            raise NoMatchError(
                f"Its kept and removed lines are not in the file{below}.", self._text, "".join(old)
            )
        places = (
            loose if len(loose) == 1 else list(islice(self._exact.places("".join(old), start), 5)) or loose
        )
        if len(places) > 1:
            lines = ", ".join(str(it + 1) for it in places)
            raise ToolError(
                f"It fits several places (lines {lines}). Add kept lines, or a unique line after @@."
            )
        return places[0]

    def _anchored(self, anchors: list[str], position: int) -> tuple[int, bool]:
        """The last anchor's line, and whether any anchor is unique."""
        start, is_pinned = position, False
        for depth, anchor in enumerate(anchors):
            whole = squeezed([anchor])[1:]
            # An anchor may be just a line's start. The first may lie above the previous hunk, in one class.
            tries = ((it, at) for it in (whole, whole[:-1]) for at in ((start,) if depth else (start, 0)))
            found = (list(islice(self._loose.places(*it), 2)) for it in tries)
            if not (places := next(filter(None, found), None)):
                raise NoMatchError("The line after its @@ is not in the file.", self._text, anchor)
            start, is_pinned = places[0], is_pinned or len(places) == 1
        return start, is_pinned
