"""Rows written into text documents. Text goes in as text, never as HTML, so nothing in it can load."""

import re
from collections.abc import Iterator
from concurrent.futures import Future
from functools import lru_cache
from typing import Any, NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetricsF,
    QGuiApplication,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextFormat,
    QTextLength,
    QTextTableCellFormat,
    QTextTableFormat,
)

from tuppence.ui.kit.theme import Colors, code_font, colors
from tuppence.ui.transcript.markup.direction import reads_right_to_left
from tuppence.ui.transcript.markup.highlight import file_kind, row_colouring
from tuppence.ui.transcript.markup.inline import Style, fragments_in
from tuppence.ui.transcript.rows import (
    LIST,
    QUOTE,
    Code,
    Colouring,
    Diff,
    Disclosure,
    Look,
    Paragraph,
    Plain,
    Prose,
    Row,
    Table,
)

GAP = 10
CELL_PADDING = 5
CELL_START, TABLE_END, BLOCK_END, LINE_BREAK = "\ufdd0", "\ufdd1", "\u2029", "\u2028"  # Qt's own marks

_HEADING_SCALES = {1: 1.4, 2: 1.22, 3: 1.08}
_ALIGNMENTS = {
    "left": Qt.AlignmentFlag.AlignLeft,
    "center": Qt.AlignmentFlag.AlignHCenter,
    "right": Qt.AlignmentFlag.AlignRight,
}
# Characters that would hide, reorder or restructure the text around them.
_UNSEEN = re.compile("[\0-\b\v-\x1f\x7f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufdd0-\ufdef\ufffc]")


class RowTheme(NamedTuple):
    """The colours, fonts and line heights in force."""

    colors: Colors
    font: QFont
    mono: QFont
    line: int
    mono_line: int

    @staticmethod
    def current() -> "RowTheme":
        font, mono = QGuiApplication.font(), code_font()
        line, mono_line = (round(QFontMetricsF(each).height() * 1.26) for each in (font, mono))
        return RowTheme(colors(), font, mono, line, max(mono_line, line - 2))

    def color(self, name: str) -> QColor:
        return QColor(getattr(self.colors, name))


def indent(nest: str) -> int:
    return 24 * nest.count(LIST) + 16 * nest.count(QUOTE)


def gap_above(paragraph: Paragraph) -> int:
    if paragraph.heading and not paragraph.marker:
        return GAP + 6
    return 4 if paragraph.marker else GAP if paragraph.lead == "\n\n" else 0


def visible(text: str) -> str:
    return _UNSEEN.sub("\ufffd", text)


def _unix(text: str) -> str:
    return text.replace("\r\n", "\n").removesuffix("\r")


def _marker(paragraph: Paragraph) -> str:
    return paragraph.marker and "  " * (paragraph.nest.count(LIST) - 1) + paragraph.marker + " "


def _fragments(paragraph: Paragraph) -> tuple[tuple[str, Style], ...]:
    return (
        ((paragraph.source, Style(link=paragraph.link)),)
        if paragraph.literal
        else fragments_in(paragraph.source)
    )


def fragments_of(row: Row) -> Iterator[tuple[str, Style]]:
    """A row's styled text, at the same offsets as in its document, without building the document."""
    match row:
        case Prose(paragraphs):
            for index, paragraph in enumerate(paragraphs):
                yield "\n" * bool(index) + _marker(paragraph), Style()
                yield from _fragments(paragraph)
        case Table(cells):
            for source in (source for line in cells for source in line):
                yield "\n", Style()
                yield from fragments_in(source)
        case Diff(hunk):
            yield _unix("\n".join(line[1:] for line in hunk.lines)), Style()
        case Plain(look=Look.RECEIPT):
            pass
        case Code(text) | Plain(text):
            yield _unix(text), Style()
        case Disclosure(label, quiet=False):
            yield f"{label.verb} {label.subject}", Style()


def row_text(row: Row) -> str:
    return "".join(text for text, _ in fragments_of(row))


def ask_for_colours(row: Row) -> bool:
    """Start colouring a row that is about to be written. Return whether its colours are still to come."""
    if isinstance(row, Code) and row.colouring is None:
        return row_colouring(row.language, _unix(row.text), waits=False)[1] is not None
    return False


@lru_cache(maxsize=256)
def _format(theme: RowTheme, colour: str, style: Style, scale: float = 1) -> QTextCharFormat:
    font = QFont(theme.mono if style.code else theme.font)
    font.setPointSizeF(font.pointSizeF() * scale)
    font.setBold(
        style.strong
    )  # Qt thickens a font with one weight, as many CJK fonts are, only for full bold
    font.setItalic(style.em)
    font.setStrikeOut(style.s)
    font.setUnderline(bool(style.link))
    result = QTextCharFormat()
    result.setFont(font)
    result.setForeground(theme.color("accent" if style.link else colour))
    if style.link:
        result.setAnchor(True)
        result.setAnchorHref(style.link)
    return result


def _wide_spaces() -> QTextCharFormat:
    result = QTextCharFormat()
    result.setFontWordSpacing(3)
    return result


def _lines(height: float) -> QTextBlockFormat:
    block = QTextBlockFormat()
    block.setLineHeight(round(height), QTextBlockFormat.LineHeightTypes.FixedHeight.value)
    return block


