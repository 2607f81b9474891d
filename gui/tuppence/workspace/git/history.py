"""What a repository has committed."""

import os
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from tuppence.workspace.disk.files import content_of
from tuppence.workspace.disk.protected import is_certificate, is_secret_path, may_be_guarded
from tuppence.workspace.git.config import git_folders
from tuppence.workspace.git.dropped import NOT_DROPPED
from tuppence.workspace.git.objects import is_blob
from tuppence.workspace.git.program import git_lines

UNCHECKED = "tuppence-unchecked"
_SEARCH_WAIT_SECONDS = 3
_LARGEST_SECRET_FILE = 100_000
_SHORTEST_VALUE = 8
_ASSIGNMENT = re.compile(r"""(?:export\s+)?["']?[\w./:@-]+["']?\s*(?:=|:\s)\s*["']?(.*?)["']?,?(?:\s+#.*)?""")
_PLAIN_VALUE = re.compile(
    r"(?i)|\d{1,5}|true|false|development|production|test|debug|info"
    r"|(\w+://)?(localhost|127\.0\.0\.1|0\.0\.0\.0)[:\d/]*"
)


class CommittedSecrets:
    """The values in every version of a repository's secret files. Git can print them, so they are masked."""

    def __init__(self, top: Path) -> None:
        self._top = top
        self._values: set[str] = set()
        self._blobs: set[bytes] = set()
        self._tips: list[bytes] = []
        self._stamp: object = None
        self._search = threading.Thread()
        self._starting, self._has_latest = threading.Lock(), threading.Event()

    @staticmethod
    @lru_cache(maxsize=16)
    def of(top: Path) -> "CommittedSecrets":
        return CommittedSecrets(top)

    def values(self, *, whole_history: bool) -> set[str]:
        """At least the latest commit's values. The search of a long history goes on in the background."""
        with self._starting:
            if (stamp := self._current_stamp()) != self._stamp and not self._search.is_alive():
                self._has_latest.clear()
                self._stamp, self._search = stamp, threading.Thread(target=self._find, daemon=True)
                self._search.start()
        (self._search.join if whole_history else self._has_latest.wait)(_SEARCH_WAIT_SECONDS)
        return self._values.copy()

    def _current_stamp(self) -> object:
        own, common = git_folders(self._top / ".git")
        watched = (own, own / "logs/HEAD", common, common / "refs", common / "refs/heads")
        return [it.stat().st_mtime_ns for it in watched if it.exists()]

    def _find(self) -> None:
        listing = ("rev-list", "--objects", "--missing=allow-any", "--ignore-missing")
        with suppress(OSError):
            self._read(git_lines(self._top, *listing, "--indexed-objects", "--no-walk", "HEAD"))
        self._has_latest.set()
        with suppress(OSError):
            tips = list(git_lines(self._top, "rev-list", "--no-walk", "--all", "--reflog"))
            searched = b"".join(b"^%s\n" % tip for tip in self._tips)
            self._read(git_lines(self._top, *listing, "--all", "--reflog", "--stdin", given=searched))
            self._tips = tips

    def _read(self, objects: Iterator[bytes]) -> None:
        for line in objects:
            blob, _, path = line.partition(b" ")
            if path and _is_secret(path) and blob not in self._blobs:
                self._blobs.add(blob)
                room, lines = _LARGEST_SECRET_FILE, []
                for text in git_lines(self._top, "cat-file", "blob", blob.decode()):
                    if (room := room - len(text)) < 0:
                        break
                    lines.append(text)
                for text in () if is_certificate(b"\n".join(lines)) else lines:
                    self._values.update(values_in(text.decode("utf-8-sig", "replace")))


def _is_secret(path: bytes) -> bool:
    return may_be_guarded(text := os.fsdecode(path)) and is_secret_path(text.split("/"))


def values_in(line: str) -> list[str]:
    """What to mask of one line of a secret file. A short value is too common to mask without its name."""
    line = line.strip().lstrip("# ")
    assignment = _ASSIGNMENT.fullmatch(line)
    if assignment and _PLAIN_VALUE.fullmatch(assignment[1]) and not line.endswith("="):
        return []
    value = assignment[1] if assignment and len(assignment[1]) >= _SHORTEST_VALUE else line
    return [value] if len(value) >= _SHORTEST_VALUE and not value.startswith("-----") else []


def is_checked_out(top: Path, file: Path) -> bool:
    """Whether the file holds what the index has for it. A command could have written a repository's first index."""
    if (git_folders(top / ".git")[1] / UNCHECKED).exists():
        return holds_any(file, committed_versions(top, file))
    return holds_any(
        file, (line.split()[1] for line in git_lines(top, "ls-files", "--stage", "--", str(file)))
    )


def holds_any(file: Path, blobs: Iterable[bytes]) -> bool:
    content = os.fsencode(os.readlink(file)) if file.is_symlink() else file.read_bytes()
    return any(is_blob(bytes.fromhex(blob.decode()), content) for blob in blobs)


def committed_versions(top: Path, file: Path) -> Iterator[bytes]:
    """The file's blobs in the history, except in commits that a command could have made unchecked."""
    unchecked = content_of(git_folders(top / ".git")[1] / UNCHECKED).split()
    commits = ("--ignore-missing", "--stdin", NOT_DROPPED, "--all")
    changes = ("-m", "--root", "--raw", "--no-abbrev", "--no-renames", "--diff-filter=AMT", "--format=")
    given = b"".join(b"^%s\n" % it for it in unchecked)
    lines = git_lines(top, "log", *commits, *changes, "--", str(file), given=given)
    return (line.split()[3] for line in lines if line.startswith(b":"))


def mark_as_unchecked(top: Path) -> None:
    """For a repository that a command made. Its commits so far could hold any settings."""
    tips = b"\n".join(git_lines(top, "rev-list", "--no-walk", "--all"))
    (marks := git_folders(top / ".git")[1] / UNCHECKED).unlink(missing_ok=True)
    with marks.open("xb") as file:  # which follows no link
        file.write(tips)
