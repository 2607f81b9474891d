import asyncio
import time
from contextlib import asynccontextmanager


async def until(condition, seconds=10):
    """Let the loop run until `condition()` holds. `qtbot.waitUntil` would hang a coroutine test."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        await asyncio.sleep(0.005)
    return value


@asynccontextmanager
async def tasks_finished():
    """Wait, on leaving the block, for the tasks that began in it and for those that they start."""
    before = asyncio.all_tasks()
    yield
    await until(lambda: asyncio.all_tasks() <= before)


def until_clock_passes(moment):
    """For files that must be newer than `moment`. The sleep only paces the check."""
    while time.time() <= moment:
        time.sleep(0.005)
