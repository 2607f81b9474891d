"""Each scene gives the moment at which its part of the launch is over."""

import time

from tests.benchmarks.inside import user


async def bare(window):
    return window.painted_at


async def typed(window):
    await window.painted.wait()
    editor = window.chat_page.composer.editor
    user.press(window, "A", "a")
    await user.painted(editor.viewport(), lambda: editor.text == "a")
    return time.perf_counter()


async def transcript(window):
    await window.painted.wait()
    await user.transcript_painted(window, "long")
    return time.perf_counter()
