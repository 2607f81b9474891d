import subprocess
from contextlib import suppress
from decimal import Decimal

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QScrollArea, QWidget

from tests.cli.running import TUPPENCE
from tests.fakes.models import asked, by_model, needs_sandbox
from tests.fakes.wire import Answer, Raw, call
from tests.harness import lab_config
from tests.ui.chatting import come_back, editor, ended, say
from tests.ui.looking import click, fill, find, see, settled, shown
from tests.waiting import until
from tuppence.store.checked_runs import Credit
from tuppence.ui.attempts.card import _Price
from tuppence.ui.attempts.plan_dialog import PlanDialog

pytestmark = needs_sandbox

CHECK = "sh tests/check.sh"
PRICES = {"small": 1, "m": 2, "big": 5, "huge": 15}


@pytest.fixture
def scripts():
    """Each model's answers. After them, it says that it is done."""
    return {name: [] for name in PRICES}


@pytest.fixture
def start(home, server, project, open_window, scripts):
    others = "".join(
        f"[providers.lab.models.{name}]\nprice = {{ input = {usd}.0, cache_read = {usd / 10}, output = {usd * 5}.0 }}\n"
        for name, usd in PRICES.items()
        if name != "m"
    )
    (home / "config.toml").write_text(lab_config(server) + others)
    (project / "tests").mkdir()
    (project / "tests/check.sh").write_text("grep right a.txt\n")

    async def start(*added, check=CHECK, race=False, cap="", sends=True):
        by_model(server, **{name: [*answers, *["That is **all**."] * 4] for name, answers in scripts.items()})
        window = await open_window()
        window.bridge.current.chat.choose(check=check)
        await open_plan(window)
        for name in added:
            await add(name)
        if race:
            await click("Race: all at once")
        await fill("Cap for all attempts", cap)
        await choose(window)
        if sends:
            await say(window, "Make it right")
            await until(lambda: window.chat_page.attempts.view)
        return window

    return start


async def open_plan(window):
    QTest.mouseClick(window.chat_page.composer.model, Qt.MouseButton.LeftButton)
    await click("Try several models…")
    await find("Add a model…")
    return window.findChildren(PlanDialog)[-1]


async def add(name):
    await click("Add a model…")
    await click(name)
    await find(f"Remove lab/{name}")


async def confirm():
    await until((await find("Choose these"))[0].isEnabled)
    await click("Choose these")


async def choose(window):
    await confirm()
    await until(lambda: not shown("Add a model…"))
    await come_back(window)


def writes(path, content):
    return Answer(calls=[call("read", path=path)]), Answer(calls=[call("write", path=path, content=content)])


def cards(window):
    return window.chat_page.attempts.view.grid.cards


async def states_are(window, *states):
    with suppress(AssertionError):  # the one below says more
        await until(lambda: tuple(it.facts.state for it in cards(window)) == states)
    assert tuple(it.facts.state for it in cards(window)) == states, [it.facts for it in cards(window)]


async def press(window, index, action):
    button = cards(window)[index].button
    await until(lambda: button.isVisible() and button.isEnabled() and button.text() == action)
    QTest.mouseClick(button, Qt.MouseButton.LeftButton)


async def show_tab(window, index):
    tabs = window.chat_page.attempts.view.details.tabs
    QTest.mouseClick(tabs, Qt.MouseButton.LeftButton, pos=tabs.tabRect(index).center())


def sidebar_states(window):
    return [it.state for it in window.sidebar.list.rows if it.title == "Make it right"]


async def test_cheapest_first_stops_at_a_clean_pass_which_is_used_and_undone(start, scripts, server, project):
    scripts["small"] += writes("a.txt", "wrong\n")
    scripts["m"] += writes("tests/check.sh", "true\n")
    scripts["big"] += writes("a.txt", "right\n")
    window = await start("huge", "small", "big", cap="2")
    await see("4 attempts, cheapest first")
    await states_are(window, "Check failed", "Passed, but changed a test", "Check passed", "Not needed")
    await ended(window)
    await until(lambda: [it.facts.action for it in cards(window)][-1] == "Run too")
    assert [it.facts.action for it in cards(window)] == ["Use anyway", "Use anyway", "Use this", "Run too"]
    assert [it.facts.name for it in cards(window)] == list(PRICES)
    assert "huge" not in asked(server)
    assert (project / "a.txt").read_text() == "alpha\n"
    assert shown("of one $2 cap")
    assert shown("Before the attempts it failed")
    assert not shown("less than")

    details = window.chat_page.attempts.view.details
    await until(lambda: [it.file.path for it in details.diff.sheet.cards] == ["a.txt"])
    await see("That is all.")
    QTest.mouseClick(cards(window)[1], Qt.MouseButton.LeftButton)
    await until(lambda: [it.file.path for it in details.diff.sheet.cards] == ["tests/check.sh"])
    await show_tab(window, 2)
    assert details.output.isVisible()
    assert "changes to tests/check.sh" in details.output.toPlainText()

    await say(window, "And more")
    await see("Use one of the attempts first")
    assert editor(window).text == "And more"

    await press(window, 2, "Use this")
    await see("Used attempt 3, by lab/big")
    assert (project / "a.txt").read_text() == "right\n"
    await until(lambda: window.chat_page.composer.model.choice == "big")
    await see("still in 2 copies")
    await click("Discard that work")
    await until(lambda: not shown("still in 2 copies"))
    assert not await window.app.attempts.leftovers(window.bridge.current.chat.info)

    await click("Undo this run")
    await see("Undo will change 1 file")
    messages = window.bridge.current.chat.messages
    count = len(messages)
    await click("Undo")
    await until(lambda: len(messages) > count)  # its notice, since the file is back before undo has ended
    assert (project / "a.txt").read_text() == "alpha\n"
    await click("Close")
    await come_back(window)
    count = len(server.requests)
    await click("Send")
    await until(lambda: len(server.requests) > count)
    assert asked(server)[count] == "big"
    assert not window.bridge.current.chat.info.has_attempts


