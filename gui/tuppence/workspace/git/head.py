"""Where a checkout stands, and how it came there: its HEAD and that HEAD's reflog."""

import re
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from tuppence.workspace.disk.files import content_of
from tuppence.workspace.git.program import GitError, git

_BRANCH = re.compile(rb"^(ref: )?refs/heads/")
_IN_REFTABLE = b"ref: refs/heads/.invalid"
_LINE = re.compile(rb"(?m)^([0-9a-f]+) ([0-9a-f]+) [^\t\n]*\t?(.*)$")
_SWITCH = re.compile(
    rb"(?:checkout: moving from .* to |(?:Branch: renamed .*|(?:rebase|pull).*: returning) to refs/heads/)(\S+)"
)


class HeadMove(Struct, frozen=True, gc=False):
    old: bytes
    new: bytes
    reason: bytes

    @property
    def destination(self) -> bytes | None:
        """The branch or commit that it switched to, if it was a switch."""
        return match[1] if (match := _SWITCH.match(self.reason)) else None

    @property
    def keeps_commit(self) -> bool:
        is_rebase = b": returning to " in self.reason  # its earlier lines made the move
        return (self.old == self.new and not is_rebase) or self.reason.startswith(b"Branch: renamed")

    @property
    def changes_files(self) -> bool:
        return not (self.keeps_commit or self.reason.startswith(b"commit"))


def head_in(own: Path) -> bytes:
    """What HEAD holds. During a rebase, which detaches it, the branch that is being rebased."""
    head = content_of(own / "HEAD")
    if head.startswith(_IN_REFTABLE):
        with suppress(GitError):
            return git(own, "--git-dir=.", "symbolic-ref", "HEAD")
    elif is_detached(head):
        rebased = (content_of(own / it / "head-name") for it in ("rebase-merge", "rebase-apply"))
        return next(filter(_BRANCH.match, rebased), head)
    return head


def branch_of(head: bytes) -> bytes:
    """A detached HEAD gives its commit's id."""
    return _BRANCH.sub(b"", head).strip()


def is_detached(head: bytes) -> bool:
    return not _BRANCH.match(head)


def moves_in(log: bytes) -> list[HeadMove]:
    return [HeadMove(*it) for it in _LINE.findall(log)]
