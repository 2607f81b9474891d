"""Runs git and gh as a terminal would, but with nobody to answer a prompt, and so that they can be stopped."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct

from tuppence.core.errors import TuppenceError
from tuppence.core.git import GitActionError
from tuppence.core.secrets import Masker
from tuppence.workspace.git.config import git_folders
from tuppence.workspace.processes.environment import child_environment, find_program
from tuppence.workspace.processes.processes import Launch, ProcessTree

NOT_INSTALLED = (
    "Git is not installed, or is not on your PATH. Get it from git-scm.com or your package manager."
)

_UNATTENDED = {"GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": ":", "GH_PROMPT_DISABLED": "1", "LANGUAGE": "en"}
# These would point git at another repository, or a passphrase prompt at a terminal that nobody watches.
_DROPPED = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GPG_TTY")
_SECONDS_TO_TIDY = 5
_MOST_SHOWN = 60_000
_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f]")
_SIGN_IN = re.compile(r"(?<=://)[^/\s]+@")


class GitStoppedError(TuppenceError):
    def __init__(self) -> None:
        super().__init__("Stopped.")


class Exited(Struct, frozen=True):
    status: int
    out: bytes
    errors: bytes

    @property
    def line(self) -> str:
        return os.fsdecode(self.out).rstrip("\r\n")

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern.encode(), self.out + self.errors, re.IGNORECASE))


class _TwoOutputs(Launch, frozen=True):
    outlives: bool = True  # a killed git leaves its locks, and a killed hook the work that it had set aside
    errors: int = subprocess.DEVNULL
    inherited: tuple[int, ...] = ()

    def start(self, output: int, added: Mapping[str, str], **options: Any) -> subprocess.Popen[bytes]:
        options |= {"stdin": self.input, "stdout": output, "stderr": self.errors, "pass_fds": self.inherited}
        return subprocess.Popen(self.arguments, cwd=self.folder, env={**self.environment, **added}, **options)


def nul_ended(names: Iterable[bytes]) -> bytes:
    return b"".join(it + b"\0" for it in names)


class UsersGit:
    """For one action. Any thread may call `stop`."""

    def __init__(self, top: Path, project: Path, masker: Callable[[], Masker] = Masker) -> None:
        self.top, self.masker = top, masker()
        self.roots = top.resolve(), project.resolve()  # where the agent writes
        self.inherited: tuple[int, ...] = ()  # open files that its commands get
        self._running: ProcessTree | None = None
        self._is_stopped = self._is_finishing = False
        self._changing = threading.Lock()

    @cached_property
    def environment(self) -> dict[str, str]:
        return {name: it for name, it in child_environment().items() if name not in _DROPPED} | _UNATTENDED

    @cached_property
    def settings(self) -> dict[str, str]:
        entries = (os.fsdecode(it).partition("\n") for it in self.names("config", "-z", "--list"))
        return {key: value for key, _, value in entries}

    @property
    def git_folder(self) -> Path:
        return git_folders(self.top / ".git")[0]

    def is_in_project(self, path: Path) -> bool:
        places = path, Path(os.path.realpath(path))
        return any(place.is_relative_to(root) for place in places for root in self.roots)

    def find(self, program: str) -> str | None:
        """Never one that lies in the project."""
        folders = filter(os.path.isabs, self.environment.get("PATH", "").split(os.pathsep))
        found = (find_program(program, self.environment | {"PATH": it}) for it in folders)
        return next((it for it in found if it and not self.is_in_project(Path(it))), None)

    def run(
        self, *arguments: str, given: bytes = b"", index: Path | None = None, program: str = "git"
    ) -> Exited:
        if not (path := self.find(program)):
            raise GitActionError(NOT_INSTALLED)
        environment = self.environment | ({"GIT_INDEX_FILE": str(index)} if index else {})
        # Files, since a daemon that a hook starts would hold a pipe open.
        with (
            tempfile.TemporaryFile() as source,
            tempfile.TemporaryFile() as out,
            tempfile.TemporaryFile() as errors,
        ):
            source.write(given)
            source.seek(0)
            launch = _TwoOutputs(
                [path, *arguments],
                self.top,
                environment,
                input=source.fileno(),
                errors=errors.fileno(),
                inherited=self.inherited,
            )
            status = self._wait_for(launch, out.fileno())
            out.seek(0)
            errors.seek(0)
            return Exited(status, out.read(), errors.read())

    def must(self, *arguments: str, given: bytes = b"", index: Path | None = None) -> Exited:
        if (done := self.run(*arguments, given=given, index=index)).status:
            raise GitActionError(f"git {arguments[0]} failed. Its output says why.", self.shown(done))
        return done

    def names(self, *arguments: str, index: Path | None = None) -> list[bytes]:
        """For a command whose output has a NUL after each item."""
        return self.must(*arguments, index=index).out.split(b"\0")[:-1]

    def head(self) -> str:
        """Empty before the first commit."""
        return self.run("rev-parse", "--quiet", "--verify", "HEAD").line

    def shown(self, done: Exited) -> str:
        """The end of the output, masked, and without the sign-in of any address."""
        text = (done.errors + done.out)[-4 * _MOST_SHOWN :].decode(errors="replace")
        text = self.masker.masked(_SIGN_IN.sub("", _ESCAPES.sub("", text))).strip()
        return text if len(text) <= _MOST_SHOWN else f"…{text[-_MOST_SHOWN:]}"

    def stop(self) -> None:
        """Ctrl+C comes first, at which hook runners put back the work that they had set aside."""
        with self._changing:
            self._is_stopped = not self._is_finishing
            if self._is_finishing or not (tree := self._running):
                return
            if sys.platform != "win32":
                for process in tree.members():
                    with suppress(OSError):
                        os.kill(process, signal.SIGINT)
                deadline = time.monotonic() + _SECONDS_TO_TIDY
                while tree.members() and time.monotonic() < deadline:
                    time.sleep(0.02)
            tree.end()

    def refresh_index(self) -> None:
        """It runs the user's filters, so it can be stopped again. Without it git only has more files to read."""
        self._is_finishing = False
        with suppress(GitStoppedError):
            self.run("update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh")

    def finish(self) -> None:
        """The commands from here on only tidy up, so no stop applies to them."""
        with self._changing:
            self._is_stopped, self._is_finishing = False, True

    def _wait_for(self, launch: Launch, output: int) -> int:
        with self._changing:
            if self._is_stopped:
                raise GitStoppedError
            try:
                self._running = tree = ProcessTree(launch, output)
            except OSError as error:
                raise GitActionError(f"Git could not be started in {self.top}: {error.strerror}.") from None
        status = tree.wait()
        with self._changing:
            self._running = None
            tree.release()
        if self._is_stopped and status:
            raise GitStoppedError
        return status
