"""The glob and grep tools."""

import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from tuppence.core.secrets import CONTEXT_LENGTH, Masker
from tuppence.core.text import counted
from tuppence.tools.tool import Context, Filled, Tool, ToolOutput, ToolPlan
from tuppence.workspace.disk.files import open_regular
from tuppence.workspace.disk.patterns import Globs, line_pattern
from tuppence.workspace.disk.protected import is_private_key
from tuppence.workspace.disk.textfile import BinaryFileError, TextFile, blocks
from tuppence.workspace.disk.threads import stop_if_cancelled
from tuppence.workspace.permissions.access import access_to
from tuppence.workspace.permissions.permissions import Access, Use
from tuppence.workspace.search.walk import Walk

MOST_FILES = 500
MOST_MATCHES = 200
MOST_CHARACTERS = 25_000
EXCERPT_BYTES = 300

_LEADING_FOLDERS = re.compile(r"(?!!)[^*?\[{\\]*/")
_OPEN_FLAGS = sum(getattr(os, flag, 0) for flag in ("O_RDONLY", "O_BINARY", "O_NOFOLLOW", "O_NONBLOCK"))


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
        found = (prefix + name for name, _ in _named_files(walk) if globs.match(name))
        return _report(context, found, MOST_FILES, ("file", "files"), walk)


class Grep(Tool, frozen=True):
    name = "grep"
    verb = "Search"
    description = (
        "Search file contents by line with an RE2 regex; (?i) ignores case. "
        "include: a glob such as *.py. Skips ignored files."
    )
    only_reads = True
    takes_masks = True

    pattern: Filled
    path: str = ""
    include: str = ""

    def subject(self) -> str:
        return _within(self.pattern, ", ".join(filter(None, (self.path, self.include))))

    def accesses(self, context: Context) -> tuple[Access, ...]:
        return (access_to(context.permissions, self.path, Use.READ),)

    def plan(self, context: Context, accesses: tuple[Access, ...]) -> ToolPlan:
        include = f"{{{self.include}}}" if re.fullmatch("[^{]*,[^}]*", self.include) else self.include
        globs = Globs.from_model(include, anywhere=True) if include else None
        return ToolPlan(partial(self._run, context, accesses[0].path, line_pattern(self.pattern), globs))

    def _run(self, context: Context, root: Path, regex: Any, globs: Globs | None) -> ToolOutput:
        nouns, masker = ("match", "matches"), context.masker()
        if root.is_dir():
            walk = Walk(root, context.permissions, self.name)
            found = _search(walk, _prefix(context, root), regex, globs, masker)
            return _report(context, found, MOST_MATCHES, nouns, walk)
        with open_regular(root) as file:
            found = _matches(context.shown(root), blocks(file.read), regex, masker)
            return _report(context, found, MOST_MATCHES, nouns)


def _within(pattern: str, place: str) -> str:
    return pattern if place in ("", ".") else f"{pattern} in {place}"


def _prefix(context: Context, root: Path) -> str:
    return "" if root == context.permissions.folder else context.shown(root).rstrip("/") + "/"


def _named_files(walk: Walk) -> Iterator[tuple[str, os.DirEntry[str]]]:
    start = len(os.path.join(walk.root, ""))
    return ((entry.path[start:].replace(os.sep, "/"), entry) for entry in walk.files())


def _search(walk: Walk, prefix: str, regex: Any, globs: Globs | None, masker: Masker) -> Iterator[str]:
    for name, entry in _named_files(walk):
        stop_if_cancelled()
        if not entry.is_file(follow_symlinks=False) or (globs and not globs.match(prefix + name)):
            continue
        try:
            descriptor = os.open(entry.path, _OPEN_FLAGS)
            try:
                yield from _matches(prefix + name, _unless_key(descriptor, walk), regex, masker)
            finally:
                os.close(descriptor)
        except BinaryFileError:
            continue
        except OSError:
            walk.unreadable += 1


def _unless_key(descriptor: int, walk: Walk) -> Iterator[bytes]:
    for block in blocks(partial(os.read, descriptor)):
        if is_private_key(block):
            walk.secret += 1
            return
        yield block


def _matches(name: str, content: Iterator[bytes], regex: Any, masker: Masker) -> Iterator[str]:
    number, uncounted = 1, b""
    for block in content:
        # Counted only now, as most files have one block and no match.
        number += uncounted.count(b"\n")
        position = 0
        last = len(block) - block.endswith(b"\n")
        while position <= last and (found := regex.search(block, position, last)):
            at = found.start()
            start = block.rfind(b"\n", 0, at) + 1
            end = block.find(b"\n", at)
            end = last if end < 0 else end
            number += block.count(b"\n", position, start)
            before = block[max(0, start - CONTEXT_LENGTH) : start].decode(errors="replace")
            yield f"{name}:{number}:{_excerpt(block[start:end], at - start, masker, before)}"
            number += end < len(block)
            position = end + 1
        uncounted = block[position:]


def _excerpt(line: bytes, at: int, masker: Masker, before: str) -> str:
    text = masker.masked(TextFile.decode(line).text, before)
    if len(line) <= EXCERPT_BYTES:
        return text
    start = max(0, len(masker.masked(line[:at].decode(errors="replace"), before)) - EXCERPT_BYTES // 3)
    end = start + EXCERPT_BYTES
    return f"{'…' if start else ''}{text[start:end]}{'…' if end < len(text) else ''}"


def _report(
    context: Context, found: Iterator[str], most: int, nouns: tuple[str, str], walk: Walk | None = None
) -> ToolOutput:
    lines: list[str] = []
    room = min(MOST_CHARACTERS, context.output_bytes)
    for line in found:
        room -= len(line) + 1
        if len(lines) == most or room < 0:
            count = counted(len(lines), *nouns)
            lines.append(f"[Only the first {count}. Narrow the pattern or the path to see the rest.]")
            return ToolOutput("\n".join(lines), f"over {count}")
        lines.append(line)
    summary = counted(len(lines), *nouns)
    if not lines:
        lines.append(f"No {nouns[1]} found.")
        if walk and walk.ignored:
            lines.append("[What git ignores was skipped. Give an ignored folder as the path to search it.]")
    if walk and (walk.secret or walk.restricted or walk.unreadable):
        counts = {"secret": walk.secret, "restricted": walk.restricted, "unreadable": walk.unreadable}
        skipped = " and ".join(counted(count, f"{kind} path") for kind, count in counts.items() if count)
        lines.append(f"[Skipped {skipped}.]")
    return ToolOutput("\n".join(lines), summary)
