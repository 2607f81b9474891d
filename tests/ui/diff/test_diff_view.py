import threading

import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent, QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.pictures import picture
from tests.ui.diff.diffs import changed, click_control, controls, drag, in_sight, loaded, numbered, point_on
from tests.ui.looking import click
from tests.ui.pressing import press
from tests.waiting import PATIENCE, until
from tuppence.core.changes import ChangedFile, ChangedText, NoText
from tuppence.core.errors import TuppenceError
from tuppence.ui.diff.view import DiffView
from tuppence.ui.kit.tasks import end_all
from tuppence.ui.kit.theme import set_zoom

ALL = dict.fromkeys(("can_tick", "can_mark_seen", "can_revert", "can_comment", "can_open"), True)
SIGNALS = (
    "tick_toggled seen_toggled open_requested file_revert_requested change_revert_requested "
    "comment_saved comment_removed"
)
TWO_CHANGES = changed("a.txt", numbered(200), numbered(200, at2="second", at150="later\nmore"))


@pytest.fixture
def show(closers):
    async def show(*files, can=ALL):
        view = DiffView(**can)
        view.heard = []
        for name in SIGNALS.split():
            getattr(view, name).connect(lambda *values, name=name: view.heard.append((name, *values)))

        async def close():
            await end_all()
            view.close()
            view.deleteLater()

        closers.append(close)
        view.resize(700, 600)
        view.show()
        view.show_files(files)
        view.activateWindow()
        await until(view.isActiveWindow)
        view.setFocus()
        await loaded(view)
        return view

    return show


def long_file(path, **replaced):
    return changed(path, "", numbered(60, **replaced).replace("line", path))


async def test_the_header_and_the_bars_act_on_their_own_file_and_hunk(show):
    view = await show(TWO_CHANGES)
    click_control(view, "Revert this change", 1)
    for name in ("Include in the commit", "Open in editor", "Revert this file", "Seen"):
        click_control(view, name)
    assert view.heard == [
        ("change_revert_requested", TWO_CHANGES, 1),
        ("tick_toggled", "a.txt", True),
        ("open_requested", "a.txt", 2),
        ("file_revert_requested", TWO_CHANGES),
        ("seen_toggled", "a.txt", True),
    ]
    assert in_sight(view) == {}
    view.show_seen(())
    assert "second" in in_sight(view)


async def test_a_read_only_diff_only_folds_and_expands(show):
    view = await show(TWO_CHANGES, can={})
    assert {it.action for it in view.controls} == {"Fold or unfold", "Show unchanged lines"}
    drag(view, point_on(view, "second"), point_on(view, "line 3"))
    for key in ("C", "S", "T", "O", "Alt+R", "Alt+Shift+R"):
        press(key)
    assert (view.heard, view.editor) == ([], None)


async def test_hidden_lines_expand_and_stay_expanded_and_lock_files_start_folded(show):
    lock = changed("uv.lock", "a\n", "b\n", is_lock_file=True)
    view = await show(lock, TWO_CHANGES)
    assert not {"b", "line 6"} & in_sight(view).keys()
    click_control(view, "Show unchanged lines")
    assert "line 6" in in_sight(view)
    view.show_files([lock, changed("a.txt", numbered(200), numbered(200, at2="again", at150="later"))])
    await loaded(view)
    assert {"again", "line 6"} <= in_sight(view).keys()


async def test_new_data_keeps_the_place_and_a_half_typed_comment(show):
    view = await show(long_file("b"), long_file("c"))
    view.reveal("b", 30)
    QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=point_on(view, "b 30"))
    QTest.keyClicks(view.editor.box, "half")
    before = in_sight(view)
    view.show_files([long_file("a"), long_file("b", at1="three\nmore\nlines"), long_file("c")])
    await loaded(view)
    assert in_sight(view) == before
    QTest.keyClicks(QApplication.focusWidget(), " done")
    press("Return")
    ((_, comment),) = view.heard
    assert (comment.path, comment.first, comment.code, comment.text) == ("b", 32, "+b 30", "half done")


async def test_a_comment_can_be_finished_after_its_file_has_left_the_list(show):
    view = await show(TWO_CHANGES)
    QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=point_on(view, "second"))
    QTest.keyClicks(view.editor.box, "why")
    view.show_files([])
    assert controls(view, "Revert this change") == controls(view, "Seen") == []
    await click("Add comment")
    assert ([it[1].text for it in view.heard], view.sheet.cards) == (["why"], [])


