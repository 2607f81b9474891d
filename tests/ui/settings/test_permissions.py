import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.fakes.wire import Answer, call
from tests.ui.chatting import idle, send
from tests.ui.looking import click, fill, see
from tests.waiting import until
from tuppence.core.actions import Mode
from tuppence.core.events import Outcome
from tuppence.core.messages import ToolCall, ToolResult
from tuppence.tools.registry import ToolRegistry
from tuppence.tools.tool import Context
from tuppence.workspace.permissions.permissions import Permissions
from tuppence.workspace.permissions.rules import Rules
from tuppence.workspace.shell.jobs import Shell


def write(server, name):
    server.script(Answer(calls=[call("write", path=name, content="x")]), "Done.")


async def test_an_approval_outlives_a_restart_until_it_is_revoked(open_window, config, server, project):
    window = await open_window()
    write(server, "b")
    send(window, "Go")
    await click("Apply, and allow edits in this chat")
    await idle(window)
    window = await open_window(None)
    write(server, "c")
    send(window, "More")
    await until((project / "c").exists)
    await idle(window)
    window.open_settings(tab="Permissions")
    await see("Allow edits: in the chat “Go”")
    await click("Revoke edits")
    await see("A card offers them")
    await click("Close")
    window.activateWindow()
    await until(window.isActiveWindow)
    write(server, "d")
    send(window, "Again")
    await see("Reject…")
    QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_R, Qt.KeyboardModifier.ControlModifier)
    assert not (project / "d").exists()
    QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Return)
    await until((project / "d").exists)


async def test_rules_are_added_changed_and_removed(open_window, config):
    (await open_window()).open_settings(tab="Permissions")
    await fill("Pattern", "git diff *")
    await click("Add rule")
    await click("shell   git diff *: ask")
    await click("allow")
    await until(lambda: "allow" in config.read_text())
    await click("Add rule")
    await see("shell   *: ask")
    assert 'shell = {"*" = "ask", "git diff *" = "allow"}' in config.read_text()
    await click("Remove shell git diff *")
    await until(lambda: "git" not in config.read_text())


async def test_a_project_is_trusted_with_its_rules_in_sight(open_window, config, project):
    (project / ".tuppence").mkdir()
    (project / ".tuppence/config.toml").write_text('[permission]\nedit = "allow"')
    (await open_window()).open_settings(tab="Permissions")
    await see("edit: allow")
    await click("Trust")
    (await open_window()).open_settings(tab="Permissions")
    assert await see("shop is trusted")


async def test_a_projects_rules_only_tighten_until_it_is_trusted(lab, server):
    (lab.project / ".tuppence").mkdir()
    file = lab.project / ".tuppence/config.toml"
    file.write_text('\ufeffdefault_mode = "auto"\r\n[permission]\r\nedit = "allow"\r\nfetch = "deny"\r\n')
    for trusted in (False, True):
        lab.app.approvals.set_trust(lab.project, trusted)
        write(server, "b")
        await lab.send(mode=Mode.ASK, can_ask=False)
    assert [result.status for result in lab.messages(ToolResult)] == ["refused", "done"]
    assert "fetch" not in [tool["function"]["name"] for tool in server.requests[0].body["tools"]]
    file.write_text('[permission]\nedit = "no"')
    ended = await lab.send()
    assert (ended.outcome, "write allow, ask or deny" in str(ended.error)) == (Outcome.FAILED, True)


async def test_the_users_deny_holds_in_auto_mode(lab, server, config):
    config.write_text(config.read_text() + '[permission]\nedit = {"b*" = "deny"}')
    write(server, "b")
    await lab.send()
    assert "The rule edit “b*”: deny forbids this" in lab.messages(ToolResult)[0].output


async def test_a_rule_on_reading_binds_the_sandbox(project, closers):
    shell, permissions = Shell(project), Permissions(project, Mode.AUTO)
    closers.append(shell.close)
    if problem := shell.sandbox_problem():
        pytest.skip(problem)
    outputs = []
    for rules in ({}, {"read": {"*.txt": "deny"}}):
        tools = ToolRegistry(Context(permissions.with_rules(Rules.parse(rules)), shell))
        action = await tools.prepare(ToolCall("1", "shell", '{"command": "cat a.*"}'))
        outputs.append((await action.run()).text)
    assert ["alpha" in output for output in outputs] == [True, False]
