"""Where a query occurs in a chat, in the text as it is shown with everything unfolded."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import zip_longest

from tuppence.store.searchable import folded, offsets, searchable
from tuppence.ui.transcript.model import Point, TranscriptModel
from tuppence.ui.transcript.rows import Place, Row
from tuppence.ui.transcript.sections import EVERYTHING
from tuppence.ui.transcript.widgets.documents import row_text

_WORD = re.compile(r"[^\W\d_]+")


class Matches:
    """Keeps the text of the messages that it has read, so that the next query is quick."""

    def __init__(self, model: TranscriptModel) -> None:
        self.query = ""
        self.counts: dict[int, int] = {}  # hits by entry, for the entries that have any
        self._model = model
        self._sources: dict[int, str] = {}
        self._rows: dict[int, list[tuple[Place, str, str]]] = {}  # each text with the row that continues it

    def look_for(self, query: str) -> None:
        self.query, self.counts = folded(query), {}
        self._words = _WORD.findall(self.query)

    def count(self, entry: int) -> Iterator[None]:
        """Count hits in short steps. Markdown is slow to parse, so skip messages that lack the words."""
        if entry not in self._rows:
            if entry not in self._sources:
                self._sources[entry] = folded(searchable(self._model.messages[entry]))
            if not all(word in self._sources[entry] for word in self._words):
                return
            yield from self._read(entry)
        if count := sum(text.count(self.query) for _, text in self._texts(entry)):
            self.counts[entry] = count

    def within(self, entry: int) -> list[Point]:
        texts = self._texts(entry)
        return [Point(place, offset) for place, text in texts for offset in offsets(text, self.query)]

    def rank(self, hit: Point) -> int:
        earlier = sum(count for entry, count in self.counts.items() if entry < hit.place.entry)
        return earlier + self.within(hit.place.entry).index(hit) + 1

    def beside(self, hit: Point, step: int) -> Point:
        """The next hit or, with a step of -1, the one before. It wraps around at the ends."""
        near = self.within(hit.place.entry)
        if 0 <= (index := near.index(hit) + step) < len(near):
            return near[index]
        entries = sorted(self.counts)
        entry = entries[(entries.index(hit.place.entry) + step) % len(entries)]
        return self.within(entry)[0 if step > 0 else -1]

    def _texts(self, entry: int) -> Iterator[tuple[Place, str]]:
        for place, text, rest in self._rows[entry]:
            yield place, text + rest[: len(self.query) - 1]

    def _read(self, entry: int) -> Iterator[None]:
        found = []
        for number, section in enumerate(self._model.build(entry, EVERYTHING)):
            while section.loading:
                section.step()
                yield
            texts = []
            for row in section.rows:
                texts.append(folded(row_text(row)))
                yield
            rests = ("" if row.lead else text for row, text in zip(section.rows[1:], texts[1:], strict=True))
            for index, (text, rest) in enumerate(zip_longest(texts, rests, fillvalue="")):
                found.append((Place(entry, number, index), text, rest))
        self._rows[entry] = found


def span_of(row: Row, offset: int, query: str) -> tuple[int, int]:
    """In UTF-16 units, as Qt counts."""
    text = row_text(row)
    return _units(text[:offset]), _units(text[: offset + len(query)])


@lru_cache(maxsize=128)
def spans_in(row: Row, query: str) -> tuple[tuple[int, int], ...]:
    text = folded(row_text(row))
    starts = (_units(text[:offset]) for offset in offsets(text, query))
    return tuple((start, start + _units(query)) for start in starts)


def _units(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2
