"""Paths in the transcript that name a file of the project."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from tuppence.ui.transcript.markup.inline import Style
from tuppence.ui.transcript.rows import Disclosure, Row
from tuppence.ui.transcript.widgets.documents import fragments_of

_PATH = re.compile(r"[\w./\\@+~-]*\w(?::\d+|#L\d+)?")
_WITH_LINE = re.compile(r"(.+?)(?:(?::|#L)(\d{1,9})(?:[:–-]L?\d+)?)?")


class FileLink(NamedTuple):
    path: Path
    line: int  # from 1; 0 when none was named


def locate(project: Path | None, text: str) -> FileLink | None:
    """`path` or `path:line`, if that is a file within the project once links are followed."""
    if not (project and (named := _WITH_LINE.fullmatch(text))):
        return None
    if text.startswith(("\\\\", "//")):  # even looking for a network share would contact its host
        return None
    try:
        path = (project / named[1]).resolve()
        is_ours = path.is_relative_to(project.resolve()) and path.is_file()
    except (OSError, ValueError, RuntimeError):
        return None
    return FileLink(path, int(named[2] or 0)) if is_ours else None


def names_at(row: Row, offset: int) -> list[str]:
    """What may be a path at an offset in UTF-16 units: a link's target, inline code, or a word."""
    for text, style in fragments_of(row):
        units = text.encode("utf-16-le", "surrogatepass")
        if 2 * offset < len(units):
            offset = len(units[: 2 * offset].decode("utf-16-le", "ignore"))
            words = [word[0] for word in _PATH.finditer(text) if word.start() <= offset < word.end()]
            return [name for name in (*_whole_names(text, style), *words) if name]
        offset -= len(units) // 2
    return []


def names_in(row: Row) -> Iterator[str]:
    """Every text that may be a path. A bare word needs a dot or a slash, which saves disk lookups."""
    if isinstance(row, Disclosure):
        yield row.label.subject
    for text, style in fragments_of(row):
        yield from _whole_names(text, style)
        yield from (word for word in _PATH.findall(text) if "." in word or "/" in word)


def _whole_names(text: str, style: Style) -> tuple[str, str]:
    return unquote(style.target), text if style.code else ""
