"""Markdown's block structure, flattened into rows that remember their source lines."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from msgspec.structs import replace

from tuppence.ui.transcript.markup.fences import fence, formula
from tuppence.ui.transcript.markup.tables import PIPE, table
from tuppence.ui.transcript.rows import (
    LIST,
    QUOTE,
    ROW_CHARS,
    ROW_LINES,
    Code,
    Divider,
    Paragraph,
    Prose,
    Row,
    Table,
    chunks,
)

# A noncharacter that starts each further piece of a line too long to parse at once.
CONTINUED = "\ufdd2"
_SEAM = re.compile(rf"(?:\n|^)[ \t>]*{CONTINUED}")
_UNDERLINE_OR_BLANK = re.compile(r"\n[ \t>]*+([-=]*+)[ \t]*+$", re.MULTILINE)

_TABLE_ROWS = 8
_MAX_LEVEL = 24
_MAX_PARAGRAPH = 4000
_BULLETS = "•◦▪"
_BOXES = "☐☑"

_BlockRule = Callable[[StateBlock, int, int, bool], bool]


def _shallow(rule: _BlockRule) -> _BlockRule:
    """Deeper containers stay text. The parser's own nesting limit would drop them."""
    return lambda state, start, end, silent: (
        (silent or state.level < _MAX_LEVEL) and rule(state, start, end, silent)
    )


