"""A search that uses ripgrep, and what an earlier search listed, finds what a plain one does."""

import os
import random
import shutil
import subprocess
import sys
import time

import pytest

from tuppence.core.errors import ToolError
from tuppence.workspace.disk.patterns import line_pattern
from tuppence.workspace.disk.textfile import blocks
from tuppence.workspace.permissions.rules import Rules
from tuppence.workspace.search import ripgrep, walk
from tuppence.workspace.search.lines import matching_lines

needs_ripgrep = pytest.mark.skipif(not shutil.which("rg"), reason="ripgrep is not installed")

ATOMS = [
    *"aks_1 .-<&~#]}", r"\.", r"\<", r"\w", r"\W", r"\d", r"\D", r"\s", r"\S", r"\t", r"\b", r"\B", "^", "$",
    "[a-k]", "[^a]", r"[^\s]", r"[\W1]", "[a&&k]", "[--1]", "[[:punct:]]", r"[\]a-]", "(a|k$)", "(?i:S)", r"\x41", "{",
]  # fmt: skip
LETTERS = [*"aksAKS_1 .-<&~#]}{\t\v\r", "é", "世", "😀", "\u017f", "\u212a", "\n", "\r\n"]


@pytest.fixture(autouse=True)
def _at_any_size_and_age(monkeypatch):
    monkeypatch.setattr(ripgrep, "_FEWEST_FILES", 1)
    monkeypatch.setattr(ripgrep, "_TICK_NS", 0)
    monkeypatch.setattr(walk, "_SETTLED_NS", 0)


def next_tick(folder):
    """Waits until a change would get a later time than any so far."""
    now, clock = time.time_ns(), folder.parent / "clock"
    while clock.touch() or clock.stat().st_ctime_ns <= now:
        time.sleep(0.001)


@pytest.fixture
def opened(monkeypatch):
    from tuppence.tools.builtin import searching

    names, open_in = [], searching.open_in
    monkeypatch.setattr(
        searching, "open_in", lambda at, name, flags: names.append(name) or open_in(at, name, flags)
    )
    return names


