"""The glob and grep tools."""

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from itertools import takewhile
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from tuppence.core.text import counted
from tuppence.tools.tool import Context, Count, Filled, Tool, ToolOutput, ToolPlan
from tuppence.workspace.disk.files import open_regular
from tuppence.workspace.disk.patterns import Globs, line_pattern
from tuppence.workspace.disk.pinning import open_in, pinned
from tuppence.workspace.disk.protected import is_private_key
from tuppence.workspace.disk.textfile import BinaryFileError, TextFile, blocks, check_encoding
from tuppence.workspace.disk.threads import stop_if_cancelled
from tuppence.workspace.permissions.access import access_to
from tuppence.workspace.permissions.permissions import Access, Use
from tuppence.workspace.search.walk import EntryKind, Folder, Walk

MOST_FILES = 500
MOST_MATCHES = 200
MOST_CHARACTERS = 25_000
MOST_CONTEXT = 50

_LEADING_FOLDERS = re.compile(r"(?!!)[^*?\[{\\]*/")
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]|\\[px]")


class Glob(Tool, frozen=True):
    name = "glob"
    verb = "Find"
    description = (
        "Find files by name, as in src/**/*.{ts,tsx}. Without a slash, matches at any depth. "
        "Skips ignored files."
    )
    only_reads = True

    pattern: Filled
    path: str = ""

    def subject(self) -> str:
        return _within(self.pattern, self.path)

    def accesses(self, context: Context) -> tuple[Access, ...]:
        return (access_to(context.permissions, os.path.join(self.path, self._split()[0]), Use.READ),)

    def plan(self, context: Context, accesses: tuple[Access, ...]) -> ToolPlan:
        return ToolPlan(partial(self._run, context, accesses[0].path, Globs.from_model(self._split()[1])))

    def _split(self) -> tuple[str, str]:
        """Split off the pattern's leading folders, so that permissions judge them as a path."""
        found = _LEADING_FOLDERS.match(self.pattern)
        return (found[0], self.pattern[found.end() - 1 :]) if found else ("", self.pattern)

    def _run(self, context: Context, root: Path, globs: Globs) -> ToolOutput:
        walk = Walk(root, context.permissions, self.name)
        prefix = _prefix(context, root)
        found = (prefix + name for name in walk.files() if globs.match(name))
        return report(context, found, MOST_FILES, ("file", "files"), walk)


class Grep(Tool, frozen=True):
    name = "grep"
    verb = "Search"
    description = (
        "Search file contents by line with an RE2 regex; (?i) ignores case. "
        "include: a glob such as *.py. context: lines around. Skips ignored files."
    )
    only_reads = True
    takes_masks = True

    pattern: Filled
    path: str = ""
    include: str = ""
    context: Count = 0
    files_only: bool = False
    encoding: str = ""

    def subject(self) -> str:
        return _within(self.pattern, ", ".join(filter(None, (self.path, self.include))))

    def accesses(self, context: Context) -> tuple[Access, ...]:
        return (access_to(context.permissions, self.path, Use.READ),)

    def plan(self, context: Context, accesses: tuple[Access, ...]) -> ToolPlan:
        include = f"{{{self.include}}}" if re.fullmatch("[^{]*,[^}]*", self.include) else self.include
        globs = Globs.from_model(include, anywhere=True) if include else None
        check_encoding(self.encoding)
        return ToolPlan(partial(self._run, context, accesses[0].path, line_pattern(self.pattern), globs))

    def _run(self, context: Context, root: Path, regex: Any, globs: Globs | None) -> ToolOutput:
        search = _Search(self, context, regex)
        nouns = ("file", "files") if self.files_only else ("match", "matches")
        most = MOST_FILES if self.files_only else MOST_MATCHES
        if root.is_dir():
            walk = Walk(root, context.permissions, self.name)
            output = report(context, search.in_folder(walk, _prefix(context, root), globs), most, nouns, walk)
        else:
            output = report(context, search.in_file(root, context.shown(root)), most, nouns)
        if names := list(search.not_utf8):
            which = ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if names[3:] else "")
            note = (
                f"[Not UTF-8, so searched as Windows-1252: {which}. For another code page, give `encoding`.]"
            )
            return replace(output, text=f"{output.text}\n{note}")
        return output


