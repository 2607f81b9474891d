"""Decides whether a call may run, must ask, or is refused."""

import os
from collections.abc import Sequence
from enum import Enum, StrEnum, auto
from pathlib import Path

from msgspec import Struct

from tuppence.core.actions import Mode
from tuppence.core.text import well_formed
from tuppence.workspace.paths import relative, shown
from tuppence.workspace.protected import is_config, is_secret_file, is_secret_folder

EDITS = "edits"


class Use(Enum):
    READ = auto()
    CHANGE = auto()
    DELETE = auto()
    RUN = auto()  # `path` is the folder that the command runs in


class Guard(StrEnum):
    """Why a path needs the user's word. Each value completes a sentence about the path."""

    OUTSIDE = "is outside the project"
    SECRET = "may hold secrets"
    PRIVATE = "belongs to Tuppence's own settings and chats"
    CONFIG = "configures version control or a coding agent"


class Access(Struct, frozen=True):
    """A resolved path and what a call does with it."""

    path: Path
    use: Use = Use.READ
    # Judged along with `path`: the link that led to it, and protected things in a folder that goes.
    related: tuple[Path, ...] = ()
    is_private_key: bool = False
    extent: str = ""  # what a delete takes, such as "3 files, 12 KB"
    stamp: int = 0  # differs once any of that has changed
    command: str = ""
    sandboxed: bool = False


class Decision(StrEnum):
    ALLOW = "allow"
    ASK = "ask"
    DENY = "deny"


class Verdict(Struct, frozen=True):
    decision: Decision
    reason: str = ""  # for the user when it asks, for the model when it denies
    grant: str = ""  # what "allow in this chat" would cover; empty when not on offer


class Permissions:
    def __init__(self, project: Path, mode: Mode, private: Sequence[Path] = ()) -> None:
        """`private` are Tuppence's own folders, which are protected even inside the project."""
        self.project = Path(os.path.realpath(project))
        self.mode = mode
        folders = (_folded(os.path.realpath(folder)) for folder in private)
        # A project that is kept somewhere below one of them is an ordinary project.
        self._private = [folder for folder in folders if not relative(_folded(self.project), folder)]
        self._private_names = {folder.name for folder in self._private}
        self._granted: set[str] = set()

    def judge(self, accesses: Sequence[Access]) -> Verdict:
        changes = any(access.use is not Use.READ for access in accesses)
        if changes and self.mode is Mode.PLAN:
            return Verdict(
                Decision.DENY,
                "Plan mode changes nothing. Describe the change; the user can switch mode to have it made.",
            )
        reasons = [reason for access in accesses for reason in self._concerns(access)]
        if deleted := [access for access in accesses if access.use is Use.DELETE]:
            names = ", ".join(f"{shown(each.path, self.project)} ({each.extent})" for each in deleted)
            reasons.append(f"Deleting {names} cannot be undone.")
        if reasons:
            return Verdict(Decision.ASK, well_formed(" ".join(dict.fromkeys(reasons))))
        if changes and self.mode is Mode.ASK and EDITS not in self._granted:
            return Verdict(Decision.ASK, grant=EDITS)
        return Verdict(Decision.ALLOW)

    def grant(self, grant: str) -> None:
        self._granted.add(grant)

    def reads_freely(self, access: Access) -> bool:
        """Whether the model may learn what is there without the user's word."""
        return not self._concerns(Access(access.path, Use.READ, access.related, access.is_private_key))

    def hides(self, name: str, path: str, *, is_folder: bool) -> bool:
        """Whether a search must pass over this entry of a folder that it may read."""
        if is_folder:
            return is_secret_folder(name) or (
                name.casefold() in self._private_names and _folded(path) in self._private
            )
        return is_secret_file(name)

    def _concerns(self, access: Access) -> list[str]:
        concerns = []
        if access.use is not Use.READ and relative(self.project, access.path) is not None:
            concerns.append(f"{access.path} holds the whole project.")
        for path in (access.path, *access.related):
            guard = Guard.SECRET if access.is_private_key else self._guard(path)
            if guard and not (guard is Guard.CONFIG and access.use is Use.READ):
                concerns.append(f"{shown(path, self.project)} {guard}.")
        return concerns

    def _guard(self, path: Path) -> Guard | None:
        inner = relative(path, self.project)
        if inner is None:
            return Guard.OUTSIDE
        folded = _folded(path)
        if any(relative(folded, folder) is not None for folder in self._private):
            return Guard.PRIVATE
        names = inner.split("/")
        if is_secret_file(names[-1]) or any(map(is_secret_folder, names)):
            return Guard.SECRET
        return Guard.CONFIG if any(map(is_config, names)) else None


def _folded(path: Path | str) -> Path:
    return Path(str(path).casefold())