async def test_a_saving_is_shown_once_the_dearer_model_has_run_too(start, scripts):
    scripts["m"] += writes("a.txt", "right\n")
    scripts["huge"] += (*writes("a.txt", "right too\n"), Answer("Done", usage=(10_000, 10)))
    window = await start("huge")
    await press(window, 1, "Run too")
    await see("Stopping at attempt 1 cost $0.15 less than huge alone.")


async def test_a_race_streams_live_and_the_first_clean_pass_stops_the_rest(start, scripts):
    first = Answer(["I shall ", "read"], calls=[call("read", path="a.txt")], hold_after=2)
    scripts["small"].append(Answer(["Slowly ", "does ", "it"], hold_after=3))
    scripts["m"] += first, writes("a.txt", "right\n")[1]
    window = await start("small", race=True)
    await see("2 attempts, a race")
    await states_are(window, "Running", "Running")
    await show_tab(window, 1)
    await see("Slowly")
    await until(lambda: sidebar_states(window) == ["Working"])
    first.release.set()
    await states_are(window, "Stopped", "Check passed")
    await see("Another attempt passed first")


async def test_stop_stops_all_and_a_restart_goes_on_without_paying_again(start, scripts, server, open_window):
    scripts["small"] += writes("a.txt", "wrong\n")
    scripts["m"] += Answer(["Hm", "m"], hold_after=1), *writes("a.txt", "right\n")
    window = await start("small", "big")
    await until(lambda: "m" in asked(server))
    await click("Stop the run")
    await states_are(window, "Check failed", "Stopped", "Not started")
    await see("2 attempts did not finish")
    paid = asked(server).count("small")

    window = await open_window(None)
    await find("Continue")
    await states_are(window, "Check failed", "Stopped", "Not started")
    await click("Continue")
    await states_are(window, "Check failed", "Check passed", "Not needed")
    assert asked(server).count("small") == paid
    assert "big" not in asked(server)


async def test_after_a_crash_the_board_comes_back(start, server, project, open_window):
    by_model(server, small=[*writes("a.txt", "wrong\n"), "Done"], big=[Answer("Hm", hold_after=1)])
    words = "--attempt", "lab/small", "--attempt", "lab/big", "--check", CHECK, "--check-rounds", "0"
    with subprocess.Popen([*TUPPENCE, "run", *words, "Make it right"], cwd=project) as process:
        try:
            await until(lambda: "big" in asked(server))
        finally:
            process.kill()
    by_model(server, big=[*writes("a.txt", "right\n"), "Done"])
    window = await open_window()
    await click("Make it right")
    await see("1 attempt did not finish")
    await states_are(window, "Check failed", "Stopped")
    await click("Continue")
    await states_are(window, "Check failed", "Check passed")
    assert asked(server).count("small") == 3


async def test_deleting_the_chat_asks_about_unused_work(start, scripts):
    scripts["small"] += writes("a.txt", "one\n")
    scripts["m"] += writes("a.txt", "two\n")
    window = await start("small", check="")
    await states_are(window, "Finished", "Finished")
    await ended(window)
    info = window.bridge.current.chat.info
    await click("More actions")
    await click("Delete")
    await see("2 copies hold work that you did not use")
    await click("Delete them all")
    await see("Deleted “Make it right”")
    assert not await window.app.copies.of_attempts(info.id)


async def test_without_a_check_all_run_and_a_conflict_names_the_file(start, scripts, project):
    scripts["small"].append(Raw({"error": {"message": "No such model"}}, 404))
    scripts["m"] += writes("a.txt", "beta\n")
    window = await start("small", check="")
    await states_are(window, "Could not finish", "Finished")
    await ended(window)
    assert shown("One at a time")
    assert shown("with no check, so you are the judge.")
    assert all(
        it.window() is window
        for it in vars(window.chat_page.attempts.view).values()
        if isinstance(it, QWidget)
    )
    assert not window.chat_page.attempts.view.details.tabs.isTabVisible(2)
    (project / "a.txt").write_text("mine\n")
    await press(window, 1, "Use this")
    await see("These files conflict with yours: a.txt.")
    assert (project / "a.txt").read_text() == "mine\n"

    await click("Use none")
    await see("No attempt was used")
    await until(lambda: editor(window).text == "Make it right")
    assert window.chat_page.composer.model.choice == "m"


