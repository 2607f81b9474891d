"""The edit and write tools."""

import os
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from tuppence.core.actions import DiffKind, FileDiff, Skipped
from tuppence.core.errors import ToolError
from tuppence.tools.masks import FileSecrets
from tuppence.tools.tool import Context, Filled, Tool, ToolOutput, ToolPlan
from tuppence.workspace.content.diffs import file_diff, masked_diff, without
from tuppence.workspace.content.edits import replaced, rewritten
from tuppence.workspace.disk import files
from tuppence.workspace.disk.textfile import BinaryFileError, TextFile
from tuppence.workspace.disk.threads import stop_if_cancelled
from tuppence.workspace.permissions.access import access_to_overwrite
from tuppence.workspace.permissions.permissions import Access


class Replacement(Struct, frozen=True, forbid_unknown_fields=True):
    old: Filled
    new: str
    all: bool = False


class Edit(Tool, frozen=True):
    name = "edit"
    verb = "Edit"
    description = (
        "Replace text in a file. Each old is copied exactly and occurs once, unless all is set. "
        "Edits apply in order, all or none."
    )
    takes_masks = True

    path: Filled
    edits: Annotated[list[Replacement], Meta(min_length=1)]

    def subject(self) -> str:
        return self.path

    def accesses(self, context: Context) -> tuple[Access, ...]:
        return (access_to_overwrite(context.permissions, self.path),)

    def plan(self, context: Context, accesses: tuple[Access, ...]) -> ToolPlan:
        (access,) = accesses
        file = _current(context, access)
        text = file.text
        sent = [it for edit in self.edits for it in (edit.old, edit.new)]
        secrets = FileSecrets(context.masker(), text, sent)
        for number, edit in enumerate(self.edits, 1):
            stop_if_cancelled()
            try:
                old, new = secrets.restored(edit.old), secrets.restored(edit.new)
                text = replaced(text, old, new, everywhere=edit.all)
            except ToolError as error:
                which = f"Edit {number} of {len(self.edits)}: " if len(self.edits) > 1 else ""
                raise ToolError(f"{which}{error} Nothing was changed.") from None
        if text == file.text:
            raise ToolError("The edits would leave the file as it is.")
        secrets.check_still_hidden(text)
        return _change(context, access, file, text, "Edited")


class Write(Tool, frozen=True):
    name = "write"
    verb = "Write"
    description = (
        "Create a file and its folders, or replace a file you have read in full. Prefer edit for changes."
    )
    takes_masks = True

    path: Filled
    content: str

    def subject(self) -> str:
        return self.path

    def accesses(self, context: Context) -> tuple[Access, ...]:
        if self.path.endswith(("/", os.sep)):
            raise ToolError(f"{self.path} names a folder. Give a file name, or use mkdir.")
        return (access_to_overwrite(context.permissions, self.path),)

    def plan(self, context: Context, accesses: tuple[Access, ...]) -> ToolPlan:
        (access,) = accesses
        if not os.path.lexists(access.path):
            return _change(context, access, None, self._unmasked(context, ""), "Created")
        file = _current(context, access)
        if file.text and (line := context.memory.first_unread_line(access.path)):
            unread = "it" if line == 1 else f"all of it (line {line} is the first unread)"
            raise ToolError(f"{self.path} exists and you have not read {unread}. Read it first, or use edit.")
        text = rewritten(file.text, self._unmasked(context, file.text))
        return _change(context, access, file, text, "Replaced")

    def _unmasked(self, context: Context, old: str) -> str:
        secrets = FileSecrets(context.masker(), old, [self.content])
        secrets.check_still_hidden(content := secrets.restored(self.content))
        return content


def _current(context: Context, access: Access) -> TextFile:
    file = TextFile.load(access.path, context.memory.code_pages.get(access.path, ""))
    if file.is_binary:
        raise BinaryFileError
    if context.memory.is_stale(access.path, file.content):
        raise _changed(context, access, "since you last saw it")
    return file


def _changed(context: Context, access: Access, when: str) -> ToolError:
    return ToolError(f"{context.shown(access.path)} changed {when}, so nothing was written. Read it again.")


def _change(
    context: Context, access: Access, before: TextFile | None, text: str, done: str, review: str = ""
) -> ToolPlan:
    """`review` tells the model which of its changes the user left out."""
    path, name = access.path, context.shown(access.path)
    content = before.encode(text) if before else text.encode()
    # The diff is stored with the chat, so leave out a protected file's unchanged lines.
    around = 3 if context.permissions.reads_freely(access) else 0
    old = before.text if before else ""
    diff = masked_diff(file_diff(name, old, text, around), old, context.masker())
    diff = diff if before else replace(diff, kind=DiffKind.CREATED)

    def run() -> ToolOutput:
        now = TextFile.load(path).content if os.path.lexists(path) else None
        if now != (before.content if before else None):
            raise _changed(context, access, "while this call waited")
        if now is None:
            files.create(path, content)
        elif now != content:
            files.overwrite(path, now, content)
        known_in_full = not review and not (now and context.memory.first_unread_line(path))
        context.memory.note_written(path, content, known_in_full=known_in_full)
        return ToolOutput(f"{done} {name} (+{diff.added} -{diff.removed} lines).{review}", diffs=(diff,))

    def in_part(pairs: Skipped) -> ToolPlan:
        skipped = frozenset(hunk for _, hunk in pairs)
        told = _review(diff, skipped, context.output_bytes // 2 if around else 0)
        return _change(context, access, before, without(skipped, diff, old, text), "Partly edited", told)

    return ToolPlan(run, (diff,), in_part)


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