async def test_a_file_that_loads_above_the_view_moves_nothing(show):
    go, slow = threading.Event(), long_file("a")
    late = replace(slow, hunk_lines=20, load=lambda: go.wait(PATIENCE) and slow.load())
    view = await show(long_file("b"))
    view.scroll_by(1)
    view.show_files([late, long_file("b")])
    view.scroll_by(-200)
    before = in_sight(view)
    go.set()
    await loaded(view)
    assert before.items() < in_sight(view).items()
    assert "a 60" in in_sight(view)


async def test_the_header_stays_in_view_and_the_bar_reaches_both_ends(show):
    view = await show(*(long_file(f"f{it}") for it in range(300)))
    view.scroll_by(500)
    assert controls(view, "Fold or unfold")[0].box.top() == 0
    assert sum(bool(it.contents) for it in view.sheet.cards) < 10
    bar = view.verticalScrollBar()
    bar.setValue(bar.maximum())
    await loaded(view)
    assert "f299 60" in in_sight(view)
    assert view.sheet.cards[0].contents is None
    bar.setValue(0)
    await loaded(view)
    assert "f0 1" in in_sight(view)


async def test_a_range_is_commented_on_and_the_comment_edited_and_removed(show):
    view = await show(TWO_CHANGES)
    drag(view, point_on(view, "line 1"), point_on(view, "line 3"))
    QTest.keyClicks(view.editor.box, "Why")
    await click("Add comment")
    click_control(view, "Edit the comment")
    QTest.keyClicks(view.editor.box, " so?")
    press("Return")
    click_control(view, "Remove the comment")
    (_, made), (_, edited), (last, removed) = view.heard
    assert (made.first, made.last, made.is_old, made.code) == (
        1,
        3,
        False,
        " line 1\n-line 2\n+second\n line 3",
    )
    assert (edited.id, edited.text, last, removed.id) == (made.id, "Why so?", "comment_removed", made.id)
    assert controls(view, "Edit the comment") == []


async def test_everything_works_by_keys(show):
    view = await show(TWO_CHANGES, other := changed("b.txt", "x\n", "y\n"))
    press("J")
    assert view.accessibleDescription() == "Removed line 2: line 2"
    press("C")
    QTest.keyClicks(view.editor.box, "Keep")
    press("Return")
    assert (view.heard.pop()[1].is_old, view.hasFocus()) == (True, True)
    press("E")
    press("Esc")
    press("Del")
    assert view.heard.pop()[0] == "comment_removed"
    for key in ("J", "Alt+R", "J", "T", "Alt+Shift+R", "S"):
        press(key)
    assert view.heard == [
        ("change_revert_requested", TWO_CHANGES, 1),
        ("tick_toggled", "b.txt", True),
        ("file_revert_requested", other),
        ("seen_toggled", "b.txt", True),
    ]
    assert view.accessibleDescription() == "b.txt, 1 added, 1 removed, folded, seen, ticked"
    for key in ("K", "K", "Down", "Shift+Down", "Ctrl+C"):
        press(key)
    assert QGuiApplication.clipboard().text() == "second\nline 3"
    for key in ("Down", "Down", "Down", "Return"):
        press(key)
    assert "line 6" in in_sight(view)
    for key in ("P", "F"):
        press(key)
    assert in_sight(view) == {}


async def test_the_keys_step_by_the_changes_that_a_revert_takes(show):
    view = await show(changed("a.txt", numbered(40), numbered(40, at1="a", at3="b", at30="c", at32="d")))
    heard = [press(key) or view.accessibleDescription() for key in "JJJK"]
    assert heard == [f"Removed line {it}: line {it}" for it in (1, 30, 30, 1)]


async def test_the_menu_offers_what_the_keys_do(show):
    view = await show(TWO_CHANGES)
    point = point_on(view, "later", 2)
    QApplication.sendEvent(
        view.viewport(), QContextMenuEvent(QContextMenuEvent.Reason.Mouse, point, QPoint())
    )
    await click("Open in editor\tO")
    assert view.heard == [("open_requested", "a.txt", 150)]


