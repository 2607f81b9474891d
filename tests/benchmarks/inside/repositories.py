import time

from PySide6 import QtWidgets

from tests.benchmarks.inside import user
from tests.benchmarks.inside.files import timed
from tuppence.core.attempts import AttemptPlan, Entrant
from tuppence.ui.git.branch_chip import BranchChip


async def list_branches(window):
    async def action():
        chip = window.findChild(BranchChip)
        await user.until(chip.isVisible)
        chip.click()
        await user.until(QtWidgets.QApplication.activePopupWidget)

    return await timed(window, action)


async def race(window, count):
    async def action():
        page.start(AttemptPlan((Entrant(chat.info.model),) * count, is_race=True))
        moments["started"] = time.perf_counter()
        await user.ended(chat.run.task)

    await user.settled(window)
    page, chat, moments = await window.chat_page._load_attempts(), window.bridge.current.chat, {}
    await user.type_text(window, "go")
    return await timed(window, action) | moments
