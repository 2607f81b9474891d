import statistics
import time

from tests.benchmarks.inside import user
from tuppence.store.totals import Grouping


async def look(window):
    await user.settled(window)
    started = time.perf_counter()
    window.open_usage()
    page = window.usage
    await user.painted(page.chart, lambda: page.chart.bars)
    figures = {"open": user.milliseconds_since(started)}
    page.period.choose("All time")
    await page.loading.task
    started = time.perf_counter()
    page.group_by(Grouping.CHAT)
    await page.loading.task
    figures["all"] = user.milliseconds_since(started)
    checks = []
    for _ in range(50):
        started = time.perf_counter()
        await window.app.ledger.reserve_if("", "lab/key-0", lambda _: (None, None))
        checks.append(user.milliseconds_since(started))
    return figures | {"check": statistics.median(checks)}
