"""Commits, branches, tags and stashes that a command dropped. A ref of our own keeps each from git's clean-up."""

import os
import re
import time
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from tuppence.workspace.git.program import GitError, git

_FOLDER = "refs/tuppence/dropped"
NOT_DROPPED = f"--exclude={_FOLDER}/*"  # goes before --all
_KINDS = {"heads": "branch", "tags": "tag", "stash": "stash"}


class Dropped(Struct, frozen=True):
    ref: str  # the folder, the time in ns, and the old name without "refs/"
    id: str
    subject: str = ""

    @classmethod
    def of(cls, old_ref: str, id: str) -> "Dropped":
        return cls(f"{_FOLDER}/{time.time_ns()}/{old_ref.removeprefix('refs/')}", id)

    @property
    def when(self) -> float:
        return int(self.ref.split("/")[3]) / 1e9

    @property
    def kind(self) -> str:
        return _KINDS.get(self.ref.split("/")[4], "commit")

    @property
    def name(self) -> str:
        return "/".join(self.ref.split("/")[5:]) or self.id[:8]

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


def keep(top: Path, old_ref: str, id: str) -> Dropped:
    kept = Dropped.of(old_ref, id)
    git(top, "update-ref", kept.ref, id)
    return kept


def keep_unreachable(top: Path, ids: Iterable[str]) -> list[Dropped]:
    """Those commits that no ref leads to, apart from their ancestors."""
    ids = list(ids)
    given = "".join(f"{id}\n" for id in ids).encode()
    try:
        listing = git(
            top, "rev-list", "--parents", "--ignore-missing", "--stdin", "--not", "--all", given=given
        )
    except GitError:  # one lacks its history, and must not take the others with it
        return [it for id in ids if ids[1:] for it in keep_unreachable(top, [id])]
    lines = [line.split() for line in listing.decode().splitlines()]
    parents = {parent for line in lines for parent in line[1:]}
    return [keep(top, "commit", id) for id, *_ in lines if id not in parents]


def dropped_in(top: Path) -> list[Dropped]:
    """The latest first."""
    listing = git(
        top, "for-each-ref", "--sort=-refname", "--format=%(refname) %(objectname) %(subject)", _FOLDER
    )
    lines = os.fsdecode(listing).split("\n")
    return [Dropped(*line.split(" ", 2)) for line in lines if re.match(rf"{_FOLDER}/\d{{1,19}}/", line)]


def bring_back(top: Path, item: Dropped) -> str:
    """Says under which name. It replaces nothing, and changes no file."""
    if item.kind == "stash":
        git(top, "update-ref", "--create-reflog", "-m", item.subject or "stash", "refs/stash", item.id)
        name = "stash@{0}"
    else:
        folder = "refs/tags" if item.kind == "tag" else "refs/heads"
        name = f"restored-{item.name}" if item.kind == "commit" else item.name
        try:
            git(top, "update-ref", f"{folder}/{name}", item.id, "")
        except GitError:  # the name is taken, or a part of it is
            name = f"{name.replace('/', '-')}-{item.id[:8]}"
            git(top, "update-ref", f"{folder}/{name}", item.id, "")
    forget(top, item)
    return name


def forget(top: Path, item: Dropped) -> None:
    git(top, "update-ref", "-d", item.ref, item.id)
