"""A text of any size as numbered rows. Reaching a row costs only its page."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from tuppence.workspace.disk.threads import stop_if_cancelled

MOST_MATCHES = 100_000
ROW_LENGTH = 500  # a longer line takes several rows
_PAGE_CHARACTERS, _PAGE_LINES = 100_000, re.compile(r"(?:.*+\n){2500}")
_SEAM = re.compile(r"\n\n(?=\S)")
_ROW = re.compile(rf".{{0,{ROW_LENGTH}}}\n|.{{1,{ROW_LENGTH}}}")


class TextRow(NamedTuple):
    start: int  # in the whole text
    text: str  # without its line end
    line: int  # from 1
    continues: bool  # whether its line began in an earlier row

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class TextPage(NamedTuple):
    text: str
    start: int
    first_row: int
    first_line: int
    continues: bool


class PagedText:
    def __init__(self, pieces: Iterable[str] = ()) -> None:
        self.pages: list[TextPage] = []
        self.length = self.row_count = 0
        line, continues = 1, False
        for text in _pages(pieces):
            self.pages.append(TextPage(text, self.length, self.row_count, line, continues))
            self.length += len(text)
            self.row_count += len(_ROW.findall(text)) or 1
            line, continues = line + text.count("\n"), not text.endswith("\n")
        self.line_count = line if continues else line - 1
        self.rows_of = lru_cache(maxsize=4)(_rows_of)

    def page_of(self, row: int) -> TextPage:
        return self._page("first_row", row)

    def row(self, number: int) -> TextRow:
        page = self.page_of(number)
        return self.rows_of(page)[number - page.first_row]

    def row_at(self, offset: int) -> int:
        page = self._page("start", offset)
        return page.first_row + bisect_right(self.rows_of(page), offset, key=attrgetter("start")) - 1

    def start_of(self, line: int) -> int:
        """Where the line starts, or the last line if there are fewer."""
        line = max(1, min(line, self.line_count))
        at = bisect_right(self.pages, (line, False), key=attrgetter("first_line", "continues")) - 1
        return next(row.start for row in self.rows_of(self.pages[at]) if row.line == line)

    def between(self, start: int, end: int) -> str:
        pages = self.pages[bisect_right(self.pages, start, key=attrgetter("start")) - 1 :]
        return "".join(it.text[max(0, start - it.start) : end - it.start] for it in pages if it.start < end)

    def find(self, wanted: str) -> "array[int]":
        """Where the first `MOST_MATCHES` matches start, in any letter case. Call it from a thread."""
        pattern, found, free = re.compile(re.escape(wanted), re.IGNORECASE), array("q"), 0
        for page in self.pages if wanted else ():
            stop_if_cancelled()
            text = self.between(page.start, page.start + len(page.text) + len(wanted) - 1)
            for match in pattern.finditer(text, max(0, free - page.start)):
                found.append(page.start + match.start())
                free = page.start + match.end()
                if len(found) == MOST_MATCHES:
                    return found
        return found

    def _page(self, field: str, value: int) -> TextPage:
        return self.pages[bisect_right(self.pages, value, key=attrgetter(field)) - 1]


def _rows_of(page: TextPage) -> list[TextRow]:
    rows, start, line, continues = [], page.start, page.first_line, page.continues
    for text in _ROW.findall(page.text) or [""]:
        rows.append(TextRow(start, text.removesuffix("\n"), line, continues))
        start, continues = start + len(text), not text.endswith("\n")
        line += not continues
    return rows


def _pages(pieces: Iterable[str]) -> Iterator[str]:
    rest = ""
    for piece in pieces:
        text, start = rest + piece, 0
        while (end := _page_end(text, start)) < len(text):
            yield text[start:end]
            start = end
        rest = text[start:]
    yield rest


def _page_end(text: str, start: int) -> int:
    """Each page is coloured alone, so it ends where a definition, or at least a line, is likely to start."""
    end = start + _PAGE_CHARACTERS
    if lines := _PAGE_LINES.match(text, start, end):
        end = lines.end()
    if end >= len(text):
        return len(text)
    seams = [match.end() for match in _SEAM.finditer(text, (start + end) // 2, end)]
    return seams[-1] if seams else text.rfind("\n", start, end) + 1 or end
