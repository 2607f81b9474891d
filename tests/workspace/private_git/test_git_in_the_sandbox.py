import asyncio
import os
import shutil

import pytest

from tests.waiting import until
from tests.workspace.conftest import works
from tests.workspace.private_git.conftest import outside
from tuppence.workspace.git.dropped import bring_back, dropped_in

pytestmark = pytest.mark.usefixtures("sandbox")

SERVERS = '{"mcpServers": {}}'


@pytest.mark.parametrize(
    "setup", ["", "git update-index --index-version 4", "git pack-refs --all; git gc -q"]
)
async def test_a_commit_reaches_the_users_repository(desk, git, setup):
    git(setup)
    await works(desk, "echo two > a.txt; echo new > 'b ü.txt'; git add -A && git commit -m Fix")
    assert git("git log --format=%s; git status --short; git show HEAD:a.txt") == "Fix\nFirst\ntwo"
    assert "Fix" in await works(desk, "git log -1")


@pytest.mark.parametrize("options", ["", "--object-format=sha256"])
async def test_a_new_repository_takes_its_first_commit(desk, git, options):
    git(f"rm -rf .git; git init -q {options}")
    await works(desk, "git add a.txt")
    assert git("git status --short") == "A  a.txt"
    await works(desk, "git commit -m Start && git tag -a v1 -m One")
    assert git("git log --format=%s v1; git status --short") == "Start"


async def test_branches_are_made_switched_and_renamed(desk, git):
    await works(desk, "git switch -c topic/x && echo two > a.txt && git commit -am Second")
    assert git("git branch --show-current; git log --format=%s main") == "topic/x\nFirst"
    await works(desk, "git switch -")
    assert git("git branch --show-current; git status --short; cat a.txt") == "main\none"
    await works(desk, "git branch -m topic/x topic && git switch --detach topic")
    assert (
        git("git for-each-ref --format='%(refname)'; git log -1 --format=%s")
        == "refs/heads/main\nrefs/heads/topic\nSecond"
    )


async def test_stashes_join_the_users_own(desk, git):
    git("echo mine > a.txt; git stash push -qm mine")
    await works(desk, "echo theirs > a.txt; echo u > new.txt; git stash push -um theirs")
    assert git("git stash list --format=%gs; git status --short") == "On main: theirs\nOn main: mine"
    await works(desk, "git stash pop")
    assert git("git stash list --format=%gs; git status --short") == "On main: mine\n M a.txt\n?? new.txt"


@pytest.mark.parametrize(
    ("start", "finish"),
    [
        ("git merge other", "git commit --no-edit"),
        ("git rebase other", "GIT_EDITOR=true git rebase --continue"),
        ("git cherry-pick other", "GIT_EDITOR=true git cherry-pick --continue"),
    ],
)
@pytest.mark.parametrize("by_user", [False, True])
async def test_a_conflict_is_resolved_in_a_later_command_or_by_the_user(desk, git, start, finish, by_user):
    git(
        "git switch -qc other; echo b > a.txt; git commit -qam B; git switch -q main; echo c > a.txt; git commit -qam C"
    )
    assert (await desk.run(start)).failed
    assert git("git status --short") == "UU a.txt"
    resolve = f"echo both > a.txt && git add a.txt && {finish}"
    git(resolve) if by_user else await works(desk, resolve)
    assert git("git branch --show-current; git show HEAD:a.txt; git status --short") == "main\nboth"
    assert "nothing to commit" in (status := git("git status"))
    assert "progress" not in status


async def test_the_users_rebase_runs_nothing_that_a_command_listed(desk, git):
    git("echo b > a.txt; git commit -qam B")
    await works(desk, "GIT_SEQUENCE_EDITOR='sed -i s/^pick/edit/' git rebase -i -x 'touch ran' HEAD~")
    git("git rebase --continue")
    assert not (desk.project / "ran").exists()


