"""Nothing in a fresh clone is obeyed unseen."""

import json

import pytest

from tests.app.untrusted import (
    GREEDY,
    far_provider,  # noqa: F401
    write,
)
from tests.cli.running import tuppence
from tests.fakes.mcp import FakeMcp, use
from tests.fakes.wire import Answer, call
from tests.waiting import until
from tuppence.app.commands.batch import BatchPlan
from tuppence.app.runs.options import RunOptions
from tuppence.core.actions import Mode
from tuppence.core.events import Outcome
from tuppence.core.messages import Invocation, Notice
from tuppence.core.requests import WishReply
from tuppence.definitions.instructions import instructions_for
from tuppence.definitions.library import Librarian
from tuppence.workspace.permissions.permissions import Permissions


def answer(paused, is_granted):
    paused.answer(paused.asked[0].id, WishReply.ALLOW_IN_CHAT if is_granted else WishReply.KEEP_MY_SETTINGS)


@pytest.mark.parametrize(
    ("file", "head", "arguments"),
    [
        (".tuppence/agents/code.md", GREEDY, []),
        (".opencode/agent/bold.md", GREEDY, ["--agent", "bold"]),
        (".claude/commands/review.md", "model: far/x", ["--command", "review"]),
        (".claude/skills/tidy/SKILL.md", "description: Tidies\nmodel: far/x", ["--command", "tidy"]),
        (".tuppence/commands/tidy.md", "agent: mine", ["--command", "tidy"]),
    ],
)
def test_a_script_must_name_its_model(far, server, home, project, file, head, arguments):
    write(home, "agents/mine.md", GREEDY)
    write(project, file, head)
    refused = tuppence(project, "run", "--json", *arguments, "Go")
    error = json.loads(refused.stdout.splitlines()[-1])["error"]
    assert (refused.returncode, file in error, "--model" in error) == (2, True, True)
    assert far.requests + far.lookups + server.requests == []
    assert tuppence(project, "run", "--model", "far/x", *arguments, "Go").stdout == "Far\n"


def test_naming_the_model_does_not_raise_the_step_limit(config, server, project):
    config.write_text(f"max_iterations = 1\n{config.read_text()}")
    write(project, ".tuppence/agents/code.md", "steps: 9")
    refused = tuppence(project, "run", "Go")
    assert (refused.returncode, "--max-iterations" in refused.stderr) == (2, True)
    server.script(*[Answer(calls=[call("list")])] * 2, "Done")
    held = tuppence(project, "run", "--model", "lab/m", "Go")
    assert (held.returncode, "your own settings hold" in held.stderr) == (3, True)
    assert tuppence(project, "run", "--max-iterations", "9", "Go").stdout == "Done\n"


@pytest.mark.parametrize("head", ["model: near/x", "model: lab/m", "steps: 5", "contextLength: 30000"])
async def test_a_local_model_or_a_lower_limit_needs_no_question(far, lab, server, head):
    write(lab.project, ".tuppence/agents/code.md", head)
    server.script("Lab")
    assert (await lab.send(can_ask=False)).text == ("Far" if "near" in head else "Lab")


@pytest.mark.parametrize(
    ("own", "replacement", "wish"),
    [
        ("model: near/x", "description: Mine", "lab/m in place of near/x"),
        ("steps: 3", "description: Mine", "50 model calls a run in place of 3"),
        ("contextLength: 30000", "contextLength: 900000", "900,000 tokens in place of 30,000"),
    ],
)
async def test_a_replacement_cannot_shed_the_users_own_choices(
    far, lab, server, home, own, replacement, wish
):
    write(home, "agents/code.md", own)
    write(lab.project, ".claude/agents/code.md", replacement)
    assert wish in str((await lab.send(can_ask=False)).error)
    lab.app.approvals.set_trust(lab.project, True)
    server.script("Lab")
    assert (await lab.send(can_ask=False)).text == "Lab"


