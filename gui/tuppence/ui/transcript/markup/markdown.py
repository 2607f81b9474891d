"""Markdown parsed a little at a time, so that a step costs the same however long the text is."""

import re

from tuppence.core.text import break_point
from tuppence.ui.transcript.markup.blocks import CONTINUED, Leaf, leaves
from tuppence.ui.transcript.markup.tables import PIPE
from tuppence.ui.transcript.rows import ROW_CHARS, Prose, Row

_MAX_LINE = 2000
_STEP_LINES = 40
_TAIL_LINES = 128
_TAIL_CHARS = 16_000
_ROW_PARAGRAPHS = 8

_LINE_END = re.compile(r"\r\n?|\n")
_INDENT = re.compile(r"[ \t>]{0,80}")
# A partial fence, rule or list marker is held back, since it would flash as something else.
_ONLY_MARKUP = re.compile(r"[\s`~|:=*#>+_-]*(\d+\.?)?")


class MarkdownStream:
    """Keeps only a tail of source lines whose meaning may yet change; the rows before it are final.

    However the text is sliced, the same rows come out.
    """

    def __init__(self, nest: str = "") -> None:
        self.rows: list[Row] = []
        self.final = 0  # how many of `rows` will not change
        self._nest = nest
        self._fed: list[str] = []
        self._unread = ""
        self._offset = 0
        self._indent = ""  # what the next piece of an overlong line starts with
        self._tail: list[str] = []
        self._done = 0  # leaves that start before this line of the tail are in `rows` for good
        self._number: int | None = None
        self._last: list[Row] = []  # the newest settled row, which may yet take in more prose
        self._ended = False
        self.busy = False

    def feed(self, text: str) -> None:
        self._fed.append(text)
        self.busy = True

    def end(self) -> None:
        self._ended = self.busy = True

    def step(self) -> None:
        if self._fed:
            self._unread = self._unread[self._offset :] + "".join(self._fed)
            self._offset = 0
            self._fed.clear()
        self.busy = self._read_lines()
        partial = "" if self.busy else self._unread[self._offset :].removesuffix("\r")
        if _ONLY_MARKUP.fullmatch(partial):
            partial = ""
        source = "".join(self._tail) + (partial and self._indent + _without_marks(partial))
        found = list(leaves(source, self._nest, self._number))
        fresh = [leaf for leaf in found if leaf.line >= self._done]
        finished = self._ended and not self.busy
        settled = self._settle_all(fresh) if finished else self._settle(found, fresh)

        del self.rows[self.final :]
        rows = _merged(self._last, fresh[:settled])
        self.final += len(rows) if finished else len(rows[:-1])
        self._last = [] if finished else rows[-1:]
        self.rows += _merged(rows, fresh[settled:])

    def _is_full(self) -> bool:
        return len(self._tail) >= _TAIL_LINES or sum(map(len, self._tail)) >= _TAIL_CHARS

    def _read_lines(self) -> bool:
        """Move one step's whole lines to the tail. Return whether more may be waiting."""
        text, first = self._unread, self._offset
        for _ in range(_STEP_LINES):
            start = self._offset
            found = _LINE_END.search(text, start, start + _MAX_LINE + 2)
            if found and found.start() - start <= _MAX_LINE:
                if found.group() == "\r" and found.end() == len(text) and not self._ended:
                    return False
                end, self._offset = found.span()
            elif len(text) - start > _MAX_LINE:
                end = self._offset = break_point(text, start, _MAX_LINE)
            elif self._ended and start < len(text):
                end = self._offset = len(text)
            else:
                return False
            self._tail.append(self._indent + _without_marks(text[start:end]) + "\n")
            if end < self._offset:
                self._indent = ""
            elif not self._indent and (indent := _INDENT.match(text, start)):
                self._indent = indent.group() + CONTINUED
            if self._is_full() or self._offset - first > 2 * _MAX_LINE:
                break
        return True

    def _settle(self, found: list[Leaf], fresh: list[Leaf]) -> int:
        """Drop the lines that later text cannot affect. Returns how many of `fresh` are now settled."""
        # The next line can still turn a line into a table's head, so a leaf is certain only after two.
        certain = [leaf for leaf in fresh if leaf.line + 2 <= len(self._tail)]
        if not certain:
            return self._settle_all(fresh) if self._is_full() else 0
        edge, lines = certain[-1], self._tail
        spare = {line for leaf in found if leaf.line < edge.line for line in leaf.spare}

        def keep(opening: list[str], start: int) -> None:
            before = [lines[line] for line in range(start, edge.line) if line not in spare]
            self._tail = opening + before + lines[edge.line :]
            self._done = len(opening) + len(before)

        self._number = edge.number
        keep([], edge.openers[0])
        if self._is_full():  # one very long list item or quote: keep only the lines that open it
            start = edge.openers[-1]
            keep(
                [text for line in sorted(set(edge.openers) - {start}) for text in (lines[line], "\n")], start
            )
        if self._is_full():
            return self._settle_all(fresh)
        return sum(leaf.line < edge.line for leaf in fresh)

    def _settle_all(self, fresh: list[Leaf]) -> int:
        self._tail, self._done, self._number = [], 0, None
        return len(fresh)


def _without_marks(text: str) -> str:
    return text.replace(CONTINUED, "\ufffd").replace(PIPE, "\ufffd")


def _merged(rows: list[Row], more: list[Leaf]) -> list[Row]:
    """Short paragraphs share a row, which keeps the widgets few."""
    rows = rows.copy()
    for leaf in more:
        row, last = leaf.row, rows[-1] if rows else None
        if isinstance(row, Prose) and isinstance(last, Prose) and row.lead:
            both = last.paragraphs + row.paragraphs
            if len(both) <= _ROW_PARAGRAPHS and sum(len(each.source) for each in both) <= ROW_CHARS // 2:
                rows[-1] = Prose(both, lead=last.lead)
                continue
        rows.append(row)
    return rows
