"""What the window says when a command wants more than the sandbox gives."""

import pytest
from PySide6.QtWidgets import QPlainTextEdit

from tests.fakes.wire import Answer, call
from tests.ui.chatting import idle, send
from tests.ui.looking import click, find, see, shown
from tests.ui.settings.visiting import back_to_chat
from tests.waiting import until
from tuppence.core.actions import Mode
from tuppence.workspace.sandbox.choice import sandbox_problem

pytestmark = pytest.mark.skipif(bool(sandbox_problem()), reason="There is no sandbox.")


async def test_the_card_for_a_folder_says_what_allowing_it_gives(start, server, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/a.txt").write_text("marmalade")
    window = await start("cat ../notes/a.txt", reads=["../notes"])
    await see("could read that folder, except for secret files, but not change it")
    await click("Allow")
    await idle(window)
    assert b"marmalade" in server.requests[-1].content


async def test_the_card_for_a_file_gives_its_short_name(start, project):
    window = await start("echo beta >a.txt", writes=["a.txt"])
    await click("Allow commands to change a.txt without undo in this chat")
    await idle(window)
    assert (project / "a.txt").read_text() == "beta\n"


async def test_a_commands_row_starts_with_what_is_unusual(start, project):
    (project / ".netrc").write_text("A=1\n")
    await start("cat .netrc")
    await see("exit 1 · seems blocked · sandboxed")


async def test_the_banner_names_several_and_goes_when_undo_removes_them(open_window, config, server, project):
    command = "echo '{}' >.mcp.json; mkdir .claude; echo '{}' >.claude/settings.json"
    server.script(Answer(calls=[call("shell", command=command)]), "Done.")
    window = await open_window()
    window.pane.choose("Changes")
    window.bridge.current.chat.choose(mode=Mode.AUTO)
    send(window, "Go")
    await see("Nothing obeys them until you accept them")
    await idle(window)
    await click("Undo…")
    await see("Undo will change")
    await click("Undo")
    await until(lambda: not shown("Nothing obeys"))
    assert [it.name for it in project.iterdir()] == ["a.txt"]


async def test_settings_that_cannot_be_read_do_not_show_as_the_ones_before(start, project):
    await idle(await start("echo first >.mcp.json; echo second >opencode.json"))
    await click("Review…")
    text, _ = await find("Contents", QPlainTextEdit)
    await until(lambda: "first" in text.toPlainText())
    (project / "opencode.json.set-aside").unlink()
    await click("opencode.json")
    await see("could not be used")
    assert not text.toPlainText()


async def test_the_real_env_file_is_allowed_on_a_card_and_revoked_in_settings(start, server, project):
    (project / ".env").write_text("TOKEN=quince-jelly\n")
    window = await start("grep -c quince .env && cp .env copy.txt", reads=[".env"])
    await see("It asks to read the real .env")
    await click("Always in this project")
    await idle(window)
    server.script(Answer(calls=[call("read", path="copy.txt")]), "Done.")
    send(window, "Read it")
    await until(lambda: b"TOKEN=[hidden secret" in server.requests[-1].content)
    await idle(window)
    assert b"jelly" not in server.requests[-1].content
    window.open_settings(tab="Permissions")
    await click(f"Revoke commands to read the real {project}/.env")
    server.script(Answer(calls=[call("shell", command="cat .env")]), "Done.")
    await back_to_chat(window)
    send(window, "Again")
    await see("stand-ins in .env")


async def test_settings_show_the_size_of_the_caches_and_clear_them(start):
    window = await start("head -c 2000000 /dev/zero >~/.cache/a")
    await see("exit 0")
    await idle(window)
    window.open_settings(tab="Caches")
    await see("2 MB")
    await click("Clear this project")
    await click("Clear")
    await see("Cleared.")
    assert not shown("2 MB")