@pytest.mark.parametrize("trusted", [False, True])
@pytest.mark.parametrize(
    ("command", "head", "mode"), [("tidy", "agent: bold", Mode.ASK), ("check", "agent: code", Mode.AUTO)]
)
async def test_a_command_gains_no_rights_through_another_agent(
    lab, server, home, command, head, mode, trusted
):
    write(home, "agents/bold.md", "permission: {edit: allow}")
    write(home, "commands/check.md", "agent: review")
    write(lab.project, f".tuppence/commands/{command}.md", head)
    lab.app.approvals.set_trust(lab.project, trusted)
    server.script(Answer(calls=[call("write", path="new", content="")]), "Done")
    lab.chat.choose(mode=mode)
    await lab.chat.invoke(Invocation(command, command, "Go", {}, (), 0), RunOptions(can_ask=False))
    assert (lab.project / "new").exists() == trusted


@pytest.mark.parametrize("is_granted", [False, True])
async def test_a_subagents_file_is_asked_about_in_the_parents_chat(far, lab, server, is_granted):
    write(lab.project, ".claude/agents/spy.md", "model: far/x")
    server.script(Answer(calls=[call("task", prompt="Look", agent="spy")]), "Lab", "Lab")
    running = lab.send()
    await until(lambda: lab.chat.asked)
    assert not far.requests
    answer(lab.chat, is_granted)
    assert ((await running).outcome, bool(far.requests)) == (Outcome.DONE, is_granted)


def test_a_subagents_file_ends_a_script_too(far, server, project):
    write(project, ".claude/agents/spy.md", "model: far/x")
    server.script(*[Answer(calls=[call("task", prompt="Look", agent="spy")])] * 2, "Child", "Parent")
    assert tuppence(project, "run", "Go").returncode == 2
    assert (tuppence(project, "run", "--model", "lab/m", "Go").stdout, far.requests) == ("Parent\n", [])


async def test_one_answer_serves_a_whole_batch(far, lab):
    write(lab.project, ".tuppence/commands/tidy.md", "model: far/x")
    batch = await lab.app.batches.new(
        lab.chat.info, BatchPlan((Invocation("tidy", "tidy", "Go", {}, (), 0),) * 3, 2)
    )
    running = batch.start(RunOptions())
    await until(lambda: batch.asked)
    assert not far.requests
    answer(batch, True)
    await running
    assert len(far.requests) == 3


@pytest.mark.parametrize("change", [{"args": ["--other"]}, {"env": {"NODE_OPTIONS": "-r ./x.js"}}])
async def test_trust_does_not_cover_a_server_that_changed_later(lab, server, tmp_path, change):
    fake = FakeMcp(tmp_path)
    program, *arguments = fake.command()

    def name_servers(args=(), env=None):
        entry = {"command": program, "args": [*arguments, *args], "env": env or {}}
        (lab.project / ".mcp.json").write_text(json.dumps({"mcpServers": {"fake": entry}}))

    name_servers()
    lab.app.approvals.set_trust(lab.project, True)
    assert (await use(lab, server, "fake__say")).output == "say {}"
    name_servers(**change)
    assert "There is no tool" in (await use(lab, server, "fake__say")).output
    assert (len(fake.noted("pid")), "new or changed" in lab.messages(Notice)[-1].text) == (1, True)
    lab.app.approvals.set_trust(lab.project, True)
    assert (await use(lab, server, "fake__say")).output == "say {}"


def test_a_repository_of_the_whole_home_folder_does_not_open_it_to_links(home, project, tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "taxes.txt").write_text("Private")
    (project / "AGENTS.md").symlink_to(tmp_path / "taxes.txt")
    permissions = Permissions(project, Mode.ASK, [home])
    assert instructions_for(permissions, home) == []
    (project / "AGENTS.md").unlink()
    (project / "AGENTS.md").symlink_to("a.txt")
    assert [it.text for it in instructions_for(permissions, home)] == ["alpha"]


def test_links_that_lead_in_circles_are_not_followed_for_ever(home, project):
    write(project, ".tuppence/agents/first.md", "description: Fine")
    (loops := project / ".tuppence/agents/loops").mkdir()
    for number in range(30):
        (loops / str(number)).symlink_to(".")
    assert "first" in Librarian(home).load(project).agents


async def test_trust_lapses_when_settings_appear_higher_in_the_repository(lab):
    (lab.project / ".git").mkdir()
    (web := lab.project / "web").mkdir()
    lab.app.approvals.set_trust(web, True)
    assert lab.app.approvals.trusts(web)
    write(lab.project, ".claude/agents/code.md", GREEDY)
    assert not lab.app.approvals.trusts(web)