def _underlined_heading(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The parser's rule reads each paragraph a second time, so it runs only if an underline may follow."""
    found = _UNDERLINE_OR_BLANK.search(state.src, state.eMarks[start])
    return bool(found and found[1]) and rules_block.lheading(state, start, end, silent)


# Link definitions stay text, since they could change rows that are already final.
_PARSER = MarkdownIt("js-default", {"tasklists": True}).disable(
    ["inline", "text_join", "reference", "html_block"]
)
_PARSER.block.ruler.at("table", table, {"alt": ["paragraph"]})
_PARSER.block.ruler.at("lheading", _underlined_heading)
_PARSER.block.ruler.at("fence", fence, {"alt": ["paragraph", "blockquote", "list"]})
_PARSER.block.ruler.after("fence", "formula", formula, {"alt": ["paragraph", "blockquote"]})
_PARSER.block.ruler.at("list", _shallow(rules_block.list_block), {"alt": ["paragraph", "blockquote"]})
_PARSER.block.ruler.at(
    "blockquote", _shallow(rules_block.blockquote), {"alt": ["paragraph", "blockquote", "list"]}
)


class Leaf(NamedTuple):
    row: Row
    line: int
    openers: tuple[int, ...]  # the first lines of its containers and, last, of its own block
    number: int | None  # of its top-level list item
    spare: range = range(0)  # source lines up to its end whose removal leaves the rest parsed the same


def leaves(source: str, nest: str, first_number: int | None) -> Iterator[Leaf]:
    """`first_number` numbers the first item when `source` starts in the middle of a list."""
    openers: list[int] = []
    numbers: list[int | None] = []
    marker = ""
    tokens = iter(_PARSER.parse(source))

    def leaf(row: Row, start: int, line: int, spare: range = range(0)) -> Leaf:
        return Leaf(row, line, (*openers, start), numbers[0] if numbers else None, spare)

    for token in tokens:
        kind = token.type
        start = token.map[0] if token.map else 0
        if marker and kind not in ("paragraph_open", "heading_open"):
            yield leaf(_prose(Paragraph("", nest, marker, lead="\n")), openers[-1], openers[-1])
            marker = ""
        match kind:
            case "bullet_list_open":
                numbers.append(None)
            case "ordered_list_open":
                resumed = first_number if start == 0 and not openers else None
                numbers.append((int(token.attrs.get("start", 1)) if resumed is None else resumed) - 1)
            case "bullet_list_close" | "ordered_list_close":
                numbers.pop()
            case "list_item_open":
                if (number := numbers[-1]) is None:
                    marker = _BULLETS[nest.count(LIST) % len(_BULLETS)]
                else:
                    numbers[-1] = number + 1
                    marker = f"{number + 1}."
                if "checked" in token.meta:
                    box = _BOXES[token.meta["checked"]]
                    marker = box if number is None else f"{marker} {box}"
                nest += LIST
                openers.append(start)
            case "blockquote_open":
                nest += QUOTE
                openers.append(start)
            case "list_item_close" | "blockquote_close":
                nest = nest[:-1]
                openers.pop()
            case "paragraph_open" | "heading_open":
                heading = int(token.tag[1]) if kind == "heading_open" else 0
                opens_quote = (QUOTE, start) in zip(reversed(nest), reversed(openers), strict=False)
                shape = Paragraph("", nest, marker, heading, opens_quote=opens_quote)
                for paragraph in _paragraphs(next(tokens).content, shape):
                    yield leaf(_prose(paragraph), start, start)
                marker = ""
            case "hr":
                yield leaf(Divider(), start, start)
            case "fence" | "code_block" | "table_open":
                slices = _table(tokens, nest) if kind == "table_open" else _code(token, nest)
                body = start + (kind != "code_block")
                for row, offset, spare in _with_spare_lines(slices, token.meta.get("open")):
                    line = start if row.first else body + offset
                    yield leaf(row, start, line, range(body + spare.start, body + spare.stop))


def _with_spare_lines(
    slices: Iterable[tuple[Code | Table, range]], fences: Sequence[object] | None
) -> Iterator[tuple[Code | Table, int, range]]:
    """Rows in the middle of a block are spare if the same `fences` are open before and after them."""
    kept: list[tuple[object, int]] = []  # the open fences and the line, after each row that is not spare
    for row, span in slices:
        spare = range(0)
        if not row.last:
            after = fences and fences[span.stop]
            same = next((index for index, (before, _) in enumerate(kept) if before == after), None)
            if same is None:
                kept.append((after, span.stop))
            else:
                spare = range(kept[same][1], span.stop)
                del kept[same + 1 :]
        yield row, span.start, spare


def _prose(paragraph: Paragraph) -> Prose:
    return Prose((paragraph,), lead=paragraph.lead)


def _mended(text: str) -> str:
    return _SEAM.sub("", text) if CONTINUED in text else text


def _paragraphs(content: str, shape: Paragraph) -> Iterator[Paragraph]:
    lead = "" if content.startswith(CONTINUED) else "\n" if shape.marker else "\n\n"
    source = _mended(content)
    if len(source) <= _MAX_PARAGRAPH and source.count("\n") <= 2 * ROW_LINES:
        yield replace(shape, source=source, lead=lead)
        return
    for index, (seam, text, _) in enumerate(chunks(source)):
        first = replace(shape, source=text, heading=0, literal=True, lead=lead)
        yield Paragraph(text, shape.nest, literal=True, lead=seam) if index else first


def _spans(sizes: list[int], most: int) -> Iterator[range]:
    """Group lines into rows. No boundary depends on the lines after it."""
    start = total = 0
    for end, size in enumerate(sizes, 1):
        total += size
        if end - start == most or total >= ROW_CHARS or end == len(sizes):
            yield range(start, end)
            start, total = end, 0


def _code(token: Token, nest: str) -> Iterator[tuple[Code, range]]:
    lines = token.content.removesuffix("\n").split("\n")
    language = token.info.strip().partition(" ")[0][:40]
    for span in _spans([len(line) for line in lines], ROW_LINES):
        text = "\n".join(lines[span.start : span.stop])
        first, last = span.start == 0, span.stop == len(lines)
        lead = "\n\n" if first else "" if _SEAM.match(text) else "\n"
        yield Code(_mended(text), language, nest, first=first, last=last, lead=lead), span


def _table(tokens: Iterator[Token], nest: str) -> Iterator[tuple[Table, range]]:
    lines: list[list[str]] = []
    alignments = []
    for token in takewhile(lambda token: token.type != "table_close", tokens):
        if token.type == "tr_open":
            lines.append([])
        elif token.type == "th_open":
            alignments.append(str(token.attrs.get("style", "left")).removeprefix("text-align:"))
        elif token.type == "inline":
            lines[-1].append(_mended(token.content).replace(PIPE, "|"))
    weights: tuple[int, ...] = ()
    for span in _spans([sum(map(len, line)) for line in lines], _TABLE_ROWS):
        cells = tuple(map(tuple, lines[span.start : span.stop]))
        # The first rows set the widths, so that columns hold still while the rest arrives.
        weights = weights or tuple(
            min(max(*map(len, column), 4), 40) + 4 for column in zip(*cells, strict=True)
        )
        first, last = span.start == 0, span.stop == len(lines)
        lead = "\n\n" if first else "\n"
        yield Table(cells, tuple(alignments), weights, nest, first=first, last=last, lead=lead), span
