"""What one sandboxed command is allowed. Both sandboxes are set up from it."""

from pathlib import Path

from msgspec import Struct

from tuppence.workspace.permissions.rulebook import Rulebook


class SandboxPolicy(Struct, frozen=True):
    standing_folders: tuple[Path, ...] = ()  # outside the chat's folder, and allowed for reading from now on
    named_folders: tuple[Path, ...] = ()  # likewise, and named by this command
    writable: tuple[Path, ...] = ()  # allowed although undo has no copy
    rules: Rulebook | None = None  # None unless one of them restricts
    changes_nothing: bool = False