class Writer:
    """Fills a document with one row."""

    def __init__(self, document: QTextDocument, theme: RowTheme, row: Row) -> None:
        self.chips: list[tuple[int, int]] = []  # where inline code is
        self.awaited: Future[Any] | None = None  # colours that were not ready
        self._theme = theme
        document.clear()
        self._cursor = cursor = QTextCursor(document)
        cursor.beginEditBlock()
        match row:
            case Prose(paragraphs):
                for index, paragraph in enumerate(paragraphs):
                    self._paragraph(paragraph, index == 0)
            case Table():
                self._table(row)
            case Code(text, language, _, colouring):
                self._code(_unix(text), language, colouring)
            case Diff(path=path):
                self._code(row_text(row), file_kind(path))
            case Plain(text, Look.RECEIPT):
                small = _format(theme, "muted", Style())
                small.setFontPointSize(theme.font.pointSizeF() * 0.85)
                cursor.insertText(visible(text), small)
            case Plain(text, Look.COMMAND):
                self._code(text, "bash")
            case Plain(text, Look.OUTPUT):
                self._code(text, "", ((len(text), "muted"),))
            case Plain(text):
                cursor.setBlockFormat(_lines(theme.line))
                cursor.insertText(visible(_unix(text)), _format(theme, "text", Style()))
        self._make_room_for_chips(document)
        cursor.endEditBlock()

    def _make_room_for_chips(self, document: QTextDocument) -> None:
        for position in {position for start, end in self.chips for position in (start - 1, end)}:
            if document.characterAt(position) == " ":
                self._cursor.setPosition(position)
                self._cursor.setPosition(position + 1, QTextCursor.MoveMode.KeepAnchor)
                self._cursor.mergeCharFormat(_wide_spaces())

    def _paragraph(self, paragraph: Paragraph, is_first: bool) -> None:
        scale = _HEADING_SCALES.get(paragraph.heading, 1)
        block = _lines(self._theme.line * scale)
        # The marker is text that hangs in the margin, so that it is copied with its item.
        marker = _marker(paragraph)
        marker_format = QTextCharFormat(_format(self._theme, "muted", Style()))
        marker_format.merge(_wide_spaces())
        hang = QFontMetricsF(marker_format.font()).horizontalAdvance(marker)
        block.setLeftMargin(max(indent(paragraph.nest), hang))
        block.setTextIndent(-hang)
        fragments = _fragments(paragraph)
        if LIST in paragraph.nest and reads_right_to_left(fragments):
            # Qt hangs the marker on the side where the text starts, but does not swap the margins.
            block.setProperty(QTextFormat.Property.LayoutDirection, Qt.LayoutDirection.RightToLeft.value)
            block.setRightMargin(block.leftMargin())
            block.setLeftMargin(indent(paragraph.nest.rstrip(LIST)))  # clear of any quote's bar
        elif LIST in paragraph.nest:
            block.setProperty(QTextFormat.Property.LayoutDirection, Qt.LayoutDirection.LeftToRight.value)
        if is_first:
            self._cursor.setBlockFormat(block)
        else:
            block.setTopMargin(gap_above(paragraph))
            self._cursor.insertBlock(block)
        self._cursor.insertText(marker, marker_format)
        self._inline(fragments, "muted" if QUOTE in paragraph.nest else "text", paragraph.heading > 0, scale)

    def _inline(
        self, fragments: tuple[tuple[str, Style], ...], colour: str, strong: bool, scale: float = 1
    ) -> None:
        for text, style in fragments:
            start = self._cursor.position()
            look = _format(self._theme, colour, style._replace(strong=True) if strong else style, scale)
            self._cursor.insertText(visible(text).replace("\n", LINE_BREAK), look)
            if style.code:
                self.chips.append((start, self._cursor.position()))

    def _table(self, row: Table) -> None:
        shape = QTextTableFormat()
        shape.setBorder(0)
        shape.setCellSpacing(0)
        shape.setBorderCollapse(False)
        shares = [100 * weight / sum(row.weights) for weight in row.weights]
        shape.setColumnWidthConstraints([QTextLength(QTextLength.Type.PercentageLength, s) for s in shares])
        padding = QTextTableCellFormat()
        padding.setPadding(10 if len(shares) <= 8 else 3)
        padding.setTopPadding(CELL_PADDING - 1)  # text sits low in its line
        padding.setBottomPadding(CELL_PADDING + 1)
        blocks = [_lines(self._theme.line) for _ in shares]
        for block, alignment in zip(blocks, row.alignments, strict=True):
            block.setAlignment(_ALIGNMENTS[alignment])
        table = self._cursor.insertTable(len(row.cells), len(shares), shape)
        for line, sources in enumerate(row.cells):
            for column, source in enumerate(sources):
                cell = table.cellAt(line, column)
                cell.setFormat(padding)
                self._cursor.setPosition(cell.firstPosition())
                self._cursor.setBlockFormat(blocks[column])
                self._inline(fragments_in(source), "text", row.first and line == 0)

    def _code(self, text: str, language: str, colouring: Colouring | None = None) -> None:
        if colouring is None:
            colouring, self.awaited = row_colouring(language, text)
        block = _lines(self._theme.mono_line)
        block.setProperty(QTextFormat.Property.LayoutDirection, Qt.LayoutDirection.LeftToRight.value)
        self._cursor.setBlockFormat(block)
        text, start = visible(text), 0
        fragments = (*colouring, (len(text), "text"))  # the colours may end before the text does
        looks = {
            colour: _format(self._theme, colour, Style(code=True)) for colour in {c for _, c in fragments}
        }
        for length, colour in fragments:
            self._cursor.insertText(text[start : start + length], looks[colour])
            start += length
