"""The dock holds still, and its cards answer only to what was meant for them."""

import asyncio
from decimal import Decimal

import pytest
from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel, QPushButton

from tests.fakes.wire import Answer, call
from tests.ui.chatting import editor, idle, send
from tests.ui.looking import click, fill, find, see, settled, shown
from tests.ui.pressing import press
from tests.waiting import until
from tuppence.core import requests
from tuppence.core.actions import DiffKind, FileDiff, Hunk, Label, Mode
from tuppence.core.events import TextDelta
from tuppence.core.requests import Approval, ApprovalRequest, CommandStart
from tuppence.ui.chat.dock.card import Card
from tuppence.ui.chat.dock.dock import Dock
from tuppence.ui.chat.dock.preview import CallPreview
from tuppence.ui.kit.theme import set_zoom
from tuppence.workspace.sandbox.choice import sandbox_problem


def edit(lines=("-old", "+new"), changes=1):
    hunks = tuple(Hunk(20 * n + 1, 20 * n + 1, tuple(lines)) for n in range(changes))
    return ApprovalRequest("edit", Label("Edit", "a.py"), "Why", (FileDiff("a.py", hunks, 1, 1),), "edits")


def command(text="uv run pytest", **more):
    grant, always, start = "sandboxed commands", "“uv run …”", CommandStart("uv run", text)
    return ApprovalRequest("shell", Label("Run", "uv…"), "", (), grant, always, text, start, **more)


KINDS = (
    edit(),
    edit([f"+line {n}" for n in range(300)], changes=3),
    command(),
    command("uv run x\n" * 200, unsandboxed=True),
    requests.HostRequest(
        "uv add x", tuple(requests.WantedHost(f"h{n}.test", ("uv.lock",)) for n in range(12))
    ),
    requests.ModelQuestion("Which one? " * 30, tuple("abcdef")),
    requests.ProjectAsks(("It wants another model.",) * 20, "git push"),
    requests.CapReached(requests.Cap("today", Decimal(1), Decimal(1), period="today"), Decimal(1)),
    requests.PriceUnknown("lab/zeta"),
)


@pytest.fixture
def start(open_window, config, server):
    async def start():
        server.script("Hello.")
        window = await open_window()
        send(window, "Hi")
        await see("Hello.")
        await idle(window)
        return window

    yield start
    set_zoom(100)


def ask(window, request):
    """Open a request, and return the future of its reply."""
    return asyncio.ensure_future(window.bridge.current.chat.requests.ask(request))


def card(window):
    return next((it for it in window.findChildren(Card) if it.isVisible()), None)


def box(widget):
    return QRect(widget.mapTo(widget.window(), QPoint()), widget.size())


def corners(window):
    """The bottom left of the first answer, and the bottom right of the last."""
    boxes = [box(it) for it in card(window).answers.findChildren(QPushButton) if it.isVisible()]
    line = sorted((it for it in boxes if it.bottom() == max(map(QRect.bottom, boxes))), key=QRect.left)
    return line[0].bottomLeft(), line[-1].bottomRight()


def copied(window):
    card(window).findChild(CallPreview).setFocus()
    QApplication.clipboard().clear()
    press("Ctrl+A")
    press("Ctrl+C")
    return until(QApplication.clipboard().text)


@pytest.mark.parametrize(("size", "zoom"), [((800, 600), 100), ((2560, 1400), 100), ((800, 600), 200)])
async def test_every_kind_of_card_fits_and_has_its_buttons_in_the_same_place(start, size, zoom):
    window = await start()
    window.arrangement.zoom_to(zoom)
    window.resize(*size)
    chat, places = window.bridge.current.chat, []
    replies = [ask(window, it) for it in KINDS]
    await until(lambda: card(window))
    for waiting, reply in enumerate(replies, 1):
        await settled()
        assert bool(shown(f"{len(KINDS) - waiting} more waiting")) == (waiting < len(KINDS))
        places.append(corners(window))
        for it in card(window).answers.findChildren(QAbstractButton):
            assert not it.isVisible() or (
                box(card(window)).contains(box(it)) and it.size() == it.size().expandedTo(it.sizeHint())
            )
        composer = window.chat_page.composer
        assert box(card(window)).bottom() < box(composer).top()
        assert composer.height() >= composer.minimumSizeHint().height()
        assert window.height() == size[1]
        chat.answer(chat.asked[0].id, None)
        await reply
    assert places == [places[0]] * len(KINDS)


async def test_the_buttons_stay_while_text_streams_and_a_long_diff_scrolls(start):
    window = await start()
    lines = [f"line {n}" for n in range(3000)] + ["z" * 9000]
    ask(window, edit([f"+{line}" for line in lines]))
    await see("line 0")
    await settled()
    before = corners(window), box(card(window))
    window.bridge.current.transcript.apply(TextDelta("More.\n\n" * 200 + "The end"))
    await see("The end")
    assert "\n".join(lines) in await copied(window)
    press("End")
    await see("zzz")
    await settled()
    assert (corners(window), box(card(window))) == before


