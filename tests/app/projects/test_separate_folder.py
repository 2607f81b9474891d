"""A chat with its own folder works on the files there, as part of its project."""

import json
import shutil

import pytest

from tests.fakes.mcp import FakeMcp, add_server, use
from tests.fakes.wire import Answer, call
from tuppence.app.chats.branching import branch
from tuppence.app.projects.approvals import SavedGrant
from tuppence.core.actions import Mode
from tuppence.core.errors import SettingsError, TuppenceError
from tuppence.core.events import Outcome
from tuppence.core.messages import ToolResult
from tuppence.workspace.permissions.grants import Grant, GrantScope


@pytest.fixture(params=["copies/one", "shop/.copies/one"], ids=["beside", "inside"])
def folder(request, lab, project, tmp_path):
    folder = tmp_path / request.param
    folder.mkdir(parents=True)
    (folder / "a.txt").write_text("the copy\n")
    lab.use(lab.app.chats.new(project, folder))
    return folder


@pytest.fixture
def sandbox(lab, folder):
    if problem := lab.chat.shell.sandbox_problem():
        pytest.skip(problem)


@pytest.fixture
def results(lab, server):
    async def results(*calls, mode=Mode.AUTO):
        server.script(*(Answer(calls=[it]) for it in calls), "Done")
        assert (await lab.send(mode=mode, can_ask=False)).outcome is Outcome.DONE
        return lab.messages(ToolResult)[-len(calls) :]

    return results


def add_rules(config, rules):
    config.write_text(f"{config.read_text()}\n[permission]\n{rules}\n")


async def test_it_reads_edits_and_undoes_only_in_its_folder(lab, project, folder, results):
    (project / "only-here.txt").write_text("the copy\n")
    read, found, *_ = await results(
        call("read", path="a.txt"),
        call("grep", pattern="the copy"),
        call("write", path="a.txt", content="new\n"),
        call("write", path=str(project / "b.txt"), content="new\n"),
    )
    assert "the copy" in read.output
    assert ("a.txt" in found.output, "only-here" in found.output) == (True, False)
    assert [(it / "b.txt").exists() for it in (project, folder)] == [False, True]
    assert [(it / "a.txt").read_text() for it in (project, folder)] == ["alpha\n", "new\n"]

    (project / "a.txt").write_text("new\n")
    await lab.restart()
    await lab.chat.restore(await lab.app.undo.runs(lab.chat.info.id))
    assert [(it / "a.txt").read_text() for it in (project, folder)] == ["new\n", "the copy\n"]


async def test_its_commands_change_only_its_folder_and_can_be_undone(lab, project, folder, sandbox, results):
    [ran] = await results(call("shell", command=f"pwd; echo x > a.txt; echo x > {project}/a.txt"))
    assert str(folder) in ran.output
    assert [(it / "a.txt").read_text() for it in (project, folder)] == ["alpha\n", "x\n"]
    await lab.chat.restore(await lab.app.undo.runs(lab.chat.info.id))
    assert (folder / "a.txt").read_text() == "the copy\n"


@pytest.mark.parametrize("pattern", ["a.txt", "*.txt", "{project}/a.txt", "~/shop/a.txt", "~/s*/a.txt"])
async def test_a_rule_on_a_path_of_the_project_covers_its_copy(
    config, project, folder, sandbox, results, monkeypatch, pattern
):
    monkeypatch.setenv("HOME", str(project.parent))
    add_rules(config, f'read = {{ "{pattern.format(project=project)}" = "deny" }}')
    read, ran = await results(call("read", path="a.txt"), call("shell", command="cat a.*"))
    assert ("forbids" in read.output, "the copy" in ran.output) == (True, False)


async def test_a_rule_follows_the_links_in_the_folder(config, folder, results):
    (folder / "notes").symlink_to("a.txt")
    add_rules(config, 'read = { "notes" = "deny" }')
    [read] = await results(call("read", path="a.txt"))
    assert "forbids" in read.output


@pytest.mark.parametrize("trusted", ["project", "folder"])
async def test_the_projects_rules_and_trust_apply_and_the_folders_do_not(
    lab, project, folder, results, trusted
):
    for place, name in ((project, "b.txt"), (folder, "c.txt")):
        (place / ".tuppence").mkdir()
        (place / ".tuppence/config.toml").write_text(f'[permission]\nedit = {{ "{name}" = "allow" }}\n')
    lab.app.approvals.set_trust(project if trusted == "project" else folder, True)
    await results(*(call("write", path=it, content="x") for it in ("b.txt", "c.txt")), mode=Mode.ASK)
    assert [(folder / it).exists() for it in ("b.txt", "c.txt")] == [trusted == "project", False]


async def test_the_projects_grants_apply(lab, project, folder, sandbox, results):
    grants = Grant(GrantScope.SANDBOXED), Grant(GrantScope.NO_UNDO, str(project / "a.txt"))
    lab.app.approvals.add(*(SavedGrant(it, str(project)) for it in grants))
    await results(call("shell", command="echo x > a.txt", writes=["a.txt"]), mode=Mode.ASK)
    assert [(it / "a.txt").read_text() for it in (project, folder)] == ["alpha\n", "x\n"]


async def test_the_model_sees_the_folder_and_the_ledger_the_project(lab, server, project, folder, results):
    await results(call("list"))
    assert f"working folder, {folder}." in server.requests[0].content.decode()
    _, entries = await lab.app.reports.of_chat(lab.chat.info.id, 9)
    assert {entry.project for entry in entries} == {str(project)}


async def test_subagents_and_branches_stay_in_the_folder(lab, server, folder):
    server.script(
        Answer(calls=[call("task", prompt="Look")]),
        Answer(calls=[call("read", path="a.txt")]),
        "Seen",
        "Done",
    )
    await lab.send()
    assert "the copy" in server.requests[2].content.decode()
    assert (await branch(lab.app, lab.app.chats, lab.chat, 1)).folder == folder


async def test_an_mcp_server_works_in_the_folder(lab, config, server, project, folder, tmp_path):
    add_server(config, command=[*FakeMcp(tmp_path).command(""), ".", f"--root={project}/src"])
    lab.app.approvals.set_trust(project, True)
    for place, chat in ((folder, lab.chat), (project, lab.app.chats.new(project))):
        lab.use(chat)
        seen = json.loads((await use(lab, server, "fake__environment")).output)
        assert (seen["folder"], seen["arguments"]) == (str(place), [str(place), f"--root={place}/src"])


async def test_a_skills_files_are_in_the_folder(project, folder, results):
    (skill := project / ".claude/skills/tidy").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\ndescription: Tidy\n---\nRun ${CLAUDE_SKILL_DIR}/tidy.sh")
    [loaded] = await results(call("skill", skill="tidy"))
    assert f"Run {folder}/.claude/skills/tidy/tidy.sh" in loaded.output


async def test_a_folder_that_is_gone_refuses_the_message(lab, folder):
    shutil.rmtree(folder)
    with pytest.raises(TuppenceError, match=f"no longer at {folder}"):
        lab.send()


@pytest.mark.parametrize("inner", ["", "undo/copy"])
@pytest.mark.parametrize("own", ["config", "data"])
async def test_a_folder_among_tuppences_own_is_refused(lab, project, tmp_path, own, inner):
    (folder := getattr(lab.app.folders, own) / inner).mkdir(parents=True, exist_ok=True)
    (tmp_path / "link").symlink_to(folder)
    for path in (folder, tmp_path / "link"):
        with pytest.raises(SettingsError, match="Tuppence's own"):
            lab.app.chats.new(project, path)
