"""A job swaps a folder or a file for a link after its path has been judged."""

import errno
import json
import os
import sys
from contextlib import suppress

import pytest
from msgspec.structs import replace

from tuppence.core.errors import ToolError, TuppenceError
from tuppence.core.secrets import Masker
from tuppence.definitions import instructions
from tuppence.tools import registry
from tuppence.workspace.content import attaching
from tuppence.workspace.disk import files
from tuppence.workspace.search.walk import Walk
from tuppence.workspace.undo.reading.states import Gap, read_state

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="no sandbox")

SECRET = "made-up-secret"
PATCH = "*** Begin Patch\n{}\n*** End Patch"


def notebook(text):
    cell = {"cell_type": "markdown", "metadata": {}, "source": [text]}
    return json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4})


def everything_in(folder):
    return {it: (it.lstat().st_mode, it.is_file() and it.read_bytes()) for it in folder.rglob("*")}


@pytest.fixture
def outside(project):
    """A twin of the project's `src`, which must stay as it is."""
    outside = project.root.parent / "outside"
    for folder, text in ((project / "src", "plain"), (outside, SECRET)):
        (folder / "deep").mkdir(parents=True)
        (folder / "deep/same.txt").write_text("same\n")
        (folder / f"deep/{text}.txt").touch()
        (folder / "deep/AGENTS.md").write_text(text)
        (folder / "deep/a.ipynb").write_text(notebook(text))
    before = everything_in(outside)
    yield outside
    assert everything_in(outside) == before


@pytest.fixture
def swap(project, outside):
    def swap(name="src"):
        if not (path := project / name).is_symlink():
            path.rename(project.root.parent / "aside")
            path.symlink_to(outside / path.relative_to(project / "src"))

    return swap


def after(monkeypatch, owner, name, action):
    function = getattr(owner, name)

    def followed(*arguments):
        result = function(*arguments)
        action()
        return result

    monkeypatch.setattr(owner, name, followed)


def before_running(monkeypatch, tool, action):
    """That is after the last time that the call is judged."""
    kind = registry._ACCEPTED[tool]
    plan_of = kind.plan

    def planned(*arguments):
        plan = plan_of(*arguments)
        return replace(plan, run=lambda: action() or plan.run())

    monkeypatch.setattr(kind, "plan", planned)


CALLS = [
    ("read", {"path": "src/deep/AGENTS.md"}),
    ("read", {"path": "src/deep/a.ipynb"}),
    ("grep", {"pattern": ".", "path": "src/deep"}),
    ("grep", {"pattern": ".", "path": "src/deep/AGENTS.md"}),
    ("list", {"path": "src/deep"}),
    ("glob", {"pattern": "src/deep/*"}),
    ("edit", {"path": "src/deep/same.txt", "edits": [{"old": "same", "new": "other"}]}),
    ("write", {"path": "src/deep/new/b.txt", "content": "x"}),
    ("apply_patch", {"input": PATCH.format("*** Delete File: src/deep/same.txt")}),
    ("move", {"source": "src/deep/AGENTS.md", "destination": "taken.md"}),
    ("move", {"source": "own.txt", "destination": "src/deep/own.txt"}),
    ("delete", {"paths": ["src/deep/same.txt"]}),
    ("mkdir", {"path": "src/deep/new/newer"}),
]


@pytest.mark.parametrize("swapped", ["src", "src/deep"])
@pytest.mark.parametrize(("tool", "arguments"), CALLS)
async def test_a_tool_refuses_a_folder_that_became_a_link(
    project, swap, monkeypatch, swapped, tool, arguments
):
    project.add("own.txt")
    before_running(monkeypatch, tool, lambda: swap(swapped))
    with pytest.raises(ToolError, match="A link has just appeared"):
        await project.run(tool, **arguments)


@pytest.mark.parametrize(("tool", "arguments"), [it for it in CALLS if it[0] in ("read", "edit")])
async def test_a_tool_refuses_a_file_that_became_a_link(project, swap, monkeypatch, tool, arguments):
    before_running(monkeypatch, tool, lambda: swap(arguments["path"]))
    with pytest.raises(ToolError, match="A link has just appeared"):
        await project.run(tool, **arguments)


@pytest.mark.parametrize(("tool", "arguments"), CALLS)
async def test_a_link_that_was_there_before_is_followed(project, outside, tool, arguments):
    project.add("own.txt")
    (project / "src").rename(project / "real")
    (project / "src").symlink_to("real")
    assert await project.run(tool, **arguments)


async def test_grep_skips_a_folder_that_became_a_link_once_listed(project, swap, monkeypatch):
    listing = Walk.listing

    def swapping(walk, folder, inherited):
        found = listing(walk, folder, inherited)
        if folder.endswith("deep"):
            swap()
        return found

    monkeypatch.setattr(Walk, "listing", swapping)
    assert await project.run("grep", pattern=".") == "No matches found.\n[Skipped 4 unreadable paths.]"


@pytest.mark.parametrize("swapped", ["src", "src/deep/same.txt"])
def test_a_write_after_the_last_check_stays_inside(project, swap, swapped):
    swap(swapped)
    with pytest.raises(OSError, match="A link has just appeared"):
        files.overwrite(project / "src/deep/same.txt", b"same\n", b"other\n")


@pytest.mark.parametrize("is_swapped", [False, True])
def test_a_move_between_disks_copies_links_as_links(project, outside, swap, monkeypatch, is_swapped):
    rename = os.replace

    def between_disks(source, *arguments, **folders):
        if source == "deep":
            if is_swapped:
                swap()
            raise OSError(errno.EXDEV, "Another disk")
        rename(source, *arguments, **folders)

    (project / "src/deep/link").symlink_to(outside)
    (project / "src/deep/same.txt").chmod(0o751)
    before = {it.name: state for it, state in everything_in(project / "src/deep").items()}
    monkeypatch.setattr(os, "replace", between_disks)
    with suppress(OSError):
        files.move(project / "src/deep", project / "to/moved")
    moved = {it.name: state for it, state in everything_in(project / "to/moved").items()}
    assert (moved, (project / "src/deep").exists()) == ({} if is_swapped else before, is_swapped)


def test_an_instruction_file_is_read_where_it_was_judged(project, swap, monkeypatch):
    after(monkeypatch, instructions, "stays_in", swap)
    with pytest.raises(TuppenceError, match="A link has just appeared"):
        instructions.instructions_in(project / "src/deep", project.permissions)


def test_an_attachment_is_read_where_it_was_judged(project, swap, monkeypatch):
    after(monkeypatch, attaching, "is_image", swap)
    with pytest.raises(OSError, match="A link has just appeared"):
        attaching.attached_file(project / "src/deep/a.ipynb", project.root, Masker())


def test_undo_copies_nothing_through_a_link(project, swap):
    status = os.lstat(path := os.fsencode(project / "src/deep/AGENTS.md"))
    swap()
    assert read_state(path, status, Gap.NONE).gap is Gap.UNREADABLE
