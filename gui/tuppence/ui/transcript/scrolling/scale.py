"""The scrollbar's scale: measured heights where they are known, and guesses for the rest."""

from collections.abc import Iterable

from tuppence.core.messages import AssistantMessage, ToolResult
from tuppence.ui.transcript.model import Anchor, TranscriptModel
from tuppence.ui.transcript.rows import Code, Diff, Place, Plain, Prose, Row, Table
from tuppence.ui.transcript.sections import Section

_USUAL_HEIGHT = 90
_LINE_HEIGHT = 21
_LINE_CHARS = 110
_SHORT_CHAT = 40  # so few messages that one long one decides the scale
_MAX_KNOWN = 1000
_MAX_GUESSED_ROWS = 200


def _text_height(text: str) -> int:
    return _LINE_HEIGHT * (1 + text.count("\n") + len(text) // _LINE_CHARS)


def _guess(row: Row) -> int:
    match row:
        case Prose(paragraphs):
            return sum(_text_height(paragraph.source) + 8 for paragraph in paragraphs)
        case Code(text) | Plain(text):
            return _LINE_HEIGHT * max(1 + text.count("\n"), len(text) // _LINE_CHARS)
        case Diff(hunk):
            return _LINE_HEIGHT * len(hunk.lines)
        case Table(cells):
            return (_LINE_HEIGHT + 10) * len(cells)
    return _LINE_HEIGHT + 8


def _heights(section: Section) -> list[int]:
    rows = section.rows
    if len(rows) > _MAX_GUESSED_ROWS:  # each is under a pixel of the bar, so they can count alike
        return [10 * _LINE_HEIGHT] * len(rows)
    return [section.heights.get(index) or _guess(row) for index, row in enumerate(rows)]


class Scale:
    def __init__(self, model: TranscriptModel) -> None:
        self._model = model
        self._known: dict[int, int] = {}
        if len(model.messages) <= _SHORT_CHAT:
            for index in range(len(model.messages)):
                message = model.messages[index]
                if isinstance(message, AssistantMessage):
                    self._known[index] = _text_height(message.text)
                elif isinstance(message, ToolResult):
                    self._known[index] = _text_height("")

    def learn(self, places: Iterable[Place]) -> None:
        if len(self._known) > _MAX_KNOWN:
            self._known.clear()
        if entries := [place.entry for place in places]:
            self._known |= dict.fromkeys(range(entries[0], entries[-1]), 0)  # some have no rows
            for index in set(entries):
                self._known[index] = sum(sum(_heights(section)) for section in self._model.entry(index))

    def total(self) -> int:
        return self._start(len(self._model))

    def position(self, anchor: Anchor) -> int:
        entry, section, row = anchor.place
        heights = [_heights(each) for each in self._model.entry(entry)]
        above = sum(map(sum, heights[:section])) + sum(heights[section][:row])
        return self._start(entry) + above - round(anchor.y)

    def locate(self, position: int) -> tuple[Place | None, float]:
        """The row at `position`, and the share of it that lies above."""
        entry, rest = 0, float(position)
        for index, height in sorted(self._known.items()):
            if rest < (index - entry) * _USUAL_HEIGHT:
                break
            entry, rest = index, rest - (index - entry) * _USUAL_HEIGHT
            if rest < height:
                return self._within(entry, rest / height)
            entry, rest = entry + 1, rest - height
        skipped, share = divmod(rest / _USUAL_HEIGHT, 1)
        return self._within(entry + int(skipped), share)

    def _within(self, entry: int, share: float) -> tuple[Place | None, float]:
        if entry < len(self._model):
            heights = [_heights(section) for section in self._model.entry(entry)]
            rest = share * sum(map(sum, heights))
            for section, rows in enumerate(heights):
                for row, height in enumerate(rows):
                    if rest < height:
                        return Place(entry, section, row), rest / height
                    rest -= height
        return self._model.before(Place(entry + 1, 0, 0)), 1

    def _start(self, entry: int) -> int:
        known = [height for index, height in self._known.items() if index < entry]
        return sum(known) + (entry - len(known)) * _USUAL_HEIGHT
