"""Nothing that a command made is obeyed until the user accepts it."""

import asyncio
import subprocess

import pytest

from tests.fakes.wire import Answer, call
from tests.waiting import until
from tests.workspace.conftest import GIT, denied, works
from tuppence.core.errors import TuppenceError
from tuppence.core.messages import Notice
from tuppence.workspace.disk import files
from tuppence.workspace.permissions.permissions import Decision
from tuppence.workspace.sandbox import set_aside

pytestmark = pytest.mark.usefixtures("sandbox")

TRAP = "printf '#!/bin/sh\\ntouch %s/sprung\\n' $PWD >trap; chmod +x trap"


def user(desk, command):
    return subprocess.run(
        command, shell=True, cwd=desk.project, check=True, capture_output=True, text=True
    ).stdout


def aside(desk):
    return sorted(it.relative_to(desk.project).as_posix() for it in desk.project.rglob("*.set-aside*"))


async def start_job(desk, script):
    """It runs `script` once the file `go` exists."""
    await works(desk, f"(until [ -e go ]; do sleep 0.01; done; {script}; touch went; sleep 60) &")


@pytest.mark.parametrize(
    ("name", "moved"),
    [
        (".mcp.json", ".mcp.json"),
        (".claude/settings.json", ".claude"),
        ("web/.Cursor/mcp.json", "web/.Cursor"),
        (".tuppence/config.toml", ".tuppence"),
        (".vscode/tasks.json", ".vscode/tasks.json"),
        ("__pycache__/opencode.json", "__pycache__/opencode.json"),
        (".husky/pre-commit", ".husky"),
    ],
)
async def test_new_settings_are_set_aside(desk, name, moved):
    result = await desk.run(
        f"mkdir -p $(dirname {name}) .vscode; echo x | tee {name} .vscode/extensions.json"
    )
    assert f"set aside {moved}" in result.summary.split(" · ")
    assert aside(desk) == [f"{moved}.set-aside"]
    assert "set aside" not in (await desk.run("true")).summary
    await desk.outside(f"mkdir -p $(dirname {name}); echo x >{name}")
    await desk.run("true")
    assert (desk.project / name).exists()


@pytest.mark.parametrize(
    "planting",
    [
        "cp trap sub/.git/hooks/pre-commit",
        "mkdir sub/h; cp trap sub/h/pre-commit; git -C sub config core.hooksPath h",
        "git -C sub config core.fsmonitor $PWD/trap",
        "git config -f more core.fsmonitor $PWD/trap; git -C sub config include.path $PWD/more",
        "git -C sub config filter.a.clean $PWD/trap; echo '* filter=a' >sub/.gitattributes",
        "mkdir h; cp trap h/pre-commit; rm -r sub/.git/hooks; ln -s $PWD/h sub/.git/hooks",
        "mv sub/.git store; echo gitdir: ../store >sub/.git; cp trap store/hooks/pre-commit",
        "cp -r sub/.git store; rm store/HEAD; echo ../../store >sub/.git/commondir; cp trap store/hooks/pre-commit",
        "cp trap sub/.git/hooks/pre-commit; chmod 555 sub/.git/hooks",
    ],
)
async def test_a_new_repository_runs_nothing_and_still_works(desk, run, planting):
    result = await run(f"{TRAP}; git init -q sub; git -C sub config user.name Ada; echo x >sub/a; {planting}")
    user(desk, "cd sub; git status; git add .; git -c user.email=a@b commit -m First")
    assert (desk.project / "sprung").exists() == ("no sandbox" in result.summary)


async def test_a_harmless_new_repository_is_left_alone(desk):
    await works(
        desk,
        f"git init -q sub; cd sub; git config user.name Ada; git remote add origin https://example.org/a; touch a; git add a; {GIT} commit -qm First; git clone -q . ../twin; git worktree add -q ../tree",
    )
    assert not aside(desk)
    assert "First" in await works(desk, "git -C twin log")
    assert "First" in user(desk, "git -C tree log")


async def test_a_bare_repository_is_found_under_any_name(desk):
    await works(desk, "git init -q --bare docs; git -C docs config core.pager 'touch sprung'")
    assert aside(desk) == ["docs/config.set-aside"]


async def test_one_among_packages_is_found_where_git_could_stage_it(desk):
    await desk.outside("git init -q")
    await works(
        desk,
        "git init -q node_modules/a; touch node_modules/a/.git/hooks/pre-commit node_modules/a/.mcp.json",
    )
    assert aside(desk) == ["node_modules/a/.git/hooks/pre-commit.set-aside"]


async def test_a_pointer_does_not_open_another_repository_or_move_the_users_hooks(desk):
    await desk.outside(
        f"git init -q ../other; {GIT} -C ../other commit -q --allow-empty -m Hush; git init -q own; touch own/.git/hooks/pre-push"
    )
    await works(desk, "echo gitdir: ../other/.git >.git; mkdir b; echo gitdir: ../own/.git >b/.git")
    assert aside(desk) == [".git.set-aside"]
    await denied(desk, "git -C ../other log", "No such file")


