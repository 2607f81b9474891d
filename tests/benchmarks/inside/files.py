import asyncio
import time
from pathlib import Path

from tests.benchmarks.inside import user
from tuppence.ui.pane.pane import FILES


async def timed(window, action):
    """How long `action` takes to show its result, and the stalls before, in it and just after it."""
    await user.settled(window)
    with user.Stalls() as idle:
        await asyncio.sleep(0.2)
    with user.Stalls() as stalls:
        started = time.perf_counter()
        await action()
        shown = user.milliseconds_since(started)
        await asyncio.sleep(0.3)
    return {"shown": shown, "stall": max(stalls.gaps), "idle": max(idle.gaps)}


async def _files_tab(window):
    window.pane.choose(FILES)
    await user.until(lambda: "files" in vars(window) and window.files.browser.view.rows)
    return window.files


async def unfold(window, _):
    async def action():
        view = (await _files_tab(window)).browser.view
        view.chosen.emit(view.rows[0])
        await user.painted(view.viewport(), lambda: len(view.rows) > 1)

    return await timed(window, action)


async def view(window, path):
    async def action():
        text = (await _files_tab(window)).viewer.text
        window.open_file(Path(path))
        await user.painted(text.viewport(), text.verticalScrollBar().maximum)

    return await timed(window, action)


async def attach(window, path):
    async def action():
        tray = window.chat_page.composer.tray
        tray.attach_files([Path(path)])
        await user.until(lambda: not tray.reading)
        assert tray.draft.current

    return await timed(window, action)
