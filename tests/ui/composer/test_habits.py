"""Earlier prompts, "!" commands and the built-in slash commands."""

import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPlainTextEdit

from tests.ui.chatting import editor, ended, send
from tests.ui.looking import click, find, see, settled, shown
from tests.waiting import until
from tuppence.core.actions import Mode
from tuppence.core.messages import Attachment
from tuppence.ui.changes.undo_dialog import UndoDialog
from tuppence.workspace.sandbox.choice import sandbox_problem

UP, DOWN = Qt.Key.Key_Up, Qt.Key.Key_Down
LOG = Attachment("log.txt", "it broke")
sandboxed = pytest.mark.skipif(bool(sandbox_problem()), reason="It needs a sandbox.")


@pytest.fixture
def chatted(open_window, config, server):
    async def chatted(*prompts):
        server.script(*["Fine."] * 20)
        window = await open_window()
        await say_all(window, *prompts)
        return window

    return chatted


async def say_all(window, *prompts):
    for prompt in prompts:
        editor(window).text = prompt
        await click("Send")
        await until(lambda: not editor(window).text)
        await ended(window)


async def arrow(window, key, text):
    QTest.keyClick(editor(window), key)
    await until(lambda: editor(window).text == text)


async def test_up_recalls_and_down_returns_to_the_draft(chatted):
    window = await chatted("one", "two\nlines", "one")
    editor(window).text = "draft"
    window.chat_page.composer.set_attachments((LOG,))
    await arrow(window, UP, "one")
    await arrow(window, UP, "two\nlines")
    await arrow(window, UP, "two\nlines")
    assert editor(window).textCursor().blockNumber() == 0
    await arrow(window, DOWN, "two\nlines")
    await arrow(window, DOWN, "one")
    QTest.keyClicks(editor(window), " more")
    await arrow(window, DOWN, "draft")
    assert window.chat_page.composer.attachments == (LOG,)
    await arrow(window, UP, "one more")


async def test_the_draft_outlasts_a_recalled_prompt_and_a_restart(chatted, open_window, server):
    window = await chatted("one")
    editor(window).text = "draft"
    await arrow(window, UP, "one")
    send(window, " again")
    await ended(window)
    assert (server.requests[-1].texts[-1], editor(window).text) == ("one again", "draft")
    await arrow(window, UP, "one again")
    assert editor(await open_window(None)).text == "draft"


async def test_this_chat_comes_first_then_its_project_but_no_deleted_chat(chatted, tmp_path):
    window = await chatted("mine")
    mine = window.bridge.current.chat
    (other := tmp_path / "other").mkdir()
    for project, prompt in ((other, "elsewhere"), (mine.project, "sibling"), (mine.project, "gone")):
        window.chat_page.new_chat(project)
        await say_all(window, prompt)
    gone = window.bridge.current.chat
    window.bridge.switch_to(mine)
    assert await mine.earlier_prompts() == ["mine", "gone", "sibling"]
    await window.app.index.erase(gone.info.id)
    assert await mine.earlier_prompts() == ["mine", "sibling"]


async def test_recall_and_the_lists_leave_each_other_alone(chatted):
    window = await chatted("first", "see @a.t", "/explain", " !not a command")
    await arrow(window, UP, " !not a command")
    for text in ("/explain", "see @a.t", "first"):
        await arrow(window, UP, text)
    editor(window).text = "/"
    await see("/explain")
    QTest.keyClick(editor(window), DOWN)
    QTest.keyClick(editor(window), UP)
    await settled()
    assert editor(window).text == "/"


@sandboxed
async def test_a_command_needs_no_model_shows_its_output_and_stops(open_window, home):
    (home / "config.toml").write_text("")
    window = await open_window()
    window.show_chat_page()
    window.chat_page.composer.set_attachments((LOG,))
    QTest.keyClicks(editor(window), "!cat a.txt; sleep 600")
    await see("Shell command")
    send(window, "")
    await see("alpha")
    assert not shown("Shell command")
    send(window, "!ls")
    await see("running already")
    window.bridge.current.chat.stop()
    await ended(window)
    assert (editor(window).text, window.chat_page.composer.attachments) == ("!ls", (LOG,))
    await arrow(window, UP, "!cat a.txt; sleep 600")


async def test_a_message_can_start_with_the_mark(chatted, server):
    window = await chatted()
    window.chat_page.composer.mode.chosen.emit(Mode.PLAN)
    editor(window).text = "!important is ignored"
    await see("read-only")
    await click("Make it a message")
    send(window, "")
    await see("Fine.")
    assert "!important is ignored" in server.requests[0].texts[-1]


async def test_compact_summarises(chatted):
    window = await chatted()
    send(window, "/compact")
    await see("nothing to summarise yet")
    await say_all(window, "one")
    send(window, "/compact hard")
    await see("takes nothing after it")
    editor(window).text = "/comp"
    await click("/compact")
    await see("To save room")
    assert not editor(window).text


async def test_model_opens_the_picker(chatted):
    send(await chatted(), "/model lab")
    assert (await find("Search models"))[0].text() == "lab"


@sandboxed
async def test_undo_takes_back_a_command(chatted, project):
    window = await chatted("!rm a.txt")
    assert not (project / "a.txt").exists()
    send(window, "/undo")
    dialog = await until(lambda: window.findChild(UndoDialog))
    await until(dialog._go.isEnabled)
    dialog._go.click()
    await until((project / "a.txt").exists)


async def test_the_users_own_command_takes_the_name(chatted, home, server):
    (home / "commands").mkdir()
    (home / "commands/undo.md").write_text("Revert it.")
    await chatted("/undo")
    assert server.requests[0].texts[-1].startswith("Revert it.")


@pytest.mark.parametrize("names", [["ann"], ["ann", "bob"]])
async def test_a_form_and_a_batch_take_the_attachments(chatted, home, server, names):
    (home / "commands").mkdir()
    (home / "commands/note.md").write_text("---\noptions:\n  name: {multiple: true}\n---\nNote {{name}}.")
    window = await chatted()
    window.chat_page.composer.set_attachments((LOG,))
    send(window, "/note")
    (await find("name", QPlainTextEdit))[0].setPlainText("\n".join(names))
    await see(f"{len(names)} run")
    await see("log.txt")
    await click("Run")
    await until(lambda: len(server.requests) == len(names))
    assert all(b"it broke" in it.content for it in server.requests)
    assert not window.chat_page.composer.attachments


@sandboxed
@pytest.mark.skipif(sys.platform != "linux", reason="It needs bubblewrap.")
async def test_a_command_asks_about_a_new_host(chatted):
    send(await chatted(), "!curl -fsS https://a.test")
    await see("Let a command reach a.test?")
    await click("Refuse")
    await see("refused a.test")


@sandboxed
async def test_a_finished_command_shows_its_output(chatted):
    await chatted("!cat a.txt")
    await see("exit 0")
    assert shown("alpha")
