"""The block rule for tables, which loses no text to a pipe inside a cell."""

import re

from markdown_it import rules_block
from markdown_it.rules_block import StateBlock

from tuppence.ui.transcript.markup.fences import line_text
from tuppence.ui.transcript.markup.verbatim import MATH

# A noncharacter that stands for a pipe inside a cell while the row is split.
PIPE = "\ufdd3"

_MAX_COLUMNS = 24
_DIVIDER = re.compile(r"[-:|][-:|\s]++")
_BAR = re.compile(r"(?<!\\)\|")
_CODE = re.compile(r"(?<![`\\])(`++).+?(?<!`)\1(?!`)")


def table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    bars = state.src.count("|", state.bMarks[start], state.eMarks[start])
    if not 0 < bars <= _MAX_COLUMNS + 1 or start + 2 > end:
        return False
    if not _DIVIDER.fullmatch(divider := line_text(state, start + 1)):
        return False
    source, columns = state.src, len(_inner_bars(divider)) + 1
    pieces: list[str] = []
    done = 0
    for line in range(start, start + 1 if silent else end):
        if not (text := line_text(state, line)):
            break
        row = _row(text, columns, is_head=line == start)
        pieces += source[done : state.eMarks[line] - len(text)], row
        done = state.eMarks[line]
    state.src = "".join(pieces) + source[done:]  # of the same length, so the parser's offsets hold
    is_table = rules_block.table(state, start, end, silent)
    state.src = source
    return is_table


def _inner_bars(row: str) -> list[int]:
    return [bar.start() for bar in _BAR.finditer(row, 1, len(row.rstrip()) - 1)]


def _row(text: str, columns: int, is_head: bool) -> str:
    """Hide the pipes that do not divide cells. A row with the right number of cells is taken at its word."""
    text = MATH.sub(lambda math: math[0].replace("\\|", "\\" + PIPE), text) if "\\|" in text else text
    for span in (_CODE, MATH):
        if text.count("|") < columns or len(_inner_bars(text)) < columns:
            return text
        text = span.sub(lambda found: _BAR.sub(PIPE, found[0]), text)
    # The parser would drop surplus cells, so they join the last one.
    if not is_head and (surplus := _inner_bars(text)[columns - 1 :]):
        first, stop = surplus[0], surplus[-1] + 1
        return text[:first] + _BAR.sub(PIPE, text[first:stop]) + text[stop:]
    return text
