"""Has the system's ripgrep rule out the files that cannot match. It decides nothing else about a search."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Set
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from tuppence.core.children import NO_WINDOW
from tuppence.workspace.disk.files import version_of
from tuppence.workspace.disk.system_path import SYSTEM_PATH
from tuppence.workspace.disk.threads import stop_if_cancelled
from tuppence.workspace.processes.environment import find_program, unbundled_environment
from tuppence.workspace.search.dialect import for_ripgrep, is_read_rightly
from tuppence.workspace.search.walk import Folder

# A file that is binary or unreadable is not listed, so whatever goes wrong, no match is lost.
_OPTIONS = (
    "--no-config", "--files-without-match", "--null", "--no-messages", "--no-unicode",
    "--no-ignore", "--hidden", "--max-depth=1",
)  # fmt: skip
_FEWEST_FILES = 300  # below which a process costs more than it saves
_FIRST_FILES = 4_000  # enough for most searches that end early
_MOST_CHARACTERS = 20_000 if sys.platform == "win32" else 200_000  # of one command line
_TICK_NS = 20_000_000  # of the clock that files get their times from


class Ripgrep:
    def __init__(self, command: list[str], project: Path) -> None:
        self._command, self._project = command, str(project)
        self._start = len(os.path.join(project, ""))
        self._began_ns = time.time_ns() - _TICK_NS

    @classmethod
    def able_to_find(cls, pattern: str, project: Path) -> "Ripgrep | None":
        # It runs outside the sandbox, so never one that a command could have put on the PATH.
        program = find_program("rg", os.environ if sys.platform == "win32" else {"PATH": SYSTEM_PATH})
        if not (program and (rewritten := for_ripgrep(pattern))):
            return None
        is_sound = is_read_rightly(pattern, _release(program, version_of(program)))
        return cls([program, *_OPTIONS, "-e", rewritten], project) if is_sound else None

    def narrowed(
        self, folders: Iterable[Folder], needs_reading: Callable[[Folder], bool]
    ) -> Iterator[tuple[Folder, list[str]]]:
        """Each folder with those of its files that may match. `folders` lie in the project, parents first."""
        for batch in _batches(folders):
            asked = [it for it in batch if it.names and not it.skips_much and not needs_reading(it)]
            is_worthwhile = sum(it.count for it in asked) >= _FEWEST_FILES
            cleared = self._without_match(asked) if is_worthwhile else set()
            changed = self._changed(batch) if cleared else ()
            for folder in batch:
                prefix, files = self._prefix(folder), folder.files()
                if not (folder.path + os.sep).startswith(changed):
                    files = [it for it in files if prefix + it not in cleared]
                yield folder, files

    def _prefix(self, folder: Folder) -> str:
        inner = folder.path[self._start :]
        return f".{os.sep}{inner}{os.sep}" if inner else f".{os.sep}"

    def _without_match(self, folders: list[Folder]) -> Set[str]:
        # A pipe would wake this thread for every name.
        with suppress(OSError), tempfile.TemporaryFile() as names:
            with subprocess.Popen(
                [*self._command, *map(self._prefix, folders)],
                cwd=self._project,
                env=unbundled_environment(),
                stdin=subprocess.DEVNULL,
                stdout=names,
                stderr=subprocess.PIPE,
                creationflags=NO_WINDOW,
            ) as process:
                _wait_for(process)
            names.seek(0)
            return set(os.fsdecode(names.read()).split("\0")[:-1])
        return set()

    def _changed(self, batch: list[Folder]) -> tuple[str, ...]:
        """Here a job may have laid a link for a moment, to learn from the answers what lies behind it."""
        above = (it for it in map(str, Path(batch[0].path).parents) if len(it) >= len(self._project))
        return tuple(
            os.path.join(path, "")
            for path in (*above, *(it.path for it in batch))
            if not (version := version_of(path)) or version[2] >= self._began_ns
        )


@lru_cache(maxsize=1)
def _release(program: str, _version: object) -> tuple[int, ...]:
    """Empty if it does not say."""
    with suppress(OSError, subprocess.TimeoutExpired):
        answer = subprocess.run(
            [program, "-V"],
            env=unbundled_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=5,
            creationflags=NO_WINDOW,
        )
        if found := re.match(rb"ripgrep (\d+)\.(\d+)\.(\d+)", answer.stdout):
            return tuple(map(int, found.groups()))
    return ()


def _batches(folders: Iterable[Folder]) -> Iterator[list[Folder]]:
    batch: list[Folder] = []
    characters = files = 0
    for folder in folders:
        batch.append(folder)
        characters += len(folder.path)
        files += folder.count
        if characters > _MOST_CHARACTERS or files - folder.count < _FIRST_FILES <= files:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _wait_for(process: "subprocess.Popen[bytes]") -> None:
    try:
        while process.returncode is None:
            stop_if_cancelled()
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=0.02)
    finally:
        process.kill()
