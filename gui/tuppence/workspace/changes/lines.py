"""Compares two texts line by line, so that any hunk can be reverted with every other byte kept."""

import codecs
import re

from tuppence.core.changes import ChangedText
from tuppence.core.secrets import Masker
from tuppence.workspace.content.diffs import LineSpan, changes, grouped, hunk_of
from tuppence.workspace.disk.textfile import TextFile, split_lines

CONTEXT = 3
_MASKED_AT_ONCE = 1_000  # lines, since other threads wait while a pattern is searched
_MARKS = {
    codecs.BOM_UTF8: "UTF-8 with BOM",
    codecs.BOM_UTF16_LE: "UTF-16 LE",
    codecs.BOM_UTF16_BE: "UTF-16 BE",
}


class LineComparison:
    def __init__(self, old: TextFile, new: TextFile, groups: list[list[LineSpan]] | None = None) -> None:
        """`groups` are those of an earlier comparison of the same contents."""
        self._old, self._new = old, new
        # One odd byte changes how a whole file is decoded, so bytes are compared where both sides allow it.
        self._by_bytes = not any(it.encoding.startswith("utf-16") for it in (old, new))
        self._old_lines, self._new_lines = (_split(self._compared(it)) for it in (old, new))
        self.groups = groups or grouped(changes(self._old_lines, self._new_lines), CONTEXT)
        self.removed = sum(it.old_end - it.old_start for group in self.groups for it in group)
        self.added = len(self._new_lines) - len(self._old_lines) + self.removed

    @property
    def hunk_lines(self) -> int:
        count = len(self._old_lines)
        spanned = (
            min(it[-1].old_end + CONTEXT, count) - max(it[0].old_start - CONTEXT, 0) for it in self.groups
        )
        return sum(spanned) + self.added

    def remarks(self) -> list[str]:
        """What differs that the lines do not show."""
        if not (self._old.content and self._new.content):
            return []
        old, new = self._old, self._new
        pairs = [(_encoding(old), _encoding(new)), (_line_ends(old.text), _line_ends(new.text))]
        found = [f"{was} → {now}" for was, now in pairs if was and now and was != now]
        if (is_ended := new.text.endswith(("\n", "\r"))) != old.text.endswith(("\n", "\r")):
            found.append(f"final newline {'added' if is_ended else 'removed'}")
        return found

    def text(self, masker: Masker) -> ChangedText:
        (old, old_ends), (new, new_ends) = (_lines_and_ends(it.text) for it in (self._old, self._new))
        old, new = _masked(old, masker), _masked(new, masker)
        hunks = tuple(hunk_of(old, new, it, CONTEXT) for it in self.groups)
        return ChangedText(hunks, tuple(old), tuple(new), old_ends, new_ends)

    def without(self, hunk: int) -> bytes:
        """The new side with this hunk as it was. Raises `ToolError` if its encoding cannot hold the old lines."""
        first, last = self.groups[hunk][0], self.groups[hunk][-1]
        old, new = self._old_lines, self._new_lines
        text = "".join(new[: first.new_start] + old[first.old_start : last.old_end] + new[last.new_end :])
        return _mark(self._new) + text.encode("latin-1") if self._by_bytes else self._new.encode(text)

    def _compared(self, file: TextFile) -> str:
        return file.content.removeprefix(_mark(file)).decode("latin-1") if self._by_bytes else file.text


def _split(text: str) -> list[str]:
    """A lone CR ends a line only in a file without LF, so that numbers agree with git's and the tools'."""
    return split_lines(text) if "\n" in text else re.findall(r"[^\r]*\r|[^\r]+", text)


def _lines_and_ends(text: str) -> tuple[list[str], tuple[str, ...]]:
    if "\r" not in text and text.endswith("\n"):
        return (lines := text.split("\n")[:-1]), ("\n",) * len(lines)
    whole = _split(text)
    lines = [it.removesuffix("\n").removesuffix("\r") for it in whole]
    return lines, tuple(map(str.removeprefix, whole, lines))


def _masked(lines: list[str], masker: Masker) -> list[str]:
    masked: list[str] = []
    before = ""
    for start in range(0, len(lines), _MASKED_AT_ONCE):
        text = "\n".join(lines[start : start + _MASKED_AT_ONCE]) + "\n"
        masked += masker.masked(text, before).split("\n")[:-1]
        before = text
    return masked


def _mark(file: TextFile) -> bytes:
    return next((it for it in _MARKS if file.content.startswith(it)), b"")


def _encoding(file: TextFile) -> str:
    return _MARKS.get(_mark(file)) or ("not UTF-8" if file.is_legacy else "UTF-8")


def _line_ends(text: str) -> str:
    if "\r" not in text:
        return "LF" if "\n" in text else ""
    both = text.count("\r\n")
    counts = {"CRLF": both, "LF": text.count("\n") - both, "CR": text.count("\r") - both}
    return " and ".join(name for name, count in counts.items() if count)
