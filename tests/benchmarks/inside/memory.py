import asyncio
import resource
import time

from tests.benchmarks.inside import user

_IDLE_SECONDS = 2


async def bare(window):
    await asyncio.sleep(0.2)
    return {"launched": _pss(), "idle": await _idle()}


async def real(window):
    await user.settled(window)
    figures = {"launched": _pss()}
    await user.ask(window)
    figures["caret"] = await _idle()
    figures["ran"] = _pss()
    window.focusWidget().clearFocus()
    return figures | {"idle": await _idle()}


async def long_use(window, turns, turns_in_a_chat):
    """PSS and the process's own memory, as each chat ends."""
    await user.settled(window)
    samples = []
    for _ in range(turns // turns_in_a_chat):
        window.chat_page.new_chat()
        for turn in range(turns_in_a_chat):
            window.chat_page.composer.editor.text = f"And part {turn}?"
            window.chat_page.composer.submitted.emit()
            await user.ended(window.bridge.current.chat.run.task)
        samples.append((_pss(), _mebibytes("Anonymous:")))
    return samples


def _pss():
    return _mebibytes("Pss:")


def _mebibytes(field):
    with open("/proc/self/smaps_rollup") as file:
        return next(int(line.split()[1]) for line in file if line.startswith(field)) / 1024


async def _idle():
    await asyncio.sleep(0.7)
    cpu, sleeps = time.process_time(), _sleeps()
    await asyncio.sleep(_IDLE_SECONDS)
    return {
        "cpu": (time.process_time() - cpu) / _IDLE_SECONDS * 100,
        "wakes": (_sleeps() - sleeps - 1) / _IDLE_SECONDS,  # one is this function's own
    }


def _sleeps():
    return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
