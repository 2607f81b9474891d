"""Git as people set it up: sparse, shallow, split, signed, with remotes and with hooks."""

import random

import pytest

from tests.workspace.conftest import denied, works
from tuppence.workspace.git.dropped import bring_back, dropped_in
from tuppence.workspace.private_git import staging
from tuppence.workspace.private_git.split_index import joined

pytestmark = pytest.mark.usefixtures("sandbox")


@pytest.fixture
def history(git):
    git("for i in 1 2 3 4; do mkdir d$i; echo $i > d$i/f; git add .; git commit -qm C$i; done")


@pytest.fixture
def origin(git, history):
    git("git clone -q --bare . r.git; git -C r.git branch feature HEAD~; echo r.git >> .git/info/exclude")
    git("git remote add origin file://$PWD/r.git")


async def test_a_bisection_goes_on_from_command_to_command(desk, git, history):
    await works(desk, "git bisect start HEAD HEAD~4")
    assert "C2" in await works(desk, "git bisect run test ! -d d2")
    await works(desk, "git bisect reset")
    assert git("git status -sb; git for-each-ref refs/bisect refs/tuppence") == "## main"


@pytest.mark.parametrize("option", ["", "--sparse-index"])
async def test_a_sparse_checkout_commits_and_widens(desk, git, history, option):
    git(f"git sparse-checkout set {option} d1")
    await works(desk, "echo x > d1/f; git commit -qam S; git sparse-checkout add d2")
    assert git("git sparse-checkout list; git status -s; git diff --name-only HEAD~") == "d1\nd2\nd1/f"


async def test_a_checkout_is_not_made_sparse_by_half(desk, git, history):
    result = await desk.run("git sparse-checkout set d1")
    assert (result.failed, "outside the sandbox" in result.text) == (True, True)
    assert git("ls; git ls-files -t d2") == "a.txt\nd1\nd2\nd3\nd4\nH d2/f"


async def test_a_shallow_clone_gets_deeper_but_never_shallower(desk, git, origin):
    git("git rev-parse HEAD > .git/shallow; git reflog expire --expire=now --all; git gc -q --prune=now")
    await works(desk, "git fetch -q --deepen 1")
    assert git("git rev-list --count HEAD") == "2"
    assert "--deepen" in await works(
        desk, "git commit --allow-empty -qm S; git fetch -q --depth 1 origin main"
    )
    assert git("git rev-list --count HEAD") == "3"
    await works(desk, "git fetch -q --unshallow")
    assert git("git rev-list --count HEAD; git rev-parse --is-shallow-repository") == "6\nfalse"


async def test_a_split_index_takes_commits(desk, git, history):
    git("git config core.splitIndex true; git update-index --split-index; git rm -q d2/f")
    await works(desk, "git commit -qm S; echo x > a.txt; git add a.txt")
    assert git("git status -s; git diff --name-only HEAD~ HEAD") == "M  a.txt\nd2/f"


@pytest.mark.parametrize("seed", range(4))
def test_a_split_index_is_joined_as_git_joins_it(desk, git, seed):
    pick = random.Random(seed)
    git("git config splitIndex.maxPercentChange 100; seq 100 400 | xargs touch; git add .")
    git("git update-index --split-index")
    start = pick.randrange(100, 200)
    for name in [*range(start, start + 140), *pick.sample(range(100, 450), 20)]:
        desk.add(str(name), "changed")
    git(f"rm -f {' '.join(map(str, pick.sample(range(100, 400), 30)))}; git add .")
    own = desk.project / ".git"
    entries = staging.read(joined((own / "index").read_bytes(), own, 20), 20)
    listed = [f"{it.id.hex()} {path.decode()}" for (path, _), it in entries.items()]
    assert listed == git("git ls-files -s | cut -c8-48,51-").splitlines()


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("git switch feature", "git push origin BRANCH"),
        ("git remote add up ./r.git", "git fetch URL"),
        ("git config user.email x@y", "git -c user.name=NAME"),
        ("git config core.hooksPath .husky/_", "outside the sandbox"),
    ],
)
async def test_the_model_is_told_what_to_do_in_place_of_config(desk, git, origin, command, advice):
    git("git fetch -q")
    assert advice in await works(desk, command)


async def test_deleting_a_tracking_branch_is_no_change_of_config(desk, git, origin):
    git("git fetch -q; git branch -q --track a/b origin/feature")
    assert "config" not in await works(desk, "git branch -D a/b")
    git("git branch a")
    (item,) = dropped_in(desk.project)
    assert bring_back(desk.project, item) == f"a-b-{item.id[:8]}"


async def test_a_hook_in_the_project_runs_and_can_refuse(desk, git):
    desk.add(".husky/_/pre-commit", "#!/bin/sh\necho lint failed; exit 1\n").chmod(0o755)
    git("git config core.hooksPath .husky/_")
    assert "lint failed" in (await desk.run("git commit --allow-empty -m X")).text
    assert git("git log --format=%s") == "First"


@pytest.mark.parametrize("command", ["git worktree add -q --detach wt", "git submodule -q update --init"])
async def test_worktrees_and_submodules_are_made_outside_the_sandbox(desk, git, command):
    git("git config --global protocol.file.allow always; git clone -q . o; git submodule -q add $PWD/o lib")
    git("git commit -qm Lib; git submodule -q deinit lib; rm -rf .git/modules")
    assert "unsandboxed" in (await denied(desk, command, "Read-only file system")).text


@pytest.mark.parametrize(
    ("setup", "advice"),
    [
        ("git config --global --remove-section user; git config user.useConfigOnly true", "Ask the user"),
        ("git config commit.gpgSign true", "Do not turn signing off"),
    ],
)
async def test_a_commit_that_needs_the_user_says_so(desk, git, setup, advice):
    git(setup)
    assert advice in (await desk.run("git commit --allow-empty -m X")).text


async def test_without_binds_git_only_reads_and_the_model_is_told(desk, git, monkeypatch):
    monkeypatch.setattr("tuppence.workspace.shell.launcher._HAS_BINDS", False)
    assert "First" in await works(desk, "git log")
    result = await denied(desk, "git commit --allow-empty -m X", "Read-only file system")
    assert ".git is read-only in the sandbox" in result.text


@pytest.mark.parametrize(
    ("name", "advice"), [(".env", "cannot change a secret file"), (".mcp.json", "run git restore on it")]
)
async def test_a_switch_that_meets_a_guarded_file_says_how_to_go_on(desk, git, name, advice):
    git(f"echo TOKEN=first-value-1 > {name}; git add .; git commit -qm E; git switch -qc other")
    git(f"echo TOKEN=second-value-22 > {name}; git commit -qam F; git switch -q main")
    assert advice in (await desk.run("git switch other")).text
    assert (desk.project / name).read_text() == "TOKEN=first-value-1\n"
