"""What an answer can allow beyond the one call."""

import asyncio
from collections.abc import Collection
from enum import StrEnum, auto
from pathlib import Path

from msgspec import Struct, field

from tuppence.workspace.disk.paths import relative


class GrantScope(StrEnum):
    EDITS = auto()
    SANDBOXED = auto()
    COMMAND = auto()
    UNSANDBOXED = auto()
    HOST = auto()
    PRIVATE_HOST = auto()
    FOLDER = auto()
    TOOL = auto()
    NO_UNDO = auto()
    NETWORK = auto()
    PRIVATE_NETWORK = auto()
    SIGN_IN = auto()
    REAL_FILE = auto()


_WORDS = {
    GrantScope.EDITS: "edits",
    GrantScope.SANDBOXED: "sandboxed commands",
    GrantScope.COMMAND: "“{} …”",
    GrantScope.UNSANDBOXED: "“{} …” unsandboxed",
    GrantScope.HOST: "{}",
    GrantScope.PRIVATE_HOST: "{} (private)",
    GrantScope.FOLDER: "reading {}",
    GrantScope.TOOL: "{}",
    GrantScope.NO_UNDO: "commands to change {} without undo",
    GrantScope.NETWORK: "commands to reach {}",
    GrantScope.PRIVATE_NETWORK: "commands to reach {} (private)",
    GrantScope.SIGN_IN: "commands to use your sign-in for {}",
    GrantScope.REAL_FILE: "commands to read the real {}",
}


class Grant(Struct, frozen=True):
    scope: GrantScope
    subject: str = ""

    def __str__(self) -> str:
        """Completes "allow …"."""
        return _WORDS[self.scope].format(self.subject)

    def as_seen_from(self, project: Path) -> str:
        """Like `str`, but a file in the project has its relative path."""
        inner = self.scope in (GrantScope.NO_UNDO, GrantScope.REAL_FILE) and relative(
            Path(self.subject), project
        )
        return _WORDS[self.scope].format(inner or self.subject)


class RunAnswers(Struct):
    """What the user has said about hosts for one run, with its sub-agents and jobs."""

    allowed_hosts: tuple[str, ...] = ()  # patterns from the command line
    granted: tuple[Grant, ...] = ()
    refused: set[Grant] = set()
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)  # held while the user is asked


class Grants:
    """One chat's grants, in memory. The application's subclass saves them."""

    def __init__(self) -> None:
        self._given: tuple[Grant, ...] = ()

    def given(self) -> Collection[Grant]:
        return self._given

    def give(self, grant: Grant, *, always: bool = False, everywhere: bool = False) -> None:
        self._given += (grant,)
