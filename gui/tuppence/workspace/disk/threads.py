"""Runs disk and CPU work off the event loop."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

# Python waits for these threads at exit, so that quitting never cuts a write short.
_pool = ThreadPoolExecutor(max_workers=8, thread_name_prefix="workspace")


class _Current(threading.local):
    stop = threading.Event()


_current = _Current()


async def in_background(work: Callable[[], T]) -> T:
    """Cancelling returns at once. The work goes on until it ends or calls `stop_if_cancelled`."""
    stop = threading.Event()

    def run() -> T:
        _current.stop = stop
        return work()

    try:
        return await asyncio.wrap_future(_pool.submit(run))
    finally:
        stop.set()


def stop_if_cancelled() -> None:
    if _current.stop.is_set():
        raise CancelledError
