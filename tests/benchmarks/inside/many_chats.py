import asyncio

from tests.benchmarks.inside import user
from tuppence.app.runs.options import RunOptions
from tuppence.core.attempts import AttemptPlan, Entrant


async def stream_at_once(window, count):
    """The gaps while that many chats answer, and the user types and looks at each in turn."""
    await user.settled(window)
    await user.ask(window)
    chats = [window.app.chats.new(window.bridge.current.chat.project) for _ in range(count)]
    runs = []
    with user.Stalls() as stalls:
        for chat in chats:
            window.bridge.switch_to(chat)
            runs.append(chat.send("go", RunOptions()))
            await asyncio.sleep(0.05)
        for chat in chats:
            window.sidebar.list.chosen.emit(chat.info.id)
            await user.type_text(window, "more")
        for run in runs:
            await user.ended(run)
        await asyncio.sleep(0.2)
    return stalls.gaps


async def race(window, count):
    """The gaps while that many attempts answer, and the user reads each one's transcript in turn."""
    await user.settled(window)
    await user.ask(window)
    page, chat = await window.chat_page._load_attempts(), window.bridge.current.chat
    await user.type_text(window, "go")
    page.start(AttemptPlan((Entrant(chat.info.model),) * count, is_race=True))
    run = chat.run.task
    await user.until(lambda: page.view)
    view = page.view
    view.details.tabs.setCurrentIndex(1)
    await user.until(lambda: len(view.board.live) == count)
    with user.Stalls() as stalls:
        for card in view.grid.cards:
            card.selected.emit()
            await user.type_text(window, "morewords")
        await user.ended(run)
        await asyncio.sleep(0.2)
    return stalls.gaps
