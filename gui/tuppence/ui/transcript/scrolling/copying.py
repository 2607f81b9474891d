"""A selection as plain text, whether or not its rows are in sight."""

from collections.abc import Iterator

from PySide6.QtGui import QTextDocument

from tuppence.ui.transcript.model import Point, TranscriptModel
from tuppence.ui.transcript.rows import Code, Disclosure, Fold, Place, Prose, Row, Table
from tuppence.ui.transcript.widgets.base import END
from tuppence.ui.transcript.widgets.documents import (
    BLOCK_END,
    CELL_START,
    LINE_BREAK,
    TABLE_END,
    RowTheme,
    Writer,
)

# Rendering more would take many seconds, so a longer selection copies the messages' source.
_MAX_RENDERED_ENTRIES = 200


def span_in(place: Place, start: Point, end: Point) -> tuple[int, int] | None:
    """The offsets between which a selection covers a row."""
    span = start.offset if place == start.place else 0, end.offset if place == end.place else END
    return span if start.place <= place <= end.place and span[0] < span[1] else None


def selected_text(model: TranscriptModel, theme: RowTheme, start: Point, end: Point) -> Iterator[str]:
    """The text in pieces, each quick to make."""
    document = QTextDocument()
    document.setUndoRedoEnabled(False)
    first, last = start.place.entry, end.place.entry
    begun = False
    for entry in range(first, last + 1):
        if entry >= len(model):
            return
        if first < entry < last and last - first > _MAX_RENDERED_ENTRIES:
            text = model.source(entry)
            yield text and f"\n\n{text}"
            continue
        for number, section in enumerate(model.entry(entry)):
            while section.loading:
                section.step()
                yield ""
            for index, row in enumerate(section.rows.copy()):
                if span := span_in(Place(entry, number, index), start, end):
                    text = _row_text(document, theme, row, *span)
                    yield row.lead + text if begun else text
                    begun = True


def _row_text(document: QTextDocument, theme: RowTheme, row: Row, start: int, end: int) -> str:
    match row:
        case Disclosure():
            return row.text
        case Fold(hidden=hidden):
            return hidden
        case Code(text) if (start, end) == (0, END):
            return text
    Writer(document, theme, row)
    units = document.toRawText().encode("utf-16-le")  # Qt counts in UTF-16
    before, text = (
        part.decode("utf-16-le", "ignore") for part in (units[: 2 * start], units[2 * start : 2 * end])
    )
    if isinstance(row, Table):
        text = _separated(text, CELL_START, before, ["\n", *"\t" * (len(row.weights) - 1)] * len(row.cells))
        return text.replace(TABLE_END, "").removeprefix("\n")
    if isinstance(row, Prose):
        text = _separated(text, BLOCK_END, before, [paragraph.lead for paragraph in row.paragraphs[1:]])
    return text.replace(BLOCK_END, "\n").replace(LINE_BREAK, "\n")


def _separated(text: str, mark: str, before: str, separators: list[str]) -> str:
    """Replace Qt's marks with the row's separators, skipping the ones that `before` uses up."""
    first, *rest = text.split(mark)
    return first + "".join(map(str.__add__, separators[before.count(mark) :], rest))
