"""Folders that a command makes unreadable."""

import pytest

from tests.workspace.conftest import works
from tests.workspace.modes import bound_by_modes
from tuppence.workspace.sandbox import set_aside

pytestmark = pytest.mark.usefixtures("sandbox")


async def project_after(desk, command):
    await works(desk, command)
    await desk.shell.close()
    return desk.project


@pytest.mark.parametrize("mode", ["311", "111", "100"])
@bound_by_modes
async def test_a_folder_that_cannot_be_listed_keeps_its_name_and_mode(desk, mode):
    desk.add("src/a.py")
    project = await project_after(desk, f"chmod {mode} src")
    assert [(it.name, f"{it.stat().st_mode & 0o777:o}") for it in project.iterdir()] == [("src", mode)]


@bound_by_modes
async def test_settings_behind_such_folders_are_set_aside_and_can_be_accepted(desk):
    project = await project_after(desk, "mkdir -p a/b; echo {} >a/b/.mcp.json; chmod 111 a/b a")
    assert not (project / "a/b/.mcp.json").exists()
    aside = project / "a/b/.mcp.json.set-aside"
    set_aside.accept(aside, set_aside.contents_for_review(aside))
    assert (project / "a/b/.mcp.json").read_text() == "{}\n"


@pytest.mark.parametrize("accepted", [True, False])
@bound_by_modes
async def test_settings_that_cannot_be_read_are_shown_and_then_accepted_or_deleted(desk, accepted):
    planting = (
        "mkdir -p .claude/in; echo x >.claude/in/f; chmod 000 .claude/in/f .claude/in; chmod 311 .claude"
    )
    project = await project_after(desk, planting)
    aside = project / ".claude.set-aside"
    seen = set_aside.contents_for_review(aside)
    assert seen == {"in/f": b"x\n"}
    set_aside.accept(aside, seen) if accepted else set_aside.discard(aside)
    assert [it.name for it in project.iterdir()] == [".claude"] * accepted
