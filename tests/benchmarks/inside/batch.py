import asyncio
import time

from PySide6 import QtWidgets

from tests.benchmarks.inside import user


async def run(window, command, pattern):
    """From a click on Run until the last item has ended."""
    await user.settled(window)
    starter = window.starter
    starter.launch(command)
    await user.until(lambda: starter.gallery)
    starter.gallery.findChild(QtWidgets.QPlainTextEdit).setPlainText(pattern)
    await asyncio.sleep(1.5)  # in which the user reads the estimate
    [button] = (it for it in starter.gallery.findChildren(QtWidgets.QPushButton) if it.text() == "Run")
    with user.Stalls() as stalls:
        started = time.perf_counter()
        button.click()
        await user.until(lambda: starter.batch_page)
        await starter.batch_page.batch.run
        taken = user.milliseconds_since(started)
        await asyncio.sleep(0.2)
    assert not starter.batch_page.batch.unfinished()
    return {"all": taken, "stall": max(stalls.gaps)}
