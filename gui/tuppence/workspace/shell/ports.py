"""Finds the ports that a chat's jobs listen on, and lets the user's browser reach them."""

import asyncio
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress

from tuppence.core.errors import ToolError
from tuppence.workspace.network.chat_network import ChatNetwork
from tuppence.workspace.network.namespace import Listening, listening_in
from tuppence.workspace.shell.running import Job

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 2


class PortWatch:
    """Keeps each job's `ports` up to date. It looks only while there are jobs."""

    def __init__(self, jobs: Sequence[Job], network: ChatNetwork, on_change: Callable[[], object]) -> None:
        """`jobs` is the shell's list of those that run."""
        self._jobs, self._network, self._on_change = jobs, network, on_change
        self._owners: dict[int, Job | None] = {}  # by the inode of a listening socket
        self._wanted: set[int] = set()  # by the user; such a port is forwarded again when its server restarts
        self._forwarded: set[int] = set()
        self._changed, self._turn = asyncio.Event(), asyncio.Lock()
        self.task: asyncio.Task[None] | None = None

    def follow_jobs(self) -> None:
        """Call it whenever the list of jobs changes."""
        self._changed.set()
        if not self.task or self.task.done():
            self.task = asyncio.create_task(self._watch())

    async def address(self, job: Job, port: int) -> str:
        """Where the user's browser finds this port. Until this is asked, nothing leads into the sandbox."""
        async with self._turn:
            if not (host := job.ports.get(port)) or job not in self._jobs:
                raise ToolError(f"Job {job.number} no longer listens on port {port}.")
            if not job.sandboxed:
                return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
            # A page often calls the chat's other servers, such as its API.
            self._wanted |= self._ports_inside()
            self._forwarded.add(port)
            try:
                outside = await asyncio.to_thread(self._network.forward, port, self._senders)
            except OSError as error:
                raise ToolError(f"Port {port} could not be opened: {error}. Try again.") from error
            await self._forward_wanted()
        # Not `localhost`, which may lead to another program's server on ::1.
        return f"http://127.0.0.1:{outside}/"

    async def _watch(self) -> None:
        pause: float = _FIRST_PAUSE_SECONDS
        while self._changed.is_set() or self._jobs:
            if self._changed.is_set():
                self._changed.clear()
                self._owners, pause = {}, _FIRST_PAUSE_SECONDS
            async with self._turn:
                found = await asyncio.to_thread(self._look, [*self._jobs])
                is_news = any(job.ports != ports for job, ports in found.items())
                for job, ports in found.items():
                    job.ports = ports
                await self._forward_wanted()
            if is_news:
                self._on_change()
            if self._jobs:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._changed.wait(), pause)
                pause = min(pause * 1.2, _LONGEST_PAUSE_SECONDS)

    def _senders(self) -> Callable[[], bool]:
        """For one connection. It keeps today's jobs, since a job's last bytes can outlive it."""
        jobs = [*self._jobs]
        return lambda: all(job.may_send() for job in jobs)

    def _ports_inside(self) -> set[int]:
        return {port for job in self._jobs if job.sandboxed for port in job.ports}

    async def _forward_wanted(self) -> None:
        due = self._wanted & self._ports_inside()
        for port in self._forwarded - due:
            await asyncio.to_thread(self._network.stop_forwarding, port)
        for port in due - self._forwarded:
            with suppress(OSError):  # a click on its chip tries again, and reports the failure
                await asyncio.to_thread(self._network.forward, port, self._senders)
        self._forwarded = due

    def _look(self, jobs: Collection[Job]) -> dict[Job, dict[int, str]]:
        sockets: list[tuple[int, Listening]] = []
        if any(job.sandboxed for job in jobs):
            sockets += (
                (port, Listening("127.0.0.1", inode)) for port, inode in self._network.ports().items()
            )
        if not all(job.sandboxed for job in jobs):
            sockets += _listening_outside()
        # Finding an owner means reading every open file of every job, so it is done once for each socket.
        if any(it.inode not in self._owners for _, it in sockets):
            held = {name: job for job in jobs for name in _open_files(job)}
            self._owners = {it.inode: held.get(f"socket:[{it.inode}]") for _, it in sockets}
        sockets.sort(key=lambda it: it[0])
        return {
            job: {port: it.address for port, it in sockets if self._owners[it.inode] is job} for job in jobs
        }


def _listening_outside() -> Iterator[tuple[int, Listening]]:
    for name in ("tcp6", "tcp"):
        with suppress(FileNotFoundError), open(f"/proc/self/net/{name}", "rb") as table:
            yield from listening_in(table.fileno())


def _open_files(job: Job) -> set[str]:
    found = set()
    for process in job.execution.processes():
        with suppress(OSError):
            for number in os.listdir(folder := f"/proc/{process}/fd"):
                with suppress(OSError):
                    found.add(os.readlink(f"{folder}/{number}"))
    return found
