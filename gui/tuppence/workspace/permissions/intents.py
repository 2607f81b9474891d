"""What a call would do, and the verdict on it: plain data."""

from pathlib import Path

from msgspec import Struct

from tuppence.workspace.permissions.grants import Grant
from tuppence.workspace.permissions.rules import Decision, Rule
from tuppence.workspace.permissions.tool_kinds import Use


class Access(Struct, frozen=True):
    """A resolved path and what a call does with it."""

    path: Path
    use: Use = Use.READ
    # Judged along with `path`: the link that led to it, and protected things in a folder that goes.
    related: tuple[Path, ...] = ()
    is_private_key: bool = False
    is_git_setting: bool = False  # a hook or an included config that lies among the folder's files
    is_public: bool = False  # a certificate or a committed test key, whatever its name says
    extent: str = ""  # what a delete takes, such as "3 files, 12 KB"
    stamp: int = 0  # differs once any of that has changed
    caution: str = ""  # why it must ask whatever the mode and the rules allow
    tool: str = ""
    subject: str = ""
    note: str = ""  # for the card, if there is one
    cleared: bool = False  # an earlier verdict covers it: a host just allowed, a command's saved output

    command: str = ""
    awaits_job: bool = False  # what changes meanwhile is then taken for the work of a command
    sandboxed: bool = False
    read_only: bool = False  # called in Plan mode, so it changes nothing even if the mode then changes
    no_sandbox: str = ""  # why this machine has none, and how to get one
    parts: tuple[tuple[str, ...], ...] = ()
    redirections: tuple["Access", ...] = ()
    understood: bool = False  # the parts and redirections are all that the command does
    reads: tuple[Path, ...] = ()  # outside folders that it asks to see in the sandbox
    real_files: tuple[Path, ...] = ()  # `.env` files that it asks to read without stand-ins
    writes: tuple[Path, ...] = ()  # paths that it asks to change although undo has no copy

    host: str = ""
    private_address: str = ""


class Verdict(Struct, frozen=True):
    decision: Decision
    reason: str = ""  # for the user when it asks, for the model when it denies
    for_chat: Grant | None = None  # what the card offers to allow from now on
    always: Grant | None = None


class Outlook(Struct, frozen=True):
    """What a tool may do in general."""

    decision: Decision  # on an ordinary call
    exceptions: tuple[Rule, ...]