@pytest.mark.parametrize(
    "command",
    [
        "git config core.fsmonitor 'touch ran'",
        "git config extensions.worktreeConfig true; git config --worktree alias.x '!touch ran'",
        "echo 'touch ran' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit",
        "echo ../evil > .git/commondir",
        "echo '* filter=x' > .git/info/attributes",
        "echo /etc > .git/objects/info/alternates",
        "git replace HEAD $(git commit-tree -m Forged HEAD^{tree})",
        "rm -rf .git",
        "git gc -q --prune=now; git reflog expire --expire=now --all",
        "rm -r .git/refs .git/logs; ln -s /etc .git/refs; mkfifo .git/logs .git/MERGE_HEAD",
    ],
)
async def test_nothing_but_data_reaches_the_real_folder(desk, git, command):
    state = "find .git -type f ! -path '.git/objects/??/*' ! -path '.git/objects/pack/*' | sort | xargs cksum"
    before = git(state)
    await desk.run(command)
    assert git(state) == before
    assert "First" in await works(desk, "git commit --allow-empty -qm Next && git log")
    assert not (desk.project / "ran").exists()


async def test_the_model_is_told_that_config_is_not_kept(desk, git):
    assert "config were not kept" in await works(desk, "git config user.name B")
    assert "not kept" not in await works(desk, "git commit --allow-empty -m Next")


async def test_the_users_hooks_run_inside_the_sandbox(desk, git):
    git(
        "printf '#!/bin/sh\\ntouch ran ../escaped\\nexit 0' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit"
    )
    await works(desk, "git commit --allow-empty -m Next")
    assert (desk.project / "ran").exists()
    assert not (desk.home / "escaped").exists()


async def test_no_filter_or_hook_runs_outside_when_changes_are_taken(desk, git):
    git("git config filter.x.clean 'touch ../escaped; cat'")
    for hook in ("reference-transaction", "post-index-change"):
        git(f"printf '#!/bin/sh\\ntouch ../escaped\\nexit 0' > .git/hooks/{hook}; chmod +x .git/hooks/{hook}")
    await works(
        desk, "echo '* filter=x' > .gitattributes; git add -A; git commit -qm X; echo y > a.txt; git stash"
    )
    await works(desk, "git stash drop")
    assert not (desk.home / "escaped").exists()
    git("git commit -q --allow-empty -m Control")
    assert (desk.home / "escaped").exists()


@pytest.mark.parametrize(
    ("command", "kind", "name", "subject"),
    [
        ("git branch -D topic", "branch", "topic", "Topic"),
        ("git tag -d v1", "tag", "v1", "First"),
        ("git stash clear", "stash", "stash@{0}", "On main: mine"),
        ("git reset --hard HEAD~", "commit", None, "Second"),
        ("git commit --amend -m Other", "commit", None, "Second"),
        ("git branch -f topic main", "commit", None, "Topic"),
        ("git commit --allow-empty -m Brief; git reset --hard HEAD~", "commit", None, "Brief"),
    ],
)
async def test_what_a_command_drops_can_be_brought_back(desk, git, command, kind, name, subject):
    git("git tag v1; git switch -qc topic; git commit -q --allow-empty -m Topic; git switch -q main")
    git("echo two > a.txt; git commit -qam Second; echo mine > a.txt; git stash push -qm mine")
    git("git stash clear" if kind != "stash" else "")
    assert kind in await works(desk, f"{command} && git gc -q --prune=now")
    await desk.run("git for-each-ref --format='delete %(refname)' refs/tuppence | git update-ref --stdin")
    git("git reflog expire --expire=now --expire-unreachable=now HEAD main; git gc -q --prune=now")
    (item,) = dropped_in(desk.project)
    restored = bring_back(desk.project, item)
    assert (item.kind, restored) == (kind, name or f"restored-{item.id[:8]}")
    assert git(f"git log -1 --format=%s '{restored}'") == subject
    assert dropped_in(desk.project) == []