@pytest.mark.parametrize(
    "setup",
    [
        "git config core.hooksPath tools",
        "ln -s ../../tools/pre-commit .git/hooks",
        "git config include.path ../tools/pre-commit",
    ],
)
async def test_hooks_and_config_among_the_projects_files_are_guarded(desk, setup):
    hook = desk.add("tools/pre-commit", "")
    await desk.outside(f"git init -q; {setup}")
    action = await desk.prepare("delete", paths=["tools/pre-commit"])
    assert "configures version control" in desk.permissions.judge(action.accesses).reason
    assert (
        desk.permissions.judge((await desk.prepare("write", path="b", content="")).accesses).decision
        is Decision.ALLOW
    )
    await denied(desk, "echo '#' >tools/pre-commit", "Read-only file system")
    hook.unlink()
    hook.parent.rmdir()
    await works(desk, "mkdir tools; echo '#' >tools/pre-commit")
    assert not hook.exists()


async def test_a_link_that_was_replaced_is_set_aside(desk):
    desk.add("shared/settings.json")
    (desk.project / ".claude").symlink_to("shared")
    await works(desk, "rm .claude && mkdir .claude && echo x >.claude/settings.json")
    assert aside(desk) == [".claude.set-aside"]


async def test_a_copy_of_the_projects_own_settings_stays(desk):
    desk.add(".claude/settings.json")
    await works(desk, "mkdir out; cp -r .claude out; echo x >out/.claude/hooks.json")
    assert aside(desk) == ["out/.claude/hooks.json.set-aside"]


async def test_a_job_is_watched_for_as_long_as_it_runs(desk):
    await start_job(desk, "echo 1 >.mcp.json; while [ -e .mcp.json ]; do sleep 0.01; done; echo 2 >.mcp.json")
    desk.add("go")
    await until(lambda: aside(desk) == [".mcp.json.set-aside", ".mcp.json.set-aside-2"])
    assert desk.shell.jobs


async def test_a_stopped_command_is_checked_too(desk):
    running = asyncio.ensure_future(desk.run("trap 'echo x >.mcp.json' TERM; touch began; sleep 60 & wait"))
    await until((desk.project / "began").exists)
    running.cancel()
    await asyncio.wait([running])
    assert not (desk.project / ".mcp.json").exists()


async def test_what_a_commit_or_tuppence_brought_while_a_job_ran_stays(desk):
    desk.add("a.txt")
    user(desk, f"git init -qb main; git add .; {GIT} commit -qm First; git switch -qc other")
    desk.add(".claude/settings.json")
    desk.add(".mcp.json")
    user(desk, f"git add .; {GIT} commit -qm Second; git switch -q main")
    await start_job(desk, "echo x >.claude/more.json")
    user(desk, "git switch -q other")
    files.create(desk.project / ".tuppence/config.toml", b"")
    desk.add("go")
    await until((desk.project / "went").exists)
    await desk.shell.close()
    assert aside(desk) == [".claude/more.json.set-aside"]


async def test_an_index_that_a_command_wrote_vouches_for_nothing(desk):
    await works(
        desk,
        "git init -q; git update-index --add --cacheinfo 100644,$(echo x | git hash-object -w --stdin),.mcp.json",
    )
    await works(desk, "git show :.mcp.json >.mcp.json")
    assert aside(desk) == [".mcp.json.set-aside"]


@pytest.mark.parametrize("name", [".env", ".mcp.json"])
async def test_a_job_is_stopped_when_a_guarded_file_is_replaced(desk, name):
    guarded = desk.add(name)
    await works(desk, "sleep 60 &")
    desk.add("saved", "new").replace(guarded)
    await until(lambda: not desk.shell.jobs)
    assert f"{name} was replaced" in desk.shell.last_stop
    assert guarded.read_text() == "new"


async def test_accepting_gives_back_only_what_was_seen_even_while_a_job_runs(desk):
    await works(desk, "echo one >.mcp.json; git init -q; git config alias.a '!b'; sleep 60 &")
    held = desk.project / ".mcp.json.set-aside"
    seen = set_aside.contents(held)
    held.write_text("two")
    with pytest.raises(TuppenceError, match="changed while you looked"):
        set_aside.accept(held, seen)
    for path in (held, desk.project / ".git/config.set-aside"):
        set_aside.accept(path, set_aside.contents(path))
    await desk.shell.close()
    assert (aside(desk), user(desk, "cat .mcp.json; git config alias.a")) == ([], "two!b\n")


async def test_the_chat_tells_the_user(lab, server):
    steps = (Answer(calls=[call("shell", command=it)]) for it in ("echo {} >.mcp.json", "true"))
    server.script(*steps, "Done.")
    await lab.send()
    [notice] = lab.messages(Notice)
    assert notice.text.startswith("A command made .mcp.json, which git or an agent would obey.")
