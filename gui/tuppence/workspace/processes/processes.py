"""Starts a command, and finds and ends all that it started."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from tuppence.workspace.disk.system_path import SYSTEM_PATH

_MARK = "TUPPENCE_COMMAND"
_GRACE_SECONDS = 0.04
_KILL_WAIT_SECONDS = 1  # for a process that cannot be killed, such as one of root's


class Launch(Struct, frozen=True):
    arguments: Sequence[str]
    folder: Path
    environment: Mapping[str, str]
    has_init: bool = False  # a process of the sandbox holds the pipe for as long as any other runs
    input: int = subprocess.DEVNULL  # for a step that comes before the command
    outlives: bool = False  # if Tuppence is killed, it goes on to its end, except on Windows

    def start(self, output: int, added: Mapping[str, str], **options: Any) -> subprocess.Popen[bytes]:
        """Start it with the `added` variables."""
        options |= {"stdin": self.input, "stdout": output, "stderr": output}
        return subprocess.Popen(self.arguments, cwd=self.folder, env={**self.environment, **added}, **options)


class ExitCleanup:
    """Runs a script when Tuppence ends, however it ends: its pipe closes even after SIGKILL."""

    def __init__(self, script: str, *arguments: str, environment: Mapping[str, str] = {}) -> None:
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", f"read line; {script}", "tuppence-cleanup", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={**environment, "PATH": SYSTEM_PATH},
            start_new_session=True,
        )

    @property
    def pipe(self) -> int:
        """The script also waits for each process that inherits this."""
        assert self._process.stdin
        return self._process.stdin.fileno()

    def run_now(self) -> None:
        self._process.communicate()

    def dismiss(self) -> None:
        self._process.kill()
        self._process.communicate()


if sys.platform == "win32":
    from tuppence.workspace.processes.windows import CREATION_FLAGS, JobObject

    class ProcessTree:
        def __init__(self, launch: Launch, output: int) -> None:
            self._process = launch.start(output, {}, creationflags=CREATION_FLAGS)
            self._job = JobObject(self._process)

        def wait(self) -> int:
            return self._process.wait()

        def is_alive(self, *, pipe_closed: bool) -> bool:
            return self._job.has_processes()

        def end(self) -> None:
            self._job.terminate()

        def release(self) -> None:
            self._job.close()

else:

    class ProcessTree:
        """A command and its descendants, in a new session, which has no controlling terminal."""

        def __init__(self, launch: Launch, output: int) -> None:
            mark = os.urandom(8).hex()
            self._process = launch.start(output, {_MARK: mark}, start_new_session=True)
            self._id, self._mark, self._has_init = self._process.pid, f"{_MARK}={mark}", launch.has_init
            self._ending, self._is_over = threading.Lock(), False
            try:
                self._cleanup = (
                    None if launch.outlives else ExitCleanup('kill -s KILL -- "-$1"', str(self._id))
                )
            except OSError:
                self.end()
                raise

        def wait(self) -> int:
            """The status as a shell would give it."""
            if sys.platform == "linux":
                # Leave it unreaped, so that no other process can take its id, which is also the group's.
                result = os.waitid(os.P_PID, self._id, os.WEXITED | os.WNOWAIT)
                assert result
                return result.si_status + (0 if result.si_code == os.CLD_EXITED else 128)
            status = self._process.wait()
            return status if status >= 0 else 128 - status

        def is_alive(self, *, pipe_closed: bool) -> bool:
            if self._is_over or (self._has_init and pipe_closed):
                return False
            return len(self.members()) > self._has_init

        def end(self) -> None:
            """End every process. SIGTERM comes first, so that git and the like remove their lock files."""
            with self._ending:
                start = time.monotonic()
                members = set() if self._is_over else self.members()
                _send(signal.SIGTERM, members)
                while members and (waited := time.monotonic() - start) < _KILL_WAIT_SECONDS:
                    if waited > _GRACE_SECONDS:
                        _send(signal.SIGKILL, {-self._id, *members})
                    time.sleep(0.005)
                    members = self.members(members)
                self._is_over = True

        def signal_all(self, number: int) -> None:
            """The group comes first, since finding the rest takes a while."""
            with self._ending:
                if not self._is_over:
                    _send(number, {-self._id})
                    _send(number, self.members())

        def release(self) -> None:
            with self._ending:
                self._is_over = True
                if self._cleanup:
                    self._cleanup.dismiss()
                self._process.wait()

        def members(self, known: set[int] | None = None) -> set[int]:
            if sys.platform == "linux":
                return _family(self._id, self._mark.encode(), known or set())
            try:
                os.killpg(self._id, 0)
            except OSError:  # macOS says "not permitted" when only zombies are left
                return set()
            return {-self._id}


def _send(number: int, targets: set[int]) -> None:
    for target in targets:
        with suppress(OSError):
            os.kill(target, number)


def _family(leader: int, mark: bytes, known: set[int]) -> set[int]:
    """The processes in the leader's session or with its mark in their environment, and their children."""
    born = int(_status(leader)[19])
    children: dict[int, list[int]] = {}
    pending = []
    for process in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(OSError, IndexError):
            fields = _status(process)
            if fields[0] == b"Z" or int(fields[19]) < born:
                continue
            children.setdefault(int(fields[1]), []).append(process)
            if int(fields[3]) == leader or process in known or mark in _about(process, "environ"):
                pending.append(process)
    family = set()
    while pending:
        family.add(process := pending.pop())
        pending += children.pop(process, ())
    return family


def _status(process: int) -> list[bytes]:
    """The fields after the name: 0 is the state, 1 the parent, 3 the session and 19 the start time."""
    return _about(process, "stat").rpartition(b")")[2].split()


def _about(process: int, name: str) -> bytes:
    with open(f"/proc/{process}/{name}", "rb", buffering=0) as file:
        return file.readall()
