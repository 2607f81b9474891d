import asyncio
import time

from tests.benchmarks.inside import user


async def open_and_send(window, chat_id, sends):
    await user.settled(window)
    figures = {"open": await _choose(window, chat_id)}
    await _choose(window, "other-0")
    figures["switch"] = await _choose(window, chat_id)
    sent, gaps = [], []
    for _ in range(sends):
        await user.type_text(window, "carry")
        with user.Stalls() as stalls:
            sent.append(time.perf_counter())
            await user.ended(await user.send(window))
        gaps += stalls.gaps
    return figures | {"sent": sent, "stall": max(gaps)}


async def _choose(window, chat_id):
    started = time.perf_counter()
    window.sidebar.list.chosen.emit(chat_id)
    await user.transcript_painted(window, chat_id)
    taken = user.milliseconds_since(started)
    await asyncio.sleep(0.1)
    return taken
