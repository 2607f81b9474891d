import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest

from tests.fakes.mcp import add_server
from tests.fakes.web_mcp import browse, web_mcp
from tests.ui.chatting import idle, send
from tests.ui.looking import click, fill, find, see
from tests.waiting import until


@pytest.fixture
def web(request, config):
    with web_mcp(needs_sign_in=getattr(request, "param", False)) as web:
        add_server(config, "web", url=web.url)
        yield web


async def after_a_run(open_window, server):
    window = await open_window()
    server.script("Hello")
    send(window, "Go")
    await see("Hello")
    await idle(window)
    return window


async def with_lists(open_window, server):
    window = await after_a_run(open_window, server)
    await until(lambda: "web:trip" in window.chat_page.library.current.commands)
    return window


def last_sent(server):
    return server.requests[-1].body["messages"][-1]["content"]


@pytest.mark.parametrize("web", [True], indirect=True)
async def test_the_chat_offers_a_sign_in_and_only_a_click_opens_the_browser(
    open_window, server, web, monkeypatch
):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: opened.append(url.toString()) or True)
    await after_a_run(open_window, server)
    await click("Sign in to the server")
    await see("Needs sign-in")
    assert not opened
    await click("Sign in")
    await see("Finish in your browser.")
    await click("Cancel")
    await click("Sign in")
    await until(lambda: len(opened) == 2)
    browse(opened[1])
    await see("2 of 2 tools on")
    await click("Sign out")
    await see("Needs sign-in")
    await see("Signed out.")
    assert not web.accounts.access
    assert len(opened) == 2


async def test_a_prompt_runs_from_its_typed_arguments_or_from_its_form(open_window, server, web):
    window = await with_lists(open_window, server)
    server.script("First", "Second")
    send(window, "/web:trip Oslo a small")
    await see("First")
    await idle(window)
    assert "Visit Oslo on a small budget." in last_sent(server)
    assert not window.chat_page.composer.editor.text
    send(window, "/web:trip ")
    await see("Plan a <b>trip</b>")
    await click("Run")
    await see("The argument “city” needs a value.")
    await fill("city", "Rome")
    await click("Run")
    await see("Second")
    assert "Visit Rome on any budget." in last_sent(server)


async def test_resources_are_attached_from_the_picker_and_the_dialog(open_window, server, web):
    window = await with_lists(open_window, server)
    composer = window.chat_page.composer

    async def pick(typed):
        composer.editor.insertPlainText(f"@web:{typed}")
        [row] = await until(
            lambda: composer.files.isVisible() and [it for it in composer.files.rows if it.key]
        )
        composer.files.chosen.emit(row.key)

    await pick("today")
    await pick("logo")
    await pick("archive")
    await see("only text and images")
    await pick("person")
    await fill("name", "Ada L")
    QTest.keyClick((await find("name"))[0], Qt.Key.Key_Return)
    await until(lambda: len(composer.attachments) == 3)
    assert [(it.name, it.text, bool(it.image)) for it in composer.attachments] == [
        ("web:notes://today", "Water the ferns", False),
        ("web:notes://logo", "", True),
        ("web:notes://people/Ada%20L", "All about Ada L", False),
    ]


async def test_a_new_window_offers_what_was_listed_without_asking_the_server(open_window, server, web):
    await with_lists(open_window, server)
    window = await open_window()
    library = window.chat_page.library
    await until(lambda: library.loaded.is_set() and "web:trip" in library.current.commands)
    window.chat_page.composer.editor.insertPlainText("@web:")
    await until(lambda: len(window.chat_page.composer.files.rows) == 4)
    assert [it.server.state for it in library.servers] == ["not started"]
