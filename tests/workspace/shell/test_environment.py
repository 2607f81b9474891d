"""A command has the variables of the user's terminal, and needs no editor."""

import shutil
import sys

import pytest

from tests.workspace.conftest import GIT

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no login shell.")


@pytest.mark.parametrize(
    "ending", ["case $- in *i*) exec sh;; esac", "exec sh", "case $- in *i*) exec false;; esac"]
)
async def test_programs_are_found_though_the_profile_execs(run, desk, monkeypatch, ending):
    desk.add("../tools/mine", "#!/bin/sh\necho ran").chmod(0o755)
    desk.add("../.bash_profile", f'export PATH="$HOME/tools:$PATH"\n{ending}\n')
    monkeypatch.setenv("SHELL", shutil.which("bash"))
    assert (await run("mine")).text == "ran\n[Exit 0.]"


async def test_no_variable_changes_what_a_test_sees(run, monkeypatch):
    names = [
        "NO_COLOR",
        "PAGER",
        "EDITOR",
        "VISUAL",
        "PYTHONUNBUFFERED",
        "UV_CACHE_DIR",
        "npm_config_cache",
        "GOCACHE",
        "CI",
    ]
    for name in names:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")
    assert (await run(f"printenv {' '.join(names)} TERM; true")).text == "xterm\n[Exit 0.]"


async def test_git_needs_no_editor_or_pager(run, desk, monkeypatch):
    monkeypatch.setenv("EDITOR", "false")
    monkeypatch.setenv("PAGER", "false")
    commit = f"git add a && {GIT} commit -qm"
    await desk.outside(
        f"git init -qb main; echo 1 >a; {commit} One; git branch side; echo 2 >a; {commit} Two; "
        f"git switch -q side; echo 3 >a; {commit} Three; {GIT} rebase main"
    )
    steps = f"git add a && {GIT} rebase --continue && {GIT} commit --amend && {GIT} revert HEAD"
    result = await run(f"echo 4 >a; {steps} && git log --format=%s")
    assert 'Revert "Three"\nThree\nTwo\nOne\n[Exit 0.' in result.text
