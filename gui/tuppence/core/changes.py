"""What has changed in a folder, as the fronts show it. A list is quick to make, and each file's text loads later."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path

from msgspec import Struct

from tuppence.core.actions import DiffKind, Hunk

# Modes are git's. A side that does not exist has 0.
FILE_MODE, PROGRAM_MODE, LINK_MODE, SUBMODULE_MODE, FOLDER_MODE = (
    0o100644, 0o100755, 0o120000, 0o160000, 0o040000,
)  # fmt: skip


class ChangeScope(StrEnum):
    RUN = "This run"
    CHAT = "This chat"
    UNCOMMITTED = "Uncommitted"
    BRANCH = "This branch"


class NoText(StrEnum):
    """Why a changed file has no lines to show."""

    IMAGE = "image"
    BINARY = "binary"
    SECRET = "secret"
    TOO_LARGE = "too large to compare"
    NO_COPY = "no copy"
    UNREADABLE = "could not be read"
    FILTERED = "stored through a git filter"
    NOT_CHECKED_OUT = "outside the sparse checkout"
    UNTRACKED = "taken out of git; the file itself stays"
    SUBMODULE = "submodule"
    WORK_IN_SUBMODULE = "submodule with uncommitted files; open it as a project to commit them"
    FOLDER = "folder"


class FileWrite(Struct, frozen=True):
    """A file to write or delete for the user. A link's content is its target."""

    path: Path  # absolute, with no link on the way to it
    content: bytes | None  # None deletes the file
    expected: bytes | None  # the `digest` of what must be there now, or None for no file
    mode: int = FILE_MODE
    permissions: int = 0  # if set, these exactly. Otherwise a file keeps its own, as far as `mode` allows
    emptied: tuple[Path, ...] = ()  # folders to remove if they are left empty
    is_revert: bool = True  # so it counts against the run that last changed the file. A merge does not

    @staticmethod
    def digest(content: bytes) -> bytes:
        from hashlib import sha256

        return sha256(content).digest()


class ChangedText(Struct, frozen=True):
    """Both sides in full, with secrets masked and without line ends. A link's one line is its target."""

    hunks: tuple[Hunk, ...] = ()  # each with three lines of context
    old_lines: tuple[str, ...] = ()
    new_lines: tuple[str, ...] = ()
    old_ends: tuple[str, ...] = ()  # of each line: "\n", "\r\n", "\r" or ""
    new_ends: tuple[str, ...] = ()
    old_image: bytes = b""
    new_image: bytes = b""


class ChangedFile(Struct, frozen=True):
    path: str  # for display: relative to the folder, with "/"
    kind: DiffKind = DiffKind.CHANGED
    old_path: str = ""  # of a moved file
    old_mode: int = FILE_MODE
    new_mode: int = FILE_MODE
    old_size: int = 0
    new_size: int = 0
    added: int = 0
    removed: int = 0
    hunk_count: int = 0
    hunk_lines: int = 0  # of all its hunks, context included, so that a view can be laid out before it loads
    fingerprint: str = ""  # of both sides
    new_id: str = ""  # of the new side alone, and the same in every scope
    no_text: NoText | None = None
    remark: str = ""  # what the lines do not show, such as "mode 644 → 755" or "binary"
    is_lock_file: bool = False
    is_conflicted: bool = False
    is_sensitive: bool = False  # a secret file, or one that holds a stand-in for a secret
    can_revert: bool = True
    real_paths: tuple[Path, ...] = ()  # absolute and exact: the file's, and then the one that it moved from
    load: Callable[[], ChangedText] = ChangedText  # blocks, so call it from a thread
    reverting: Callable[[int | None], list[FileWrite]] = lambda _hunk: []  # for `Chat.revert`

    @property
    def can_commit(self) -> bool:
        return self.no_text is not NoText.WORK_IN_SUBMODULE


class ChangeSet(Struct, frozen=True):
    scope: ChangeScope
    folder: Path
    files: tuple[ChangedFile, ...] = ()  # sorted by path
    base: str = ""  # what git's scopes compare with, such as "main"
    more: int = 0  # about how many files there was no time to compare yet

    @property
    def added(self) -> int:
        return sum(it.added for it in self.files)

    @property
    def removed(self) -> int:
        return sum(it.removed for it in self.files)


class Patch(Struct, frozen=True):
    content: bytes
    left_out: dict[str, str]  # files, each with the reason
