"""A Jupyter notebook as its cells, each under a `# %%` line as in editors' scripts."""

import json
import os
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from tuppence.core.errors import ToolError
from tuppence.core.secrets import Masker
from tuppence.core.text import well_formed
from tuppence.workspace.content.json_spans import items, member, spliced, with_items
from tuppence.workspace.disk.textfile import TextFile, split_lines

LARGEST_NOTEBOOK = 100_000_000
OUTPUT_CHARACTERS = 1_200  # for each cell

_OUTPUT = "[Output]\n"
_COLOURS = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_Lines = str | list[str]


class _Output(Struct):
    text: _Lines = ""
    data: dict[str, Any] = {}
    ename: str = ""
    evalue: str = ""
    traceback: list[str] = []

    def shown(self) -> str:
        if self.ename:
            return "\n".join(self.traceback) or f"{self.ename}: {self.evalue}"
        plain = self.data.get("text/plain", self.text)
        others = [kind for kind in self.data if kind != "text/plain"]
        text = "".join(map(str, plain)) if isinstance(plain, list) else str(plain)
        return f"{text} [{', '.join(others)} not shown]".lstrip() if others else text


class _Cell(Struct):
    cell_type: Literal["code", "markdown", "raw"]
    source: _Lines
    outputs: list[_Output] = []

    @property
    def text(self) -> str:
        return "".join(self.source)

    def shown_outputs(self, masker: Masker) -> str:
        text = _COLOURS.sub("", "\n".join(it.shown().rstrip("\n") for it in self.outputs))
        # A progress bar redraws its line. Masking comes before the cut, which could halve a secret.
        text = masker.masked("\n".join(it.rstrip("\r").rpartition("\r")[2] for it in text.split("\n")))
        if (extra := len(text) - OUTPUT_CHARACTERS) > 0:
            half = OUTPUT_CHARACTERS // 2
            text = f"{text[:half]}\n[… {extra:,} characters left out]\n{text[-half:]}"
        return f"{_OUTPUT}{well_formed(text)}\n\n" if text.strip() else ""


class _Document(Struct):
    cells: list[_Cell]
    nbformat_minor: int = 0


class Notebook(TextFile, frozen=True):
    """Its `text` has the cells' source and no outputs. `encode` writes such a text back into the JSON."""

    as_json: TextFile
    document: _Document
    marker: str  # starts each cell, and is in no cell's source

    def shown(self, masker: Masker) -> str:
        cells = (_as_text(it, self.marker) + it.shown_outputs(masker) for it in self.document.cells)
        return "".join(cells)

    def encode(self, text: str) -> bytes:
        whole, old, new = self.as_json.text, self.document.cells, self._cells_in(text)
        array = whole[place := member(whole, "cells")]
        written = [array[span] for span in items(array)]
        layout = _Layout(whole)
        cells = [
            layout.new_cell(cell, has_id=self.document.nbformat_minor >= 5)
            if origin is None
            else layout.with_source(written[origin], cell.text)
            for cell, origin in zip(new, _origins(old, new), strict=True)
        ]
        array = with_items(array, cells, layout.line_start(1), layout.step)
        return self.as_json.encode(spliced(whole, place, array))

    def _cells_in(self, text: str) -> list[_Cell]:
        if text.count(f"\n{_OUTPUT}") > self.text.count(f"\n{_OUTPUT}"):
            raise ToolError("Outputs are no part of a cell's source. Leave them out. Nothing was changed.")
        before, *parts = re.split(rf"(?m)^{self.marker}(?: \[(code|markdown|raw)\])?\r?(?:\n|\Z)", text)
        if before.strip() or any(_holds(source, self.marker) for source in parts[1::2]):
            raise ToolError(
                f"In a notebook, each cell starts with a line that is only `{self.marker}` or "
                f"`{self.marker} [markdown]`. Nothing was changed."
            )
        return [
            _Cell(kind or "code", source.removesuffix("\n").removesuffix("\n"))  # type: ignore[arg-type]
            for kind, source in zip(parts[::2], parts[1::2], strict=True)
        ]


