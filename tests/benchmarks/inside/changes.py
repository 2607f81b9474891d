import asyncio
import time

from tests.benchmarks.inside import user
from tuppence.core.changes import ChangeScope
from tuppence.store.keys import StateKey
from tuppence.ui.pane.pane import CHANGES

_PLACES, _TURNS = 20, 12  # the bar is dragged to each place, and the wheel turned there


async def look(window, count):
    await user.settled(window)
    with user.Stalls() as idle:
        await asyncio.sleep(1)
    window.app.state.set(StateKey("changes/scope", ChangeScope, ChangeScope.CHAT), ChangeScope.UNCOMMITTED)
    started = time.perf_counter()
    with user.Stalls() as opening:
        window.pane.choose(CHANGES)
        await user.until(lambda: "changes" in vars(window))  # asking for it sooner would import it here
        view = window.changes.view
        await user.painted(view.viewport(), lambda: _has_lines(view))
        figures = {"open": user.milliseconds_since(started)}
        await user.until(lambda: len(view.sheet.cards) == count)
        figures["listed"] = user.milliseconds_since(started)
    assert sum(it.file.added + it.file.removed for it in view.sheet.cards) == 100_000
    figures["unified"] = await _scroll(view)
    view.set_side_by_side(True)
    view.set_wrapping(True)
    return figures | {"split": await _scroll(view), "opening": max(opening.gaps), "idle": max(idle.gaps)}


def _has_lines(view):
    return any(it.card.row(it.number).line() for it in view.sheet.in_sight())


async def _scroll(view):
    bar = view.verticalScrollBar()
    with user.Stalls() as stalls:
        for place in range(_PLACES + 1):
            bar.setValue(bar.maximum() * place // _PLACES)
            for _ in range(_TURNS):
                user.turn_wheel(view.viewport(), -5)
                await asyncio.sleep(0.016)
            await user.until(lambda: _has_lines(view))
    return max(stalls.gaps)
