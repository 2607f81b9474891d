"""One copy of a repository's git folder, made for the commands that use it. It borrows the real objects."""

import os
import re
import shutil
import tempfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from tuppence.workspace.disk.files import version_of
from tuppence.workspace.git.config import git_folders
from tuppence.workspace.git.index import hash_size_in
from tuppence.workspace.private_git import staging
from tuppence.workspace.private_git.split_index import joined
from tuppence.workspace.private_git.state import files_for, real_state
from tuppence.workspace.private_git.untrusted import read_in
from tuppence.workspace.sandbox.cleaning import cleaned
from tuppence.workspace.sandbox.set_aside import MARK
from tuppence.workspace.sandbox.view import Right, View

SPARSE = "info/sparse-checkout"
# With this taken, `git sparse-checkout set` stops before it removes files for a setting that would be lost.
_NO_SPARSE = "config.worktree.lock"
_LENDER = "/run/tuppence-git"
_NOT_STAMPED = {"objects", "lfs", "modules", "worktrees", "rr-cache", "fsmonitor--daemon.ipc"}
_REF_FORMAT = re.compile(rb"(?im)^\s*(refstorage|worktreeconfig)\s*=.*$")
# The copy has plain formats, and starts nothing that would outlive the command.
_OVERRIDES = b"""
[core]
	bare = false
	fsmonitor = false
	splitIndex = false
	logAllRefUpdates = true
[index]
	sparse = false
[gc]
	auto = 0
[maintenance]
	auto = false
[filter "tuppence-secret"]
	clean = echo "%f is a secret file, which the sandbox keeps out of git." >&2 && false
	required = true
"""


class GitCopy:
    def __init__(self, top: Path, room: Path, secrets: Collection[str]) -> None:
        """Git is kept from the `secrets`: paths below `top` whose real content the command does not see."""
        self.top, self.secrets = top, frozenset(secrets)
        self.own, self.common = (Path(os.path.realpath(it)) for it in git_folders(top / ".git"))
        self.hash_size = hash_size_in(self.common)
        self._real_stamp = self._stamp_of_real()
        self.known, self.checked_out_elsewhere = real_state(top, self.own)
        self.known.index = joined(self.known.index, self.own, self.hash_size)
        self.folder = Path(tempfile.mkdtemp(prefix="git-", dir=room))
        config = read_in(self.common, "config") + b"\n" + read_in(self.own, "config.worktree")
        self.config = _REF_FORMAT.sub(b"", cleaned(config)) + _OVERRIDES
        self._lender = f"{_LENDER}/{self.folder.name}"
        self._fill()
        self._first_stamp = self.stamp = stamp_of(self.folder)

    def show_in(self, view: View, *, is_writable: bool) -> None:
        """Put the copy in the real folder's place."""
        binds = {
            str(self.own): (str(self.folder), is_writable),
            f"{self.own}/lfs": (f"{self.folder}/lfs", True),
        }
        # Git would write these and lose them, so they are read-only even where the real ones are missing.
        binds |= {
            f"{self.own}/{it}": (f"{self.folder}/{it}", False) for it in ("hooks", "modules", "worktrees")
        }
        real_parts = {
            f"{self.own}/hooks": self.common / "hooks",
            f"{self.own}/modules": self.own / "modules",
            f"{self.own}/worktrees": self.own / "worktrees",
            f"{self._lender}/objects": self.common / "objects",
            f"{self._lender}/lfs/objects": self.common / "lfs/objects",
        }
        for place, part in real_parts.items():
            if part.is_dir() and view.right_at(real := os.path.realpath(part)) in (Right.READ, Right.WRITE):
                binds[place] = real, False
        view.binds |= binds
        view.rights.pop(f"{self.own}/config", None)

    @property
    def is_current(self) -> bool:
        return stamp_of(self.folder) == self._first_stamp and self._stamp_of_real() == self._real_stamp

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _stamp_of_real(self) -> object:
        return [stamp_of(it, _NOT_STAMPED | {"logs"}) for it in {self.own, self.common}]

    def _fill(self) -> None:
        if self.secrets and self.known.index:
            paths = [os.fsencode(it) for it in self.secrets]
            self.known.index = staging.passing_over(self.known.index, self.hash_size, paths)
        # Only letters and digits are plain in both kinds of file, and "?" stands for any other byte.
        patterns = [b"/" + re.sub(rb"[^\w./-]", b"?", os.fsencode(it)) for it in self.secrets]
        lenders = os.fsdecode(read_in(self.common, "objects/info/alternates")).splitlines()
        lenders = [
            f"{self._lender}/objects",
            *(os.path.realpath(self.common / "objects" / it) for it in lenders),
        ]
        files = files_for(self.known) | {
            "config": self.config,
            "index": self.known.index,
            "shallow": read_in(self.common, "shallow"),
            SPARSE: read_in(self.own, SPARSE),
            "info/exclude": self._extended("info/exclude", [b"*" + MARK.encode(), *patterns]),
            "info/attributes": self._extended(
                "info/attributes",
                [it + end + b" filter=tuppence-secret" for it in patterns for end in (b"", b"/**")],
            ),
            "objects/info/alternates": os.fsencode("".join(f"{it}\n" for it in lenders)),
        }
        for name in ("refs/heads", "refs/tags", "hooks", "modules", "worktrees", "lfs/tmp", _NO_SPARSE):
            (self.folder / name).mkdir(parents=True)
        for name, content in files.items():
            if content or name in self.known.operation:
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / name).write_bytes(content)
        if self.known.index:
            os.utime(self.folder / "index", ns=(self.known.index_time,) * 2)

    def _extended(self, name: str, lines: list[bytes]) -> bytes:
        return b"\n".join([read_in(self.common, name), *lines, b""])


def stamp_of(folder: Path, left_out: Collection[str] = _NOT_STAMPED) -> object:
    """Differs once a file in a git folder has changed, or an object was added."""
    found: list[object] = [version_of(folder / "objects/info/alternates")]
    pending = [str(folder)]
    while pending:
        with suppress(OSError), os.scandir(path := pending.pop()) as entries:
            for entry in entries:
                is_left_out = entry.name in left_out and path == str(folder)
                if entry.name == "objects" or not is_left_out:
                    status = entry.stat(follow_symlinks=False)
                    found.append((entry.path, status.st_ino, status.st_size, status.st_ctime_ns))
                if not is_left_out and entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
    return found
