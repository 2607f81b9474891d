import asyncio
from itertools import pairwise

import pytest
from PySide6.QtCore import QPoint, QRect
from PySide6.QtGui import QAccessible
from PySide6.QtWidgets import QApplication

from tests.fakes.wire import Answer, call
from tests.ui.looking import see
from tests.ui.pressing import press
from tests.ui.test_window import editor, idle, send
from tests.waiting import until


def spoken(widget):
    return QAccessible.queryAccessibleInterface(widget).text(QAccessible.Text.Name)


def walk(key="Tab"):
    """Every stop, once round."""
    stops = []
    press(key)
    while (stop := QApplication.focusWidget()) not in stops:
        stops.append(stop)
        press(key)
    assert stop is stops[0], f"the focus is trapped at {spoken(stop)}"
    return stops


def nameless(stops):
    return [stop for stop in stops if not any(map(str.isalnum, spoken(stop)))]


def box(widget):
    return QRect(widget.mapToGlobal(QPoint()), widget.size())


async def test_tab_visits_named_controls_in_reading_order(open_window, config, server):
    server.script("Hello.")
    window = await open_window()
    send(window, "Hi")
    await idle(window)
    editor(window).text = "More"
    stops = walk()
    assert nameless(stops) == []
    assert walk("Shift+Backtab") == stops[::-1]
    first = next(at for at, stop in enumerate(stops) if window.sidebar.isAncestorOf(stop))
    stops = stops[first:] + stops[:first]
    landmarks = ["Chats", "Settings", "Metrics", "Transcript", "Message", "Send", "Metrics panel"]
    assert [name for name in map(spoken, stops) if name in landmarks] == landmarks
    for before, after in pairwise(stops):
        is_onward = box(after).top() >= box(before).bottom() or box(after).left() >= box(before).right()
        assert is_onward or before.isAncestorOf(after), (spoken(before), spoken(after))


async def test_a_change_is_approved_by_keys_alone(open_window, config, server, project):
    server.script(Answer(calls=[call("write", path="b.txt", content="new")]), "Done.")
    window = await open_window()
    send(window, "Write it")
    await see("Apply")
    assert "Apply" in map(spoken, walk())
    press("Ctrl+R")
    press("Space")
    await idle(window)
    assert (project / "b.txt").read_text() == "new"


async def test_the_usage_page_names_its_controls(open_window, config):
    window = await open_window()
    press("Ctrl+Shift+U")
    stops = walk()
    assert any(map(window.usage.isAncestorOf, stops))
    assert nameless(stops) == []


@pytest.mark.parametrize(
    "tab", ["Providers", "Agents", "Permissions", "Spending", "MCP servers", "Undo", "General"]
)
async def test_each_settings_page_names_its_controls_and_ends_with_close(open_window, config, tab):
    window = await open_window()
    window.open_settings(tab=tab)
    await see("Close")
    await until(window.settings.isActiveWindow)
    await asyncio.sleep(0.05)
    window.settings.tabs.setFocus()
    stops = walk()
    assert nameless(stops) == []
    assert list(map(spoken, stops[-2:])) == ["Close", tab]