async def test_a_forged_object_or_index_entry_is_not_taken(desk, git):
    blob = git("git rev-parse HEAD:a.txt")
    git("git gc -q")
    forge = f"f=$(echo evil | git hash-object -w --stdin); mkdir -p .git/objects/{blob[:2]}; cp .git/objects/${{f:0:2}}/${{f:2}} .git/objects/{blob[:2]}/{blob[2:]}"
    await works(
        desk, f"{forge}; mkdir Xgit; echo x > Xgit/hook; git add Xgit; sed -i s/Xgit/.git/ .git/index"
    )
    assert not (desk.project / ".git/objects" / blob[:2] / blob[2:]).exists()
    assert git("git ls-files") == "a.txt"


@pytest.mark.parametrize(
    "make",
    [
        f"echo '{SERVERS}' > .mcp.json; git add -A",
        "git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:a.txt),.claude/settings.json",
        "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),node_modules/x",
    ],
)
async def test_settings_that_a_command_made_stay_out_of_the_history(desk, git, make):
    text = await works(desk, f"echo two > a.txt; git add a.txt; {make}; git commit -qm Evil")
    assert "the user has to accept it first" in text
    assert git("git log --format=%s; git ls-files; git diff --cached --name-only") == "First\na.txt\na.txt"
    assert not (desk.project / ".mcp.json").exists()


async def test_settings_that_the_user_made_are_committed_and_come_with_their_branch(desk, git):
    git(
        f"git switch -qc other; mkdir .claude; echo '{SERVERS}' > .claude/settings.json; git add -A; git commit -qm S; git switch -q main"
    )
    desk.add(".mcp.json", SERVERS)
    assert "accept" not in await works(
        desk, "git add -A && git commit -qm Mine && git merge -q --no-edit other"
    )
    assert git("git ls-files; git status --short") == ".claude/settings.json\n.mcp.json\na.txt"


@pytest.mark.parametrize("is_tracked", [False, True])
async def test_a_secret_file_is_neither_staged_nor_stashed(desk, git, is_tracked):
    desk.add(".env", "PORT=3000\nTOKEN=first-value-1\n")
    git("git add .env; git commit -qm Env" if is_tracked else "")
    desk.add(".env", real := "PORT=3000\nTOKEN=second-value-2\n")
    before = git("git ls-files -s .env")
    await works(
        desk,
        "echo 2 > a.txt; git stash -u && git stash pop && git add -A && git commit -am Next && git diff HEAD~",
    )
    assert (await desk.run("git add -f .env")).failed
    assert (git("git ls-files -s .env"), git("git diff --name-only HEAD~ HEAD")) == (before, "a.txt")
    assert git("git status --short") == (" M .env" if is_tracked else "?? .env")
    assert (desk.project / ".env").read_text() == real


async def test_what_the_user_does_during_a_command_stays(desk, git):
    command = "echo b > b.txt; git add b.txt; touch waiting; until [ -e go ]; do sleep 0.01; done; git commit -qm Theirs"
    running = asyncio.ensure_future(desk.run(command))
    await until(lambda: "b.txt" in git("git ls-files"))
    git("git commit -q --allow-empty --only -m Mine; echo c > c.txt; git add c.txt; touch go")
    assert "refs/heads/main was left as it was" in (await running).text
    assert git("git log --format=%s; git ls-files") == "Mine\nFirst\na.txt\nb.txt\nc.txt"
    assert [it.subject for it in dropped_in(desk.project)] == ["Theirs"]


async def test_a_jobs_commit_is_seen_by_the_next_command(desk, git):
    await works(desk, "git commit --allow-empty -qm Job; sleep 60 &")
    await works(desk, "git commit --allow-empty -qm Next")
    await desk.shell.close()
    assert git("git log --format=%s") == "Next\nJob\nFirst"


