"""Previews and makes the changes of edit, write and apply_patch."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tuppence.core.actions import DiffKind, FileDiff, Hunk, Skipped
from tuppence.core.errors import ToolError
from tuppence.core.text import clipped
from tuppence.tools.tool import Context, ToolOutput, ToolPlan
from tuppence.workspace.content.diffs import file_diff, masked_diff, without
from tuppence.workspace.content.edits import NoMatchError
from tuppence.workspace.content.nearest import nearest_lines
from tuppence.workspace.content.notebooks import editable
from tuppence.workspace.content.stand_ins import refuse_stand_ins
from tuppence.workspace.content.syntax import new_flaw
from tuppence.workspace.disk.protected import is_env_file
from tuppence.workspace.disk.textfile import BinaryFileError, TextFile
from tuppence.workspace.disk.together import Changes, all_or_nothing
from tuppence.workspace.permissions.permissions import Access

_LONGEST_NEAR_LINE = 200


class Change(Struct, frozen=True):
    access: Access
    before: TextFile | None  # None for a new file, and for one that goes or moves unread
    text: str | None  # None if the file is deleted, or only moved
    done: str  # such as "Edited"
    destination: Path | None = None
    review: str = ""  # tells the model which of its changes the user left out


def current(context: Context, access: Access, replacement: str = "") -> TextFile:
    file = TextFile.load(access.path, context.memory.code_pages.get(access.path, ""))
    if file.is_binary:
        raise BinaryFileError
    if context.memory.is_stale(access.path, file.content):
        raise _changed(context, access.path, "since you last saw it")
    return editable(access.path, file, replacement)


@contextmanager
def matching(context: Context, access: Access, which: str) -> Iterator[None]:
    """Say `which` part of a call failed, and show the nearest lines if its text is not in the file."""
    try:
        yield
    except ToolError as error:
        advice = _advice(context, access, error) if isinstance(error, NoMatchError) else ""
        raise ToolError(f"{which}{error} Nothing was changed.{advice}") from None


def plan_of(context: Context, changes: Sequence[Change], left_out: Sequence[str] = ()) -> ToolPlan:
    """The changes are made together, or not at all."""
    steps = [_Step(context, change) for change in changes]
    diffs = tuple(step.diff for step in steps)

    def run() -> ToolOutput:
        for step in steps:
            step.check()
        with all_or_nothing() as disk:
            for step in steps:
                step.make(disk)
        for step in steps:
            step.remember()
        return ToolOutput("\n".join([*(step.report for step in steps), *left_out]), diffs=diffs)

    def in_part(pairs: Skipped) -> ToolPlan:
        room = context.output_bytes // 2 // max(len({file for file, _ in pairs}), 1)
        kept = [
            step.without(frozenset(hunk for file, hunk in pairs if file == index), room)
            for index, step in enumerate(steps)
        ]
        dropped = (diff.title for diff, change in zip(diffs, kept, strict=True) if not change)
        told = [f"The user left out {title}. Do not redo that unless asked." for title in dropped]
        return plan_of(context, [*filter(None, kept)], told)

    return ToolPlan(run, diffs, in_part)


class _Step:
    """One file's change, worked out."""

    def __init__(self, context: Context, change: Change) -> None:
        self._context, self._change, self._path = context, change, change.access.path
        if change.text and is_env_file((change.destination or self._path).name):
            refuse_stand_ins(change.before.text if change.before else "", change.text)
        before, text = change.before, change.text
        self._old = before.text if before else ""
        self._content = None if text is None else before.encode(text) if before else text.encode()
        self._is_open = context.permissions.reads_freely(change.access)
        name = context.shown(change.destination or self._path)
        # The diff is stored with the chat, so leave out a protected file's unchanged lines.
        diff = file_diff(name, self._old, text or "", 3 if self._is_open else 0)
        self.diff = diff = masked_diff(diff, self._old, context.masker())
        if change.destination:
            self.diff = replace(diff, kind=DiffKind.MOVED, old_path=context.shown(self._path))
            name = f"{self.diff.old_path} to {name}"
        elif text is None or before is None:
            self.diff = replace(diff, kind=DiffKind.DELETED if text is None else DiffKind.CREATED)
        size = "" if text is None else f" (+{diff.added} -{diff.removed} lines)"
        flaw = new_flaw(change.destination or self._path, self._old, text) if text else None
        warning = f" It may now have a syntax error at line {flaw.line}: {flaw.reason}." if flaw else ""
        self.report = f"{change.done} {name}{size}.{warning}{change.review}"

    def check(self) -> None:
        before, destination = self._change.before, self._change.destination
        if before or self._content is not None:
            now = TextFile.load(self._path).content if os.path.lexists(self._path) else None
            if now != (before.content if before else None):
                raise _changed(self._context, self._path, "while this call waited")
        if destination and os.path.lexists(destination):
            raise _changed(self._context, destination, "while this call waited")

    def make(self, disk: Changes) -> None:
        before, destination = self._change.before, self._change.destination
        if self._content is None:
            if not destination:
                disk.remove(self._path)
        elif before is None:
            disk.create(self._path, self._content)
        elif before.content != self._content:
            disk.overwrite(self._path, before.content, self._content)
        if destination:
            disk.move(self._path, destination)

    def remember(self) -> None:
        memory, change = self._context.memory, self._change
        if self._content is not None:
            is_unread = change.before and change.before.content and memory.first_unread_line(self._path)
            memory.note_written(self._path, self._content, known_in_full=not (change.review or is_unread))
        if change.destination:
            memory.note_moved(self._path, change.destination)

    def without(self, skipped: frozenset[int], room: int) -> Change | None:
        """None if the user left out the making or the deleting of the file."""
        change = self._change
        if not skipped:
            return change
        if change.before is None or change.text is None:
            return None
        return replace(
            change,
            text=without(skipped, self.diff, self._old, change.text),
            done=change.done if change.destination else "Partly edited",
            review=_review(self.diff, skipped, room if self._is_open else 0),
        )


def _changed(context: Context, path: Path, when: str) -> ToolError:
    return ToolError(f"{context.shown(path)} changed {when}, so nothing was written. Read it again.")


def _advice(context: Context, access: Access, error: NoMatchError) -> str:
    near = nearest_lines(error.text, error.wanted) if context.permissions.reads_freely(access) else None
    if not near:
        return " Read the file and copy the text exactly."
    lines = error.text.split("\n", near.stop)[near.start : near.stop]
    # As a diff, they are masked with the lines above them, which may show that they are secret.
    hunk = Hunk(near.start + 1, near.start + 1, tuple(f" {line}" for line in lines))
    (hunk,) = masked_diff(FileDiff("", (hunk,), 0, 0), error.text, context.masker()).hunks
    shown = "\n".join(clipped(line[1:], _LONGEST_NEAR_LINE) for line in hunk.lines)
    return f" Copy the text exactly. The nearest is in lines {near.start + 1}-{near.stop}:\n{shown}"


def _review(diff: FileDiff, skipped: frozenset[int], room: int) -> str:
    """List each change by its old line number, with the text of skipped ones while there is room."""
    lines = [" The user left out some changes. Do not redo those unless asked."]
    for index, hunk in enumerate(diff.hunks):
        changed = [line for line in hunk.lines if line[0] != " "]
        fate = "NOT applied" if index in skipped else "Applied"
        start = hunk.old_start + hunk.lines.index(changed[0])
        lines.append(f"{fate}: change {index + 1}, at old line {start}")
        if index in skipped and (room := room - sum(map(len, changed))) >= 0:
            lines += changed
    return "\n".join(lines)
