"""Plan mode: its commands, and the agent's name that selects it."""

import subprocess
import sys

import pytest

from tests.app.untrusted import write
from tests.cli.running import tuppence
from tests.fakes.wire import Answer, call
from tests.waiting import until
from tuppence.app.runs.options import RunOptions
from tuppence.core.actions import Mode
from tuppence.core.messages import Invocation, ToolResult, ToolStatus
from tuppence.core.requests import Approval
from tuppence.workspace.sandbox.choice import sandbox_problem

sandboxed = pytest.mark.skipif(bool(sandbox_problem()), reason="There is no sandbox.")


def shell(command, **wishes):
    return Answer(calls=[call("shell", command=command, **wishes)])


def writing():
    return Answer(calls=[call("write", path="new.txt", content="x")])


async def result_of(lab, server, answer, mode=Mode.PLAN):
    server.script(answer, "Done.")
    await lab.send(mode=mode, can_ask=False)
    return lab.messages(ToolResult)[-1]


@pytest.fixture
def repository(project):
    for words in ("init -q", "add .", "-c user.name=A -c user.email=a@example.org commit -qm Beginning"):
        subprocess.run(["git", *words.split()], cwd=project, check=True)


@sandboxed
async def test_git_log_and_the_bundled_review_run_without_a_question(lab, server, repository, project):
    assert "Beginning" in (await result_of(lab, server, shell("git log"))).output
    (project / "a.txt").write_text("beta\n")
    server.script(shell("git status --short"), shell("git diff HEAD"), "Fine.")
    await lab.chat.invoke(Invocation("review", "/review", "Review"), RunOptions())
    status, diff = lab.messages(ToolResult)[-2:]
    assert ("M a.txt" in status.output, "+beta" in diff.output, lab.asked()) == (True, True, [])


@sandboxed
@pytest.mark.parametrize("command", ["echo x >new.txt", "rm a.txt", "git branch other"])
async def test_a_command_changes_nothing(lab, server, repository, project, command):
    def state():
        return sorted(project.iterdir()), sorted((project / ".git/refs/heads").iterdir())

    before = state()
    assert ((await result_of(lab, server, shell(command))).status, state()) == (ToolStatus.FAILED, before)
    await result_of(lab, server, shell(command), Mode.AUTO)
    assert state() != before


@sandboxed
@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux gives a chat its own loopback.")
async def test_a_command_cannot_reach_the_chats_own_server(lab, server):
    await result_of(
        lab, server, shell("python3 -m http.server 8123 -b 127.0.0.1", background=True), Mode.AUTO
    )
    connect = "echo >/dev/tcp/127.0.0.1/8123"
    reached = await result_of(
        lab, server, shell(f"until {connect}; do sleep 0.05; done", timeout=20), Mode.AUTO
    )
    assert reached.status is ToolStatus.DONE
    assert (await result_of(lab, server, shell(connect))).status is ToolStatus.FAILED


@sandboxed
async def test_a_host_is_refused_even_if_a_rule_allows_it(lab, server, config):
    address = server.url.removeprefix("http://")
    config.write_text(f'{config.read_text()}\n[permission]\nnetwork = {{ "{address}" = "allow" }}\n')
    connect = f"echo >/dev/tcp/{address.replace(':', '/')}"
    asking = shell("exit 0", hosts=[address])
    assert "no network" in (await result_of(lab, server, asking)).output
    assert (
        await result_of(lab, server, shell(f"{connect} -n", hosts=[address]), Mode.AUTO)
    ).status is ToolStatus.DONE
    assert (await result_of(lab, server, shell(f"{connect} -n"))).status is ToolStatus.FAILED


@sandboxed
async def test_the_temp_folder_stays_writable(lab, server):
    result = await result_of(lab, server, shell("tr a-z A-Z <a.txt >$TMPDIR/b && cat $TMPDIR/b"))
    assert result.output.startswith("ALPHA")


@sandboxed
async def test_a_blocked_command_is_not_advised_to_leave_the_sandbox(lab, server):
    output = (await result_of(lab, server, shell("touch new.txt"))).output
    assert ("Plan mode may have blocked" in output, "unsandboxed" in output) == (True, False)


