import asyncio
import time
from contextlib import asynccontextmanager

# Seconds to wait for something that must happen. Only a failing test waits so long, so it suits the slowest machine.
PATIENCE = 60


async def until(condition, seconds=PATIENCE):
    """Let the loop run until `condition()` holds. `qtbot.waitUntil` would hang a coroutine test."""
    began = time.monotonic()
    while not (value := condition()):
        assert time.monotonic() < began + seconds, "the condition never held"
        await asyncio.sleep(pause_since(began))
    return value


def pause_since(began):
    """Checks grow rarer, so that a long wait leaves the processor to the work that it waits for."""
    return min(0.005 + (time.monotonic() - began) / 8, 0.05)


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