@pytest.mark.parametrize(("is_split", "copied"), [(False, "ne 1\nline 2\nsec"), (True, "ne 1\nsec")])
async def test_selected_text_is_copied(show, is_split, copied):
    view = await show(TWO_CHANGES)
    view.set_side_by_side(is_split)
    drag(view, point_on(view, "line 1", 2), point_on(view, "second", 3))
    press("Ctrl+C")
    assert QGuiApplication.clipboard().text() == copied


async def test_a_copy_holds_the_real_characters(show):
    view = await show(changed("a.txt", "", text := "😀\t\u202ex\n"))
    drag(view, point_on(view, text[:-1], 0), point_on(view, text[:-1], 60))
    press("Ctrl+C")
    assert QGuiApplication.clipboard().text() == text[:-1]


async def test_long_lines_scroll_sideways_or_wrap(show):
    view = await show(changed("a.txt", "", "word " * 100 + "\nnext\n" + "x" * 2_000_000 + "\nlast\n"))
    top = in_sight(view)["next"]
    assert view.horizontalScrollBar().maximum() > 0
    view.set_wrapping(True)
    view.viewport().repaint()
    assert (in_sight(view)["next"] > top, view.horizontalScrollBar().maximum()) == (True, 0)
    press("End")
    assert "last" in in_sight(view)


async def test_a_string_that_opens_far_above_a_change_is_coloured_as_one(show):
    body = '"""\n' + "if words:\n" * 600
    view = await show(changed("a.py", f'{body}import a\n"""\n', f'{body}import b\n"""\n'))
    colours = view.sheet.cards[0].contents.colours[False]
    assert {tone for _, tone in await until(lambda: colours.of(601))} == {"good"}


async def test_deep_in_a_file_colouring_does_not_start_inside_a_string(show):
    function = 'def f() -> None:\n    """One.\n\n    Two.\n    """\n    pass\n\n'
    view = await show(changed("a.py", function * 900 + "import a\n", function * 900 + "import b\n"))
    colours = view.sheet.cards[0].contents.colours[False]
    assert (await until(lambda: colours.of(6300)))[0][1] == "purple"


async def test_the_diff_follows_the_zoom_and_keeps_its_place(show):
    view = await show(long_file("a"))
    view.reveal("a", 30)
    first, height = next(iter(in_sight(view))), view.sheet.geometry.line
    try:
        set_zoom(200)
        await until(lambda: view.sheet.geometry.line == 2 * height)
        assert next(iter(in_sight(view))) == first
    finally:
        set_zoom(100)


async def test_a_comment_that_closes_far_below_a_change_is_coloured_as_one(show):
    rest = "if words\n" * 300 + "*/\n"
    view = await show(changed("a.js", f"/*\nlet a\n{rest}", f"/*\nlet b\n{rest}"))
    colours = view.sheet.cards[0].contents.colours[False]
    assert {tone for _, tone in await until(lambda: colours.of(1))} == {"muted"}


async def test_files_without_lines_say_what_they_are(show):
    def fail():
        raise TuppenceError("It is gone.")

    images = ChangedText(old_image=b"broken", new_image=picture((3000, 2000)))
    view = await show(
        ChangedFile(".env", no_text=NoText.SECRET, remark="secret"),
        ChangedFile("a.bin", no_text=NoText.BINARY, remark="binary", old_size=1, new_size=2),
        ChangedFile("run", remark="mode 644 → 755"),
        ChangedFile("gone", load=fail),
        ChangedFile("a.png", no_text=NoText.IMAGE, remark="image", load=lambda: images),
    )
    assert [it.remark for it in view.sheet.cards] == [
        "This file may hold secrets, so its text is not shown",
        "Binary file · 1 B → 2 B",
        "Mode 644 → 755",
        "Could not show this file. It is gone.",
        "",
    ]
    before, after = view.sheet.cards[-1].contents.pictures
    assert before.caption == "Before · 6 B · cannot be shown"
    assert (after.caption.startswith("After · 3000 × 2000"), after.image.height()) == (True, 480)


async def test_a_small_picture_takes_little_room(show):
    def image(name, size):
        return ChangedFile(name, no_text=NoText.IMAGE, load=lambda: ChangedText(new_image=picture(size)))

    view = await show(image("a.png", (16, 16)), image("b.png", (900, 900)))
    small, large = (view.sheet.geometry.height(it, 1) for it in view.sheet.cards)
    assert 16 < small < large / 3
