import asyncio
import random
import statistics
import tempfile
import time
from pathlib import Path

from PySide6.QtTest import QTest

from tests.benchmarks.inside import user

_WORDS = (
    "account",
    "billing",
    "components",
    "handler",
    "internal",
    "model",
    "service",
    "shared",
    "tests",
    "view",
)
# A name, scattered letters, a path, and letters that nearly match everything and so end no search early.
_TYPED = ("billing_view", "srvhndl12", "tests/model/acc", "eeeeeeez")


def _fill(project, count):
    choose = random.Random(1).choices
    for number in range(count):
        if number % 20 == 0:
            (folder := project.joinpath(*choose(_WORDS, k=4))).mkdir(parents=True, exist_ok=True)
        (folder / f"{'_'.join(choose(_WORDS, k=2))}_{number}.py").touch()


async def pick(window, count):
    with tempfile.TemporaryDirectory() as project:
        await asyncio.to_thread(_fill, Path(project), count)
        await user.settled(window)
        window.chat_page.new_chat(Path(project))
        editor, files = window.chat_page.composer.editor, window.chat_page.composer.files
        started = time.perf_counter()
        QTest.keyClicks(editor, "@")
        await user.painted(files.viewport(), lambda: len(files.rows) > 1)
        listing, keys = user.milliseconds_since(started), []
        for typed in _TYPED:
            editor.text = "@"
            for letter in typed:
                await asyncio.sleep(0.05)
                started = time.perf_counter()
                QTest.keyClicks(editor, letter)
                window.chat_page.composer.repaint()
                keys.append(user.milliseconds_since(started))
    return {"listing": listing, "usual": statistics.median(keys), "slowest": max(keys)}
