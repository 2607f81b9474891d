import asyncio
from itertools import cycle

from tests.benchmarks.inside import user


async def idle(window):
    await asyncio.sleep(0.1)
    with user.Stalls() as stalls:
        await asyncio.sleep(2)
    return stalls.gaps


async def busy(window, runs):
    """The gaps of each run, from the first key of its message until its answer has settled."""
    await user.settled(window)
    gaps = []
    for _ in range(runs):
        with user.Stalls() as stalls:
            await user.type_text(window, "go")
            run = await user.send(window)
            await _fidget(window, run)
            await user.ended(run)
            await asyncio.sleep(0.2)
        gaps.append(stalls.gaps)
    return gaps


async def _fidget(window, run):
    """Type throughout. Each second, scroll up, go back to the end and drag the window's edge."""
    transcript = window.chat_page.transcript
    for beat in cycle(range(30)):
        if run.done():
            break
        if beat % 3 == 0:
            user.press(window, "A", "a")
        if 10 <= beat < 16:
            user.turn_wheel(transcript.viewport(), 1)
        elif beat == 16:
            user.press(window, "End", on=transcript)
        elif beat >= 22:
            window.resize(window.width() + (-40 if beat < 26 else 40), window.height())
        await asyncio.sleep(1 / 30)
    user.press(window, "End", on=transcript)