class _Layout:
    """Writes JSON the way that the file does."""

    def __init__(self, whole: str) -> None:
        found = re.match(r"\s*\{(\r?\n)([ \t]*)", whole)
        self._line_end, self.step = found.groups() if found else ("", "")
        self._is_escaped = whole.isascii() and bool(re.search(r"(?<!\\)\\u(?!00[0-7])", whole))

    def line_start(self, depth: int) -> str:
        return self._line_end + self.step * depth

    def with_source(self, cell: str, source: str) -> str:
        old = cell[place := member(cell, "source")]
        if "".join(json.loads(old)) == source:
            return cell
        if old.startswith('"'):
            return spliced(cell, place, self._written(source))
        kept = {json.loads(old[span]): old[span] for span in items(old)}
        lines = [kept.get(line) or self._written(line) for line in split_lines(source)]
        return spliced(cell, place, with_items(old, lines, self.line_start(3), self.step))

    def new_cell(self, cell: _Cell, has_id: bool) -> str:
        fields: dict[str, object] = {
            "cell_type": cell.cell_type,
            "metadata": {},
            "source": split_lines(cell.text),
        }
        fields |= {"execution_count": None, "outputs": []} if cell.cell_type == "code" else {}
        fields |= {"id": os.urandom(4).hex()} if has_id else {}
        return self._written(fields).replace("\n", self.line_start(2))

    def _written(self, value: object) -> str:
        indent = self.step if self._line_end else None
        return json.dumps(value, ensure_ascii=self._is_escaped, indent=indent, sort_keys=True)


def is_notebook(path: Path | str) -> bool:
    return str(path).lower().endswith(".ipynb")


def editable(path: Path, file: TextFile, replacement: str = "") -> TextFile:
    """The file as an edit sees it. A notebook is its cells, unless JSON is to replace the whole of it."""
    is_cells = is_notebook(path) and not replacement.lstrip().startswith("{")
    return (is_cells and as_notebook(file)) or file


def for_new_file(path: Path, text: str) -> str:
    """The text to save. A new notebook that is given as cells becomes JSON."""
    if not (is_notebook(path) and text.lstrip().startswith("# %%")):
        return text
    empty = json.dumps({"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}, indent=1) + "\n"
    notebook = Notebook(b"", "", "utf-8", TextFile.decode(empty.encode()), _Document([], 5), "# %%")
    return notebook.encode(text).decode()


def as_notebook(file: TextFile) -> Notebook | None:
    """None if it is damaged or of an old format. It is then plain text, so that it can be mended."""
    try:
        document = msgspec.convert(json.loads(file.text), _Document)
        sources = "\n".join(cell.text for cell in document.cells)
        sources.encode()  # JSON can hold half of a surrogate pair, and a text cannot
    except (ValueError, RecursionError):
        return None
    marker = "# %%" + "%" * max((len(it) - 1 for it in re.findall(r"# (%%+)(?!\S)", sources)), default=0)
    text = "".join(_as_text(cell, marker) for cell in document.cells)
    return Notebook(file.content, text, file.encoding, file, document, marker) if text else None


def _holds(source: str, marker: str) -> bool:
    return bool(re.search(rf"{marker}(?!\S)", source))


def _as_text(cell: _Cell, marker: str) -> str:
    kind = "" if cell.cell_type == "code" else f" [{cell.cell_type}]"
    return f"{marker}{kind}\n{cell.text}\n\n"


def _origins(old: list[_Cell], new: list[_Cell]) -> Iterator[int | None]:
    """For each new cell, the old one whose id, metadata and outputs it keeps."""
    if [it.cell_type for it in old] == [it.cell_type for it in new]:
        yield from range(len(old))
        return
    before, after = ([(it.cell_type, it.text) for it in cells] for cells in (old, new))
    for _, start, end, first, last in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        chosen: dict[int, int] = {}
        if end - start == last - first:
            chosen = dict(zip(range(first, last), range(start, end), strict=True))
        else:  # cells came or went here, so pair those that share the most words
            pairs = [(_likeness(old[i], new[j]), i, j) for i in range(start, end) for j in range(first, last)]
            for likeness, i, j in sorted(pairs, key=lambda it: -it[0]):
                if likeness and j not in chosen and i not in chosen.values():
                    chosen[j] = i
        for j in range(first, last):
            yield chosen[j] if j in chosen and old[chosen[j]].cell_type == new[j].cell_type else None


def _likeness(one: _Cell, other: _Cell) -> float:
    ours, theirs = (set(re.findall(r"\w+", it.text)) for it in (one, other))
    return len(ours & theirs) / len(ours | theirs | {""}) if one.cell_type == other.cell_type else 0