@sandboxed
@pytest.mark.parametrize("wish", [{"unsandboxed": True}, {"writes": ["a.txt"]}])
async def test_a_wish_for_more_is_refused(lab, server, wish):
    result = await result_of(lab, server, shell("true", **wish))
    assert (result.status, "Plan mode changes nothing" in result.output) == (ToolStatus.REFUSED, True)


@sandboxed
@pytest.mark.parametrize("rule", ['shell = { "cat *" = "deny" }', 'shell = { "cat *" = "ask" }'])
async def test_rules_still_bind(lab, server, config, rule):
    config.write_text(f"{config.read_text()}\n[permission]\n{rule}\n")
    assert (await result_of(lab, server, shell("cat a.txt"))).status is ToolStatus.REFUSED
    assert (await result_of(lab, server, shell("head a.txt"))).status is ToolStatus.DONE


@sandboxed
async def test_a_command_called_in_plan_stays_read_only_if_the_mode_changes(lab, server, config, project):
    config.write_text(f'{config.read_text()}\n[permission]\nshell = {{ "touch *" = "ask" }}\n')
    server.script(shell("touch new.txt"), "Done.")
    run = lab.send(mode=Mode.PLAN)
    await until(lab.asked)
    lab.chat.choose(mode=Mode.ASK)
    lab.answer(Approval(True))
    await run
    assert (lab.messages(ToolResult)[0].status, (project / "new.txt").exists()) == (ToolStatus.FAILED, False)


async def test_without_a_sandbox_no_command_runs_and_the_reason_is_given(lab, server, config, monkeypatch):
    config.write_text(f'{config.read_text()}\n[permission]\nshell = "allow"\n')
    monkeypatch.setattr(lab.chat.shell, "sandbox_problem", lambda: "Install bubblewrap.")
    result = await result_of(lab, server, shell("ls"))
    assert (result.status, "Install bubblewrap." in result.output) == (ToolStatus.REFUSED, True)
    assert (await result_of(lab, server, shell("ls"), Mode.AUTO)).status is ToolStatus.DONE


@pytest.mark.parametrize(
    ("file", "is_trusted", "writes"),
    [
        (None, False, False),
        ("../tuppence/agents/plan.md", False, True),
        (".tuppence/agents/plan.md", True, True),
        (".tuppence/agents/plan.md", False, False),
    ],
)
async def test_the_name_holds_a_run_in_plan_unless_the_user_has_such_an_agent(
    lab, server, project, file, is_trusted, writes
):
    if file:
        write(project, file, "description: Mine")
    lab.app.approvals.set_trust(project, is_trusted)
    lab.chat.choose(agent="Plan")
    await result_of(lab, server, writing(), Mode.AUTO)
    assert (project / "new.txt").exists() == writes


@pytest.mark.parametrize(("agent", "writes"), [("plan", False), ("code", True)])
async def test_a_subagent_of_that_name_plans_and_its_parent_does_not(lab, server, project, agent, writes):
    own = Answer(calls=[call("write", path="own.txt", content="x")])
    server.script(Answer(calls=[call("task", prompt="Think", agent=agent)]), writing(), "Steps", own, "Done.")
    await lab.send()
    assert ((project / "new.txt").exists(), (project / "own.txt").exists()) == (writes, True)
    assert (b"Plan mode" in server.requests[1].content) != writes


def test_the_command_line_takes_the_name_for_the_mode_and_the_chat_keeps_it(config, server, project):
    def run(*arguments):
        server.script(writing(), "Done.")
        done = tuppence(project, "run", "--mode", "auto", "--json", *arguments)
        assert done.returncode == 0, done.stderr
        return done

    write(project, "../tuppence/commands/think.md", "agent: plan")
    assert "selects Plan mode" in run("--command", "think").stderr
    chat = run("--agent", "plan", "Go").stdout.rpartition('"chat":')[2].split('"')[1]
    run("--chat", chat, "Go on")
    assert not (project / "new.txt").exists()
    run("--chat", chat, "--agent", "code", "Build it")
    assert (project / "new.txt").exists()
