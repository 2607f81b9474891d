"""Paths in the transcript that name a file of the project."""

import re
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from tuppence.ui.transcript.markup.inline import Style
from tuppence.ui.transcript.rows import Disclosure, Prose, Row, Table
from tuppence.ui.transcript.widgets.documents import fragments_of

_PATH = re.compile(r"[\w./\\@+~-]*\w(?:(?::|#L)\d+(?:[:–-]L?\d+)?)?")
_WITH_LINE = re.compile(r"(.+?)(?:(?::|#L)(\d{1,9})(?:[:–-]L?\d+)?)?")
_MOST_KNOWN = 10_000
_LOOKING = ThreadPoolExecutor(1, "paths")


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


class KnownFiles:
    """Which names are files in a folder. The disk is read on another thread, so answers come a frame late."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self._files: set[str] = set()
        self._asked: set[str] = set()
        self._looking: Future[None] | None = None

    @property
    def is_looking(self) -> bool:
        return bool(self._looking and not self._looking.done())

    def among(self, names: Iterable[str]) -> frozenset[str]:
        wanted = frozenset(filter(None, names))
        if self.folder and (new := wanted - self._asked):
            if len(self._asked) > _MOST_KNOWN:
                self.look_again()
            self._asked |= new
            self._looking = _LOOKING.submit(self._look_for, new)
        return wanted & self._files

    def look_again(self) -> None:
        """The old answers stand meanwhile, so that links do not flicker."""
        self._asked = set()

    def _look_for(self, names: frozenset[str]) -> None:
        self._files = self._files - names | {it for it in names if locate(self.folder, it)}


def path_spans(row: Row) -> Iterator[tuple[str, int, int]]:
    """What may be a path in Markdown, each with its start and end in UTF-16 units."""
    start = 0
    for text, style in fragments_of(row) if isinstance(row, Prose | Table) else ():
        end = start + _units(text)
        if not style.link:
            yield from ((name, start, end) for name in _whole_names(text, style) if name)
            for word in _PATH.finditer(text):
                if _may_be_path(word[0]):
                    yield word[0], start + _units(text[: word.start()]), start + _units(text[: word.end()])
        start = end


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
    """Every text that may be a path. A bare word needs a dot, a slash or a line, which saves disk lookups."""
    if isinstance(row, Disclosure):
        yield row.label.subject
    for text, style in fragments_of(row):
        yield from _whole_names(text, style)
        yield from (word for word in _PATH.findall(text) if _may_be_path(word))


def _may_be_path(word: str) -> bool:
    return any(mark in word for mark in "./:")


def _units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _whole_names(text: str, style: Style) -> tuple[str, str]:
    return unquote(style.target), text if style.code else ""