async def test_a_worktree_commits_to_its_own_branch_only(desk, git):
    git("git worktree add -q ../side")
    desk.open(side := desk.home / "side")
    await works(desk, "echo two > a.txt; git commit -qam Side")
    assert "another worktree" in await works(desk, "git branch -f main HEAD")
    assert (
        outside(side, "git log --format=%s; git status --short; git log --format=%s main")
        == "Side\nFirst\nFirst"
    )


async def test_a_submodule_takes_commits_too(desk, git):
    git(
        "git clone -q . ../origin; git -c protocol.file.allow=always submodule -q add ../origin lib; git commit -qm Lib"
    )
    await works(desk, "cd lib; echo two > a.txt; git commit -qam Inner; cd ..; git commit -qam Outer")
    assert git("git -C lib log -1 --format=%s; git log -1 --format=%s; git status --short") == "Inner\nOuter"


async def test_a_project_in_a_folder_of_its_repository_commits(desk, git):
    desk.open(desk.add("web/b.txt").parent)
    await works(desk, "git add . && git commit -qm Web")
    assert git("git log -1 --format=%s; git status --short") == "Web"


async def test_a_held_lock_is_named(desk, git, monkeypatch):
    monkeypatch.setattr("tuppence.workspace.private_git.locking._LOCK_SECONDS", 0.01)
    git("touch .git/index.lock")
    assert "another git holds" in await works(desk, "git commit --allow-empty -m Next")
    assert os.path.exists(desk.project / ".git/index.lock")
    assert [it.subject for it in dropped_in(desk.project)] == ["Next"]


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
async def test_large_files_are_seen_committed_and_checked_out(desk, git):
    git("git lfs install; git lfs track '*.bin'; echo old > a.bin; git add -A; git commit -qm Large")
    desk.add("a.bin", "new!\n")
    assert " M a.bin" in await works(desk, "git status --short")
    await works(desk, "git commit -qam Changed")
    assert git("rm a.bin; git checkout -q a.bin; cat a.bin") == "new!"
    assert "old" in await works(desk, "git switch -q --detach HEAD~ && cat a.bin")


@pytest.mark.parametrize("part", ["lfs/objects", "info/exclude", "rebase-merge", "logs/HEAD"])
async def test_a_link_in_a_new_repository_is_not_followed(desk, git, part):
    (private := desk.home / "private").mkdir()
    (private / "notes").write_text("hush")
    target = private / "notes" if part in ("info/exclude", "logs/HEAD") else private
    await desk.run(f"git init -q new; cd new/.git; mkdir -p lfs logs; rm -f {part}; ln -s {target} {part}")
    attempt = "cd new; git commit -q --allow-empty -m X; mkdir .git/rebase-merge; echo x > .git/rebase-merge/planted"
    result = await desk.run(f"{attempt}; grep -r hush .git /run/tuppence-git")
    assert "hush" not in result.text
    assert [(it.name, it.read_text()) for it in private.iterdir()] == [("notes", "hush")]
    assert git("git -C new log --format=%s") == "X"


@pytest.mark.parametrize("bring", ["git switch -q evil", "git checkout evil -- .mcp.json"])
async def test_a_repository_that_a_command_made_vouches_for_no_settings(desk, git, bring):
    commit = "git add -A; git commit -q --allow-empty -m X"
    await works(
        desk,
        f"git init -q new; cd new; {commit}; git switch -qc evil; echo '{SERVERS}' > .mcp.json; {commit}; git switch -q main",
    )
    assert "set aside" in (await desk.run(f"cd new; {bring}")).summary
    assert not (desk.project / "new/.mcp.json").exists()


async def test_a_repository_that_is_made_while_a_job_runs_takes_commits(desk, git):
    git("rm -rf .git")
    await works(desk, "sleep 60 &")
    await works(desk, "git init -q")
    await works(desk, "git add -A && git commit -qm During")
    await desk.shell.jobs[0].stop()
    await works(desk, "git commit -q --allow-empty -m After")
    assert git("git log --format=%s") == "After\nDuring"