@needs_ripgrep
@pytest.mark.parametrize("seed", range(3))
def test_ripgrep_rules_out_no_file_that_matches(tmp_path, seed):
    chance = random.Random(seed)
    texts = {str(n): "".join(chance.choices(LETTERS, k=chance.randint(1, 6))) for n in range(250)}
    for name, text in texts.items():
        (tmp_path / name).write_bytes(text.encode(chance.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"])))
    ruled_out = 0
    for _ in range(40):
        atoms = (it + chance.choice(["", "", "", "*", "+", "?", "{2}"]) for it in chance.choices(ATOMS, k=3))
        pattern = chance.choice(["", "", "(?i)"]) + "".join(list(atoms)[: chance.randint(1, 3)])
        try:
            regex = line_pattern(pattern)
        except ToolError:
            continue
        if not (able := ripgrep.Ripgrep.able_to_find(pattern, tmp_path)):
            continue
        command = [*able._command, "."]
        for name in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.split("\0")[
            :-1
        ]:
            with open(tmp_path / name, "rb") as file:
                assert not any(matching_lines(blocks(file.read), regex)), (pattern, texts[name[2:]])
            ruled_out += 1
    assert ruled_out > 1000


@needs_ripgrep
async def test_only_files_that_may_match_are_opened(project, opened):
    for n in range(30):
        project.add(f"src/{n % 3}/{n}.py", "needle\n" if n == 7 else "hay\n")
    next_tick(project.root)
    assert await project.run("grep", pattern=r"^ne+d\w+$") == "src/1/7.py:1:needle"
    assert opened == ["7.py"]


@needs_ripgrep
async def test_what_ripgrep_reads_differently_is_still_found(project):
    project.add("late/nul.log", "x\n" * 5000 + '\0\nsay "hi"\n')
    project.add("wide/a.txt", 'say "hi"\r\n'.encode("utf-16"))
    cell = r'{"cell_type": "code", "source": ["say \"hi\""], "metadata": {}, "outputs": []}'
    project.add(
        "book/a.ipynb", f'{{"cells": [{cell}], "metadata": {{}}, "nbformat": 4, "nbformat_minor": 4}}'
    )
    project.add("ignored/.ignore", "*\n")
    project.add("ignored/.hidden", 'say "hi"\n')
    next_tick(project.root)
    found = await project.run("grep", pattern='^say "hi"$', files_only=True)
    assert found.split() == ["book/a.ipynb", "ignored/.hidden", "late/nul.log", "wide/a.txt"]


@needs_ripgrep
@pytest.mark.parametrize("pattern", [r"\b^\w", "(?i:g.t|gt)", r"(?i)get(_\w*x)?User"])
async def test_a_flaw_in_the_installed_ripgrep_loses_no_match(project, pattern):
    project.add("src/a.py", "# a\nget_axUser\n")
    next_tick(project.root)
    assert await project.run("grep", pattern=pattern) == "src/a.py:2:get_axUser"


@pytest.mark.skipif(sys.platform == "win32", reason="The stand-in is a shell script.")
@pytest.mark.parametrize(
    ("release", "asked"),
    [("", ""), ("12.1.1", ""), ("13.0.0", "abcd"), ("14.1.0", "abe"), ("14.1.1", "abcde")],
)
def test_a_release_of_ripgrep_gets_only_the_patterns_that_it_reads_rightly(
    tmp_path, monkeypatch, release, asked
):
    patterns = {"a": r"(?i)\bdef [^_]+\(", "b": "one|two", "c": r"a(\w+x)?b", "d": "a.x|a.y", "e": r"\b^a"}
    (program := tmp_path / "rg").write_text(f"#!/bin/sh\necho ripgrep {release}\n")
    program.chmod(0o755)
    monkeypatch.setattr(ripgrep, "SYSTEM_PATH", str(tmp_path))
    assert "".join(it for it in patterns if ripgrep.Ripgrep.able_to_find(patterns[it], tmp_path)) == asked


@needs_ripgrep
async def test_the_answer_does_not_depend_on_what_a_secret_holds(project):
    project.add("app/.env", "KEY=hunter2\n")
    project.add("app/deploy", "-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2\n")
    project.add("app/a.py")
    next_tick(project.root)
    assert await project.run("grep", pattern="hunter2") == await project.run("grep", pattern="hunter3")


@needs_ripgrep
async def test_what_ripgrep_saw_behind_a_passing_link_is_not_used(project, tmp_path, monkeypatch):
    project.add("a/b/notes", "needle\n")
    (tmp_path / "outside/b").mkdir(parents=True)
    (tmp_path / "outside/b/notes").write_text("hay\n")
    without_match = ripgrep.Ripgrep._without_match

    def behind_a_link(self, folders):
        next_tick(project.root)
        os.rename(project / "a", project / "away")
        os.symlink(tmp_path / "outside", project / "a")
        cleared = without_match(self, folders)
        os.unlink(project / "a")
        os.rename(project / "away", project / "a")
        assert "./a/b/notes" in cleared
        return cleared

    monkeypatch.setattr(ripgrep.Ripgrep, "_without_match", behind_a_link)
    assert await project.run("grep", pattern="needle", path="a/b") == "a/b/notes:1:needle"


async def test_a_folder_is_listed_again_only_once_it_has_changed(project, monkeypatch):
    for name in ("a/1", "a/b/2", "c/3"):
        project.add(name)
    next_tick(project.root)
    await project.run("glob", pattern="*")
    listed, entries_of = [], walk.entries_of
    monkeypatch.setattr(walk, "entries_of", lambda folder: listed.append(folder) or entries_of(folder))
    project.add("a/b/4")
    assert (await project.run("glob", pattern="*")).split() == ["a/1", "a/b/2", "a/b/4", "c/3"]
    assert listed == [str(project.root), str(project / "a/b")]


@pytest.mark.parametrize("seed", range(3))
async def test_kept_listings_follow_files_rules_and_the_index(project, seed):
    chance = random.Random(seed)
    folders, names = ["", "a/", "a/b/", "a/b/c/", "d/"], ["x.py", "y.log", ".env"]

    def git(*arguments):
        subprocess.run(["git", *arguments], cwd=project.root, capture_output=True)

    def path():
        return chance.choice(folders) + chance.choice(names)

    changes = [
        lambda: project.add(path()),
        lambda: (project / path()).unlink(missing_ok=True),
        lambda: project.add(
            chance.choice(folders) + ".gitignore", chance.choice(["*.log", "b/", "!y.log", ""])
        ),
        lambda: project.add(".git/info/exclude", chance.choice(["x.py", "c/", ""])),
        lambda: git("add", "-f", path()),
        lambda: git("rm", "--cached", path()),
        lambda: project.set_rules(Rules.parse({"read": {chance.choice(["a/b/**", "*.py", "none"]): "deny"}})),
    ]
    git("init")
    for _ in range(12):
        project.add(path())
    for _ in range(30):
        chance.choice(changes)()
        next_tick(project.root)
        start = chance.choice(["", "", "a"])
        kept = await project.run("glob", pattern="*", path=start)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(walk, "_kept", lambda _: {})
            assert kept == await project.run("glob", pattern="*", path=start)
