"""Tasks and timers that end with the Qt object that owns them."""

import asyncio
import math
import sys
import time
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec

from PySide6.QtCore import QObject, QTimer
from shiboken6 import isValid

from tuppence.core.errors import TuppenceError

P = ParamSpec("P")
_running: set[asyncio.Task[Any]] = set()  # the loop keeps only weak references


def spawn(
    owner: QObject, work: Coroutine[Any, Any, Any], on_error: Callable[[TuppenceError], object] | None = None
) -> asyncio.Task[Any]:
    """Run `work` for as long as `owner` lives."""

    def finished(task: asyncio.Task[Any]) -> None:
        _running.discard(task)
        if isValid(owner):
            QObject.disconnect(link)
        if task.cancelled():
            return
        error = task.exception()
        if isinstance(error, TuppenceError) and on_error:
            on_error(error)
        elif error:
            sys.excepthook(type(error), error, error.__traceback__)

    task = asyncio.ensure_future(work)
    link = owner.destroyed.connect(lambda: task.done() or task.cancel())
    _running.add(task)
    task.add_done_callback(finished)
    return task


def spawned(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, None]],
) -> Callable[Concatenate[Any, P], None]:
    """Calling the async method starts it as a task. Its errors show in the widget's `remark`."""

    @wraps(method)
    def start(self: Any, /, *arguments: P.args, **named: P.kwargs) -> None:
        spawn(self, method(self, *arguments, **named), self.remark.complain)

    return start


class Latest:
    """Runs one task at a time: starting a new one cancels the one before."""

    def __init__(self, owner: QObject, on_error: Callable[[TuppenceError], object] | None = None) -> None:
        self._owner, self._on_error = owner, on_error
        self.task: asyncio.Task[Any] | None = None

    @property
    def is_running(self) -> bool:
        return bool(self.task and not self.task.done())

    def start(self, work: Coroutine[Any, Any, Any]) -> None:
        self.cancel()
        self.task = spawn(self._owner, work, self._on_error)

    def start_if_idle(self, work: Callable[[], Coroutine[Any, Any, Any]]) -> None:
        """For a button: a double click must not start the work twice."""
        if not self.is_running:
            self.start(work())

    def cancel(self) -> None:
        if self.task:
            self.task.cancel()
        self.task = None


async def end_all() -> None:
    """Cancel and await every spawned task. Call this before closing the services that they use."""
    tasks = list(_running)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


class Timer(QTimer):
    """Calls `action` once after each start or, with `repeats`, until it is stopped."""

    def __init__(self, owner: QObject, ms: int, action: Callable[[], object], repeats: bool = False) -> None:
        super().__init__(owner, singleShot=not repeats, interval=ms)
        self.timeout.connect(action)

    def schedule(self) -> None:
        """Unlike `start`, this never delays a pending call, so a stream of changes still shows."""
        if not self.isActive():
            self.start()


class PacedTimer(Timer):
    """Acts `ms` after a change. While changes keep coming, it acts only once in every `pace` milliseconds."""

    def __init__(self, owner: QObject, ms: int, pace: int, action: Callable[[], object]) -> None:
        super().__init__(owner, ms, action)
        self._delay, self._pace, self._acted = ms, pace, -math.inf
        self.timeout.connect(self._note)

    def schedule(self) -> None:
        if not self.isActive():
            self.start(round(max(self._delay, self._pace - 1000 * (time.monotonic() - self._acted))))

    def _note(self) -> None:
        self._acted = time.monotonic()


def on_destroyed(owner: QObject, action: Callable[[], object]) -> None:
    owner.destroyed.connect(lambda: action())