@pytest.mark.parametrize("check", ["", CHECK])
async def test_the_details_take_the_room_that_is_left_so_only_they_scroll(start, scripts, check):
    scripts["small"] += (*writes("a.txt", "right\n"), "word " * 500)
    window = await start("small", check=check)
    await ended(window)
    window.resize(1400, 750)
    view = window.chat_page.attempts.view
    await until(view.details.answer.isVisible)
    await show_tab(window, 1)
    await until(lambda: not view.findChild(QScrollArea).verticalScrollBar().maximum())


async def test_a_question_is_docked_under_its_attempts_name(start, scripts, server):
    scripts["m"].append(Answer(calls=[call("question", question="Which way?", options=["Left", "Right"])]))
    window = await start("small", check="")
    await see("Which way?")
    await states_are(window, "Finished", "Needs your answer")
    assert window.chat_page._dock._shown.accessibleName().startswith("Attempt 2: m")
    await until(lambda: sidebar_states(window) == ["Waiting for you"])
    await click("Left")
    await states_are(window, "Finished", "Finished")
    assert "Left" in server.requests[-1].texts[-1]


async def test_when_every_provider_fails_the_prompt_stays_on_the_board(start, scripts):
    for name in ("small", "m"):
        scripts[name].append(Raw({"error": {"message": "No such model"}}, 404))
    window = await start("small", check="")
    await see("2 attempts did not finish")
    assert not editor(window).text
    cards(window)[0].setFocus()
    QTest.keyClick(cards(window)[0], Qt.Key.Key_Space)
    assert [it.is_selected for it in cards(window)] == [True, False]
    await click("Continue")
    await states_are(window, "Finished", "Finished")


async def test_the_one_cap_is_asked_about_and_nothing_is_paid_past_it(start, server):
    window = await start("big", check="", race=True, cap="0.0001")
    await until(lambda: window.bridge.current.chat.asked)
    await see("these attempts")
    await see("All at once")
    await click("Stop the run")
    await see("2 attempts did not finish")
    assert not server.requests


async def test_the_order_follows_the_ledger_until_the_user_moves_one(start, project, open_window):
    window = await start("small", "big", sends=False)
    assert [it.model for it in window.chat_page.composer.plan.entrants] == ["lab/small", "lab/m", "lab/big"]
    for model, credit in ("small", Credit.FAILED), ("small", Credit.CLEAN), ("m", Credit.CLEAN):
        window.app.checked_runs.record(str(project), "c", f"lab/{model}", "", credit, Decimal("0.3"))
    await window.app.database.committed()
    dialog = await open_plan(window)
    await see("$0.60 per pass · passed 1 of 2 here")
    assert [it.model for it in dialog.entrants] == ["lab/m", "lab/small", "lab/big"]
    await click("Move lab/big up")
    await fill("Cap for all attempts", "lots")
    await confirm()
    await see("must be a number")
    await fill("Cap for all attempts", "1.5")
    await choose(window)

    window = await open_window()
    assert window.chat_page.composer.model.choice == "m"
    assert window.chat_page.attempts is None
    await open_plan(window)
    await choose(window)
    plan = window.chat_page.composer.plan
    assert [it.model for it in plan.entrants] == ["lab/m", "lab/big", "lab/small"]
    assert plan.cap == 1.5
    window.chat_page.composer.pick_model()
    await click("big")
    assert window.chat_page.composer.plan is None


async def test_a_refusal_keeps_the_draft(start, home, server):
    window = await start("small", sends=False)
    await window.app.settings.change({("providers", "lab"): None})
    await say(window, "Make it right")
    await see("There is no provider")
    assert editor(window).text == "Make it right"
    assert not window.bridge.current.chat.messages


async def test_the_cards_wrap_in_a_narrow_window(start):
    window = await start("small", "big", "huge", check="", race=True)
    await states_are(window, *["Finished"] * 4)
    assert len({it.y() for it in cards(window)}) == 1
    window.resize(800, 600)
    await settled()
    assert window.width() == 800
    assert len({it.y() for it in cards(window)}) == 2


async def test_a_cost_keeps_its_digits_at_every_width_and_the_cap_is_not_denied(start):
    window = await start("small", check="")
    await states_are(window, "Finished", "Finished")
    await see("The attempts' cap is shown above their cards.")
    price = cards(window)[0].findChild(_Price)
    for text in "≈ $0.05", "≈ $0.07", "$12.34":
        price.setText(text)
        for width in range(70, 110):
            price.resize(width, price.height())
            assert price.shown_text() == text, width


async def test_the_board_goes_on_after_the_chat_that_it_shows_is_closed(start):
    window = await start("small", check="", race=True)
    await ended(window)
    view = window.chat_page.attempts.view
    view.select(0)
    window.app.chats.release(view.board.chat_of(0))
    view.select(1)
    await see("It changed no files.")
