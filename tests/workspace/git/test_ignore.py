import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tuppence.core.actions import Mode
from tuppence.workspace.permissions.permissions import Permissions
from tuppence.workspace.search.walk import Walk

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git, the reference, is not installed")

FOLDERS = ["", "a/", "b/", "a/a/", "a/b/", "a/b/c/", "b/d.x/"]
FILES = ["f", "f.x", "g1", "#h", "i j", "!k"]
NAMES = [
    *(
        "a",
        "b",
        "c",
        "f",
        "f.x",
        "*",
        "**",
        "***",
        "*.x",
        "f*",
        "?",
        "[ab]",
        "[!a]",
        "a[!x]*",
        "g[[:digit:]]",
    ),
    *("#h", "\\#h", "i j", "i\\ j", "\\!k", "f\\", " f"),
]

patterns = st.builds(
    lambda start, names, end: start + "/".join(names) + end,
    st.sampled_from(["", "", "", "/", "!", "!", "!/"]),
    st.lists(st.sampled_from(NAMES), min_size=1, max_size=3),
    st.sampled_from(["", "", "", "/", "  "]),
)
ignore_files = st.builds(
    lambda mark, lines, end: mark + end.join(lines) + end,
    st.sampled_from(["", "\ufeff"]),
    st.lists(patterns, max_size=5),
    st.sampled_from(["\n", "\r\n"]),
)


def git(folder, *arguments):
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=folder, env=environment, text=True)


def found(folder):
    walk = Walk(folder, Permissions(folder, Mode.PLAN))
    return set(walk.files())


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())


@pytest.fixture(scope="module")
def repository():
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        git(root, "init", "-q")
        write(root, {folder + name: "" for folder in FOLDERS for name in FILES})
        yield root


@given(ignore_files, ignore_files, ignore_files, ignore_files)
@example("", "*\n!*/\n!*.x\n", "", "")
@example("f\n", "*.x\n!a\na/b/\n", "!f\n", "!f.x\n")
@example("", "a/**\n!a/b\n", "", "")
@example("", "[\n!\n/\n//\nf.x\n", "", "")
def test_a_walk_sees_what_git_sees(repository, exclude, top, middle, deep):
    names = (".git/info/exclude", ".gitignore", "a/.gitignore", "a/b/.gitignore")
    write(repository, dict(zip(names, (exclude, top, middle, deep), strict=True)))
    listed = set(git(repository, "ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1])
    assert found(repository) == listed
    if below := {name.removeprefix("a/b/") for name in listed if name.startswith("a/b/")}:
        assert found(repository / "a/b") == below


def test_a_nested_repository_has_its_own_rules(tmp_path):
    write(tmp_path, {".gitignore": "*.x\n", "a.x": "", "inner/b.x": ""})
    git(tmp_path / "inner", "init", "-q")
    assert found(tmp_path) == {".gitignore", "inner/b.x"}


def test_a_worktree_shares_the_excludes_of_its_repository(tmp_path):
    git(tmp_path, "init", "-q", "main")
    git(tmp_path / "main", "commit", "-q", "--allow-empty", "-m", "Start")
    git(tmp_path / "main", "worktree", "add", "-q", "../tree")
    write(tmp_path, {"main/.git/info/exclude": "*.x\n", "tree/a.x": "", "tree/b": ""})
    assert found(tmp_path / "tree") == {"b"}


def test_a_project_that_an_outer_repository_ignores_keeps_its_own_rules(tmp_path):
    git(tmp_path, "init", "-q")
    write(
        tmp_path, {".gitignore": "*\n", "code/app/.gitignore": "*.x\n", "code/app/a.x": "", "code/app/b": ""}
    )
    assert found(tmp_path / "code/app") == {".gitignore", "b"}


def test_thousands_of_rules_keep_their_order(tmp_path):
    rules = "".join(f"*.x{number}\n" for number in range(5000))
    write(tmp_path, {".gitignore": f"{rules}!kept.x1\n", "kept.x1": "", "a.x1": "", "a.x4999": ""})
    assert found(tmp_path) == {".gitignore", "kept.x1"}
