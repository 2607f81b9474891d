import asyncio
import time

from tests.benchmarks.inside import user


async def open_and_send(window, chat_id):
    await user.settled(window)
    figures = {"open": await _choose(window, chat_id)}
    await _choose(window, "other-0")
    figures["switch"] = await _choose(window, chat_id)
    await user.type_text(window, "carry")
    with user.Stalls() as stalls:
        figures["sent"] = time.perf_counter()
        await user.ended(await user.send(window))
    return figures | {"stall": max(stalls.gaps)}


async def _choose(window, chat_id):
    started = time.perf_counter()
    window.sidebar.list.chosen.emit(chat_id)
    await user.transcript_painted(window, chat_id)
    taken = user.milliseconds_since(started)
    await asyncio.sleep(0.1)
    return taken
