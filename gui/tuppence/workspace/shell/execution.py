"""Runs one command on threads, which behave alike on every event loop and system."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress

from tuppence.workspace.processes.processes import Launch, ProcessTree
from tuppence.workspace.shell.output import Capture

_READ_BYTES = 1 << 20  # all that a pipe can hold, so that no read cuts the mark in two
_STRAGGLER_SECONDS = 0.05  # for the likes of `> >(tee log)`, which end just after the shell
_DRAIN_SECONDS = 2
_JOB_POLL_SECONDS = 1
_FLOOD_PAUSE_SECONDS = 0.002
_INSPECTION_SECONDS = 0.2
_INSPECTION_SHARE = 0.03  # of a core, where a check for new settings is slow


class Execution:
    def __init__(
        self, output: Capture, inspect: Callable[[bool], None], may_send: Callable[[], bool]
    ) -> None:
        """`inspect` is called now and then while the command runs, and with True once all of it has ended.

        Each piece of output is dropped unless `may_send` agrees.
        """
        self.exited: Future[tuple[int | None, bool]] = Future()  # the status, and whether something runs on
        self.began: Future[None] = Future()  # never set if it could not start
        self.ended: Future[None] = Future()
        self._output, self._inspect, self._may_send = output, inspect, may_send
        self.held = ExitStack()  # what the command needs while it runs, such as its proxy
        self._is_over = threading.Event()
        self._mark = os.urandom(16)
        self._drained, self._closed, self._stopping, self._woken = (threading.Event() for _ in range(4))
        self._starting = threading.Lock()
        self._tree: ProcessTree | None = None

    def start(self, prepare: Callable[[], Launch]) -> None:
        def run() -> None:
            with self.held:
                self._run(prepare)

        threading.Thread(target=run, name="command", daemon=True).start()

    def stop(self) -> None:
        """Returns at once; `ended` tells when it is done."""
        threading.Thread(target=self._stop, name="command stop", daemon=True).start()

    def pause(self) -> None:
        if self._tree and sys.platform == "linux":
            self._tree.signal_all(signal.SIGSTOP)

    def resume(self) -> None:
        if self._tree and sys.platform == "linux":
            self._tree.signal_all(signal.SIGCONT)

    def processes(self) -> set[int]:
        """The ids of those that run, on Linux."""
        with suppress(OSError):  # it has just ended
            if self._tree and sys.platform == "linux" and not self._is_over.is_set():
                return self._tree.members()
        return set()

    def _stop(self) -> None:
        with self._starting:
            if self._stopping.is_set():
                return
            self._stopping.set()
        if self._tree:
            self._tree.end()
            self._woken.set()
        else:  # no need to wait for a slow login shell
            self.exited.set_result((None, False))
            self.ended.set_result(None)

    def _run(self, prepare: Callable[[], Launch]) -> None:
        try:
            launch = prepare()
            with self._starting:
                if self._stopping.is_set():
                    return
                tree, pipe = self._spawn(launch)
        except Exception as error:
            with self._starting:
                if not self._stopping.is_set():
                    self._stopping.set()
                    self.exited.set_exception(error)
                    self.ended.set_result(None)
            return
        self.began.set_result(None)
        threading.Thread(target=self._keep_inspecting, name="command watch", daemon=True).start()
        try:
            self._follow(tree, pipe)
        finally:
            self._is_over.set()
            tree.release()
            self.ended.set_result(None)

    def _spawn(self, launch: Launch) -> tuple[ProcessTree, int]:
        reading, writing = os.pipe()
        try:
            self._tree = ProcessTree(launch, writing)
        except BaseException:
            os.close(reading)
            os.close(writing)
            raise
        threading.Thread(target=self._read, args=(reading,), name="command output", daemon=True).start()
        return self._tree, writing

    def _follow(self, tree: ProcessTree, pipe: int) -> None:
        status = tree.wait()
        # A background child may hold the pipe open, so a mark tells where the shell's own output ends.
        with suppress(OSError):
            os.write(pipe, self._mark)
        os.close(pipe)
        self._drained.wait(_DRAIN_SECONDS)
        if not self._stopping.is_set():
            self._closed.wait(_STRAGGLER_SECONDS)
        if tree.is_alive(pipe_closed=self._closed.is_set()) and not self._stopping.is_set():
            self._inspect(False)
            self.exited.set_result((status, True))
            while tree.is_alive(pipe_closed=self._closed.is_set()):
                self._woken.wait(_JOB_POLL_SECONDS)
                self._woken.clear()
        elif self._stopping.is_set():
            tree.end()
        self._closed.wait(_STRAGGLER_SECONDS)
        self._output.finish()
        self.held.close()  # before the next command can start, which must not get what this one was allowed
        self._inspect(True)
        if not self.exited.done():
            self.exited.set_result((status, False))

    def _keep_inspecting(self) -> None:
        pause = _INSPECTION_SECONDS
        while not self._is_over.wait(pause):
            start = time.thread_time()
            self._inspect(False)
            pause = max(_INSPECTION_SECONDS, (time.thread_time() - start) / _INSPECTION_SHARE)

    def _read(self, pipe: int) -> None:
        with open(pipe, "rb", buffering=0) as file:
            while chunk := file.read(_READ_BYTES):
                before, mark, after = chunk.partition(self._mark)
                if (text := before + after) and self._may_send():
                    self._output.add(text)
                if mark:
                    self._drained.set()
                if self._output.is_full:
                    time.sleep(_FLOOD_PAUSE_SECONDS)  # or `yes` would take a core from the window
        for event in (self._closed, self._drained, self._woken):
            event.set()
