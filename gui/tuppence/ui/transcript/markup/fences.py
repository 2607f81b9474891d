"""Block rules for fences within a Markdown example, and for formulas on lines of their own.

Neither looks past the line that ends its block, so streamed rows never have to be taken back.
"""

import re
from collections.abc import Iterator

from markdown_it import rules_block
from markdown_it.rules_block import StateBlock

_FENCE = re.compile(r"(`{3,}+|~{3,}+)\s*+([^`]*)")
_MARKDOWN = re.compile(r"\s*(?:md|markdown)(?!\S)", re.IGNORECASE)
# An opener alone, or before something that looks like TeX and does not end on that line.
_FORMULA = re.compile(r"\$\$(?!.*\$)(?:\s*$|.*[\\=^_])|\\\[(?!.*\\\])(?:\s*$|(?=[\s\\]).*[\\=^_])")


def fence(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """In an `md` block, a fence that names a language opens an inner block, which takes the next end.

    The token's `meta["open"]` lists the fences that are open before each line of its content.
    """
    if not rules_block.fence(state, start, end, silent):
        return False
    if silent or not _MARKDOWN.match((token := state.tokens[-1]).info):
        return True
    fences: tuple[tuple[str, bool], ...] = ((token.markup, True),)  # each with whether it holds Markdown
    token.meta["open"] = history = []
    stop = state.line = start + 1
    for line, text in _lines_after(state, start, end):
        history.append(fences)
        state.line = line + 1
        marks, holds_markdown = fences[-1]
        if text.startswith(marks) and not state.is_code_block(line) and (found := _FENCE.fullmatch(text)):
            if not found[2]:
                fences = fences[:-1]
            elif holds_markdown:
                fences += ((found[1], bool(_MARKDOWN.match(found[2]))),)
        if not fences:
            break
        stop = line + 1
    token.content = state.getLines(start + 1, stop, state.sCount[start], True)
    token.map = [start, state.line]
    return True


def formula(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Shown as code, since its lines may start with `-`, `+`, `>` or `=`. As in TeX, a blank line ends it."""
    opening = _FORMULA.match(state.src, state.bMarks[start] + state.tShift[start], state.eMarks[start])
    if not opening or state.is_code_block(start):
        return False
    closer = "$$" if opening[0].startswith("$") else "\\]"
    if silent:  # `$$` may instead end a formula that began within the paragraph
        return (
            state.src.count(closer, state.bMarks[state.line], state.bMarks[start]) % 2 == 0 or closer != "$$"
        )
    state.line = start + 1
    for line, text in _lines_after(state, start, end):
        if not text or _FENCE.match(text):
            break
        state.line = line + 1
        if closer in text:
            break
    token = state.push("code_block", "code", 0)
    token.info, token.map = "latex", [start, state.line]
    token.content = state.getLines(start, state.line, state.sCount[start], True)
    return True


def line_text(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]


def _lines_after(state: StateBlock, start: int, end: int) -> Iterator[tuple[int, str]]:
    """The following lines of the same list item or quote."""
    for line in range(start + 1, end):
        if (text := line_text(state, line)) and state.sCount[line] < state.blkIndent:
            return
        yield line, text