async def test_clicks_and_keys_for_one_card_do_not_answer_the_next(start):
    window = await start()
    first, second = ask(window, edit()), ask(window, edit(["+second"]))
    apply, _ = await find("Apply")
    await settled()
    point, handle = box(apply).center(), window.windowHandle()
    QTest.mouseClick(handle, Qt.MouseButton.LeftButton, pos=point)
    assert await first == Approval(True)
    QApplication.sendPostedEvents()
    assert card(window).isAncestorOf(under := window.childAt(point))
    assert under.text() == "Apply"
    for keys in ("Return", "Space", "Ctrl+R", "Return"):
        press(keys)
    QTest.mouseClick(handle, Qt.MouseButton.LeftButton, pos=point)
    QTest.mousePress(handle, Qt.MouseButton.LeftButton, pos=point)
    await see("second")
    QTest.mouseRelease(handle, Qt.MouseButton.LeftButton, pos=point)
    await settled()
    assert not second.done()
    await click("Apply, and allow edits in this chat")
    assert await second == Approval(True, for_chat=True)
    assert window.chat_page.findChild(Dock).isHidden()


async def test_a_card_leaves_the_focus_with_the_draft_and_gives_it_back(start):
    window = await start()
    first, _ = ask(window, edit()), ask(window, edit())
    await see("Apply")
    QTest.keyClicks(QApplication.focusWidget(), "a y 1")
    assert (editor(window).text, first.done()) == ("a y 1", False)
    press("Ctrl+R")
    press("Return")
    assert await first == Approval(True)
    await see("Apply")
    assert editor(window).hasFocus()


async def test_a_note_and_ticks_outlast_a_look_at_another_chat(start):
    window = await start()
    chat, reply = window.bridge.current.chat, ask(window, edit(changes=2))
    await click("Change 1 of 2")
    await click("Reject…")
    QTest.keyClicks(QApplication.focusWidget(), "Use Decimal")
    window.chat_page.new_chat()
    assert not card(window)
    window.bridge.switch_to(chat)
    await see("Cancel")
    press("Ctrl+R")
    press("Esc")
    await see("Apply 1 of 2")
    await click("Reject…")
    await click("Reject")
    assert await reply == Approval(False, note="Use Decimal")


async def test_changes_in_several_files_are_ticked_and_nothing_cannot_be_applied(start):
    window = await start()
    moved = FileDiff("b.py", (Hunk(1, 1, ("+a\u202eb",)),), 1, 0, DiffKind.MOVED, "c.py")
    reply = ask(window, ApprovalRequest("patch", Label("Patch"), diffs=(*edit().diffs, moved)))
    for text in ("a.py (changed)", "b.py (moved from c.py)", "a\ufffdb"):
        await see(text)
    await click("Change 1 of 2")
    await click("Change 2 of 2")
    assert not (await find("Apply 0 of 2"))[0].isEnabled()
    await click("Change 1 of 2")
    await click("Apply 1 of 2")
    assert await reply == Approval(True, skipped=frozenset({(1, 0)}))


async def test_the_keyboard_reaches_changes_that_are_out_of_sight(start):
    window = await start()
    reply = ask(window, edit(changes=30))
    await see("Apply")
    for keys in ("Ctrl+R", *["Shift+Tab"] * 30, "Space", *["Tab"] * 30, "Return"):
        press(keys)
    await until(reply.done)
    assert reply.result() == Approval(True, skipped=frozenset({(0, 0)}))


async def test_a_long_subject_and_a_long_reason_are_shown_whole(start):
    window = await start()
    subject, reason = ", ".join(f"file{n}" for n in range(100)), "It sends " + "data " * 1000 + "last"
    ask(window, ApprovalRequest("tool", Label("Delete", subject), reason))
    await find("Allow")
    text = await copied(window)
    assert subject in text
    assert reason in text


async def test_the_end_of_a_long_address_is_not_cut_off(start):
    window = await start()
    window.resize(800, 600)
    ask(window, ApprovalRequest("fetch", Label("Fetch", "a" * 80), f"In full: https://a.test/{'b' * 300}"))
    await see("In full")
    await settled()
    assert all(
        box(it).right() < box(card(window)).right()
        for it in card(window).findChildren(QLabel)
        if it.isVisible()
    )


async def test_a_low_window_keeps_the_grants_behind_a_button(start):
    window = await start()
    window.arrangement.zoom_to(200)
    window.resize(800, 600)
    reply = ask(window, command())
    await see("More…")
    assert not shown("Always allow")
    await click("More…")
    await click("Always allow “uv run …”")
    assert await reply == Approval(True, always=True, start="uv run")


async def test_an_edited_start_is_allowed_with_enter(start):
    window = await start()
    reply = ask(window, command())
    await fill("Start of the command to always allow", "uv")
    press("Return")
    assert await reply == Approval(True, always=True, start="uv")


@pytest.mark.parametrize("wish", [True, False])
async def test_a_command_with_no_sandbox_looks_like_a_risk(start, server, wish):
    window = await start()
    is_risky, text = wish or bool(sandbox_problem()), "echo " + "a" * 400 + "\n  echo b"
    server.script(Answer(calls=[call("shell", command=text, unsandboxed=wish)]), "Done.")
    window.bridge.current.chat.choose(mode=Mode.ASK)
    send(window, "Go")
    await see("2 lines")
    buttons = [it for it in card(window).findChildren(QPushButton) if it.isVisible()]
    main = [it for it in buttons if it.property("kind") == "primary"]
    assert [it.text() for it in main] == ["Reject…" if is_risky else "Allow"]
    assert (card(window).property("kind") == "risk") == bool(shown("any of your files")) == is_risky
    press("Ctrl+R")
    assert main[0].hasFocus()
    assert await copied(window) == text
