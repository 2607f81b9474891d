import asyncio
import time

from tests.benchmarks.inside import user
from tuppence.core import events


async def escape(window, cue, delay, runs):
    """Press Esc `delay` seconds after each run's first event of the kind named `cue`."""
    await user.settled(window)
    seen, taken = set(), []
    window.bridge.current.chat.listeners.append(lambda event: seen.add(type(event)))
    for _ in range(runs):
        seen.clear()
        await user.type_text(window, "go")
        run = await user.send(window)
        await user.until(lambda: getattr(events, cue) in seen)
        due = time.perf_counter() + delay  # a loop too busy to take the key on time counts too
        await asyncio.sleep(delay)
        user.press(window, "Escape")
        await user.ended(run, "stopped")
        taken.append(user.milliseconds_since(due))
    return taken
