import asyncio
import time


async def until(condition, seconds=10):
    """Let the loop run until `condition()` holds. `qtbot.waitUntil` would hang a coroutine test."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        await asyncio.sleep(0.005)
    return value