class _Search:
    """One grep. It yields each match as a text that includes the lines around it."""

    def __init__(self, call: Grep, context: Context, regex: Any) -> None:
        self._call, self._regex, self._masker = call, regex, context.masker()
        self._code_pages = {str(path): name for path, name in dict(context.memory.code_pages).items()}
        self._project = context.permissions.folder
        self._needs_decoding = bool(_BEYOND_ASCII.search(call.pattern))
        self.not_utf8: dict[str, None] = {}

    def in_file(self, path: Path, name: str) -> Iterator[str]:
        with open_regular(path) as file:
            yield from self._matches(name, self._document(path, name) or self._blocks(str(path), file.read))

    def in_folder(self, walk: Walk, prefix: str, globs: Globs | None) -> Iterator[str]:
        for folder, names in self._candidates(walk):
            inner = prefix + walk.prefix(folder) if names else ""
            wanted = [
                it
                for it in names
                if it not in folder.irregular
                and (not globs or globs.match(inner + it))
                and not it.lower().endswith(".pdf")  # each takes a process, so only a named one is searched
            ]
            try:
                yield from self._in_files(walk, folder.path, wanted, inner) if wanted else ()
            except OSError:
                walk.unreadable += len(wanted)

    def _candidates(self, walk: Walk) -> Iterator[tuple[Folder, list[str]]]:
        from tuppence.workspace.search.ripgrep import Ripgrep

        is_plain = not self._call.encoding and Path(walk.root).is_relative_to(self._project)
        if is_plain and (ripgrep := Ripgrep.able_to_find(self._call.pattern, self._project)):
            decoded = {os.path.dirname(it) for it in self._code_pages}
            return ripgrep.narrowed(
                walk.folders(), lambda it: it.path in decoded or ".ipynb" in it.names.lower()
            )
        return ((it, it.files()) for it in walk.folders())

    def _in_files(self, walk: Walk, folder: str, names: list[str], prefix: str) -> Iterator[str]:
        """Their folder is reached once for them all, which keeps a large search quick."""
        from tuppence.workspace.content.notebooks import is_notebook

        start = os.path.join(folder, "")
        with pinned(start + names[0]) as (handle, _):
            for name in names:
                stop_if_cancelled()
                path, shown = start + name, prefix + name
                try:
                    descriptor = open_in(handle, path if handle is None else name, os.O_RDONLY)
                    try:
                        cells = self._document(Path(path), shown) if is_notebook(name) else None
                        content = cells or self._blocks(path, partial(os.read, descriptor))
                        yield from self._matches(shown, _unless_key(content))
                    finally:
                        os.close(descriptor)
                except BinaryFileError:
                    continue
                except OSError:
                    walk.unreadable += 1

    def _document(self, path: Path, name: str) -> Iterator[bytes] | None:
        from tuppence.workspace.content.documents import document_at

        document = document_at(path, name, self._masker)
        return blocks(BytesIO(document.text.encode()).read) if document else None

    def _blocks(self, path: str, read: Callable[[int], bytes]) -> Iterator[bytes]:
        return blocks(read, self._call.encoding or self._code_pages.get(path, ""))

    def _decoded(self, name: str, content: Iterator[bytes]) -> Iterator[bytes]:
        for block in content:
            if not block.isascii() and (file := TextFile.decode(block)).is_legacy:
                self.not_utf8[name] = None
                block = file.text.encode()
            yield block

    def _matches(self, name: str, content: Iterator[bytes]) -> Iterator[str]:
        from tuppence.workspace.search.lines import matching_lines

        content = self._decoded(name, content) if self._needs_decoding else content
        if self._call.files_only:
            if any(matching_lines(content, self._regex)):
                yield name
            return
        around = min(self._call.context, MOST_CONTEXT)
        group: list[str] = []
        last_number = last_match = 0
        for line in matching_lines(content, self._regex, around):
            is_match = line.match_at is not None
            if last_match and (is_match or line.number > last_match + around):
                yield "\n".join(group)
                group, last_match = [], 0
            if around and last_number and line.number > last_number + 1:
                group.append("--")
            mark = ":" if is_match else "-"
            group.append(f"{name}{mark}{line.number}{mark}{line.excerpt(self._masker)}")
            last_number, last_match = line.number, line.number if is_match else last_match
        if group:
            yield "\n".join(group)


def _within(pattern: str, place: str) -> str:
    return pattern if place in ("", ".") else f"{pattern} in {place}"


def _prefix(context: Context, root: Path) -> str:
    return "" if root == context.permissions.folder else context.shown(root).rstrip("/") + "/"


def _unless_key(content: Iterator[bytes]) -> Iterator[bytes]:
    """A key is not counted as skipped. Only files that match are read, so the count would spell it out."""
    return takewhile(lambda block: not is_private_key(block), content)


def report(
    context: Context,
    found: Iterator[str],
    most: int,
    nouns: tuple[str, str],
    walk: Walk | None = None,
    advice: str = "Narrow the pattern or the path",
) -> ToolOutput:
    lines: list[str] = []
    room = min(MOST_CHARACTERS, context.output_bytes)
    for line in found:
        room -= len(line) + 1
        if len(lines) == most or (room < 0 and lines):
            count = counted(len(lines), *nouns)
            lines.append(f"[Only the first {count}. {advice} to see the rest.]")
            return ToolOutput("\n".join(lines), f"over {count}")
        lines.append(line if room >= 0 else f"{line[:room]}… [Cut. Ask for less context.]")
    summary = counted(len(lines), *nouns)
    if not lines:
        lines.append(f"No {nouns[1]} found.")
        if walk and walk.skipped[EntryKind.IGNORED]:
            lines.append(
                "[What git ignores was skipped. Give an ignored folder or file as the path to search it.]"
            )
    if walk and (skipped := _skipped(walk)):
        lines.append(f"[Skipped {skipped}.]")
    return ToolOutput("\n".join(lines), summary)


def _skipped(walk: Walk) -> str:
    secret, restricted = walk.skipped[EntryKind.SECRET], walk.skipped[EntryKind.RESTRICTED]
    counts = {"secret": secret, "restricted": restricted, "unreadable": walk.unreadable}
    return " and ".join(counted(count, f"{kind} path") for kind, count in counts.items() if count)
