import os
import sys

import pytest

from tuppence.core.errors import ToolError
from tuppence.workspace.permissions.permissions import Decision
from tuppence.workspace.permissions.rules import Rules

pytestmark = pytest.mark.skipif(sys.platform == "darwin", reason="its disks match accents either way")


@pytest.mark.parametrize(
    ("real", "typed"),
    [
        ("Shot 9.41\u202fAM.txt", "Shot 9.41 AM.txt"),
        ("cafe\u0301.txt", "café.txt"),
        ("café.txt", "cafe\u0301.txt"),
        ("d’e\u0301cran/a\u00a0b", "d'écran/a b"),
    ],
)
async def test_the_one_look_alike_is_used(project, real, typed):
    path = project.add(real, "old\n")
    assert await project.run("read", path=typed) == "old\n"
    await project.run("write", path=typed, content="new\n")
    assert (path.read_text(), os.listdir(path.parent)) == ("new\n", [path.name])


async def test_an_exact_name_wins_and_two_look_alikes_are_not_guessed_between(project):
    project.add("a\u202fb", "narrow")
    project.add("a\u00a0b", "wide")
    project.add("x² y")
    for name in ("a b", "x2 y"):
        with pytest.raises(ToolError, match="does not exist"):
            await project.run("read", path=name)
    project.add("a b", "exact")
    assert await project.run("read", path="a b") == "exact"


async def test_a_file_can_be_renamed_to_its_look_alike(project):
    project.add("a\u202fb")
    await project.run("move", source="a\u202fb", destination="a b")
    assert os.listdir(project.root) == ["a b"]


@pytest.mark.parametrize("pattern", ["a\u202fb", "a b"])
async def test_a_rule_on_either_name_holds(project, pattern):
    project.add("a\u202fb")
    assert (await project.verdict("read", path="a b")).decision is Decision.ALLOW
    project.set_rules(Rules.parse({"read": {pattern: "deny"}}))
    assert (await project.verdict("read", path="a b")).decision is Decision.DENY
