import json
import os
import tempfile
from pathlib import Path

import pytest

from tests.waiting import until
from tests.workspace.conftest import works
from tuppence.core.actions import Mode
from tuppence.core.errors import ToolError
from tuppence.workspace.permissions.rules import Decision

pytestmark = pytest.mark.usefixtures("sandbox")


async def decision(desk, tool, **arguments):
    return desk.permissions.judge((await desk.prepare(tool, **arguments)).accesses).decision


async def use(desk, tool, **arguments):
    """Runs a call that must need no approval."""
    prepared = await desk.prepare(tool, **arguments)
    if desk.permissions.judge(prepared.accesses).decision is not Decision.ALLOW:
        raise ToolError("It asks.")
    return (await prepared.run()).text


@pytest.fixture
def outside(desk):
    (desk.home / "diary").mkdir()
    (desk.home / "diary/x").write_text("private\n")
    return desk.home / "diary"


@pytest.mark.parametrize("mode", [Mode.AUTO, Mode.ASK])
async def test_file_tools_and_commands_share_it(desk, mode):
    desk.permissions.change_mode(mode)
    assert "Created /tmp/t9/a.txt" in await use(desk, "write", path="/tmp/t9/a.txt", content="one\n")
    assert (await works(desk, "cat /tmp/t9/a.txt; echo two > /tmp/t9/b.txt")).startswith("one\n")
    assert await use(desk, "read", path="/tmp/t9/b.txt") == "two\n"
    await use(desk, "edit", path="/tmp/t9/b.txt", edits=[{"old": "two", "new": "three"}])
    assert (await use(desk, "list", path="/tmp/t9")).startswith("/tmp/t9/\n a.txt 4")
    assert await use(desk, "glob", pattern="/tmp/**/b.txt") == "/tmp/t9/b.txt"
    assert await use(desk, "grep", pattern="thr", path="/tmp") == "/tmp/t9/b.txt:1:three"
    await use(desk, "mkdir", path="/tmp/t9/in/side")
    await use(desk, "move", source="/tmp/t9/b.txt", destination="/tmp/t9/in/c.txt")
    await use(desk, "delete", paths=["/tmp/t9/a.txt"])
    assert (await works(desk, "ls /tmp/t9; cat /tmp/t9/in/c.txt")).startswith("in\nthree\n")
    with pytest.raises(ToolError, match=r"^/tmp/t9/a.txt does not exist"):
        await use(desk, "read", path="/tmp/t9/a.txt")
    assert not Path("/tmp/t9").exists()


async def test_files_move_to_and_from_the_project(desk):
    desk.add("a.txt", "one\n")
    await use(desk, "move", source="a.txt", destination="/tmp/t9.txt")
    await use(desk, "move", source="/tmp/t9.txt", destination="b/c.txt")
    assert (desk.project / "b/c.txt").read_text() == "one\n"
    await works(desk, "mkdir -p /tmp/t9/.claude")
    assert await decision(desk, "move", source="/tmp/t9", destination="d") is Decision.ASK


async def test_a_link_is_judged_by_where_it_leads(desk, outside):
    desk.add(".env")
    links = f"ln -s {outside} /tmp/t9out; ln -s $PWD/.env /tmp/t9env; ln -s /tmp/t9 /tmp/t9in"
    await works(desk, f"echo mine > /tmp/t9; {links}; ln -s .. /tmp/t9up; ln -s t9loop /tmp/t9loop")
    assert await use(desk, "read", path="/tmp/t9in") == "mine\n"
    for path in ("/tmp/t9out/x", "/tmp/t9env", f"/tmp/t9up{outside}/x", f"/tmp/..{outside}/x"):
        assert await decision(desk, "read", path=path) is Decision.ASK
        assert await decision(desk, "write", path=path, content="") is Decision.ASK
    assert "No matches" in await use(desk, "grep", pattern="private|hush", path="/tmp")
    with pytest.raises(ToolError, match="loop of links"):
        await use(desk, "read", path="/tmp/t9loop")
    await use(desk, "delete", paths=["/tmp/t9out", "/tmp/t9in"])
    assert ((outside / "x").exists(), await use(desk, "read", path="/tmp/t9")) == (True, "mine\n")


async def test_a_job_that_keeps_swapping_a_folder_for_a_link_leads_no_tool_out(desk, outside):
    (outside / "only-outside").touch()
    swaps = f"""
import ctypes, os
os.chdir("/tmp"); os.mkdir("t9"); open("t9/x", "w").write("mine"); os.symlink({json.dumps(str(outside))}, "link")
print("swapping", flush=True)
while True: ctypes.CDLL(None).renameat2(-100, b"t9", -100, b"link", 2)
"""
    desk.add("swap.py", swaps)
    await works(desk, "/usr/bin/python3 swap.py", background=True)
    await until(desk.shell.jobs[0].output.path.exists)
    seen = ""
    for number in range(60):
        for tool, arguments in (
            ("read", {"path": "/tmp/t9/x"}),
            ("grep", {"pattern": ".", "path": "/tmp"}),
            ("list", {"path": "/tmp"}),
            ("write", {"path": f"/tmp/t9/new{number}", "content": ""}),
        ):
            try:
                seen += await use(desk, tool, **arguments)
            except ToolError:
                continue
    assert ("mine" in seen, "private" in seen, "only-outside" in seen) == (True, False, False)
    assert sorted(os.listdir(outside)) == ["only-outside", "x"]


async def test_what_really_lies_under_tmp_keeps_working(desk):
    with tempfile.TemporaryDirectory(dir="/tmp") as real:
        (project := Path(real, "shop")).mkdir()
        Path(real, "notes.txt").write_text("real\n")
        desk.open(project)
        await works(desk, "echo one > a.txt")
        assert await use(desk, "read", path=f"{project}/a.txt") == "one\n"
        await use(desk, "write", path=f"{project}/b.txt", content="two\n")
        assert (project / "b.txt").read_text() == "two\n"
        assert await decision(desk, "write", path=f"{real}/new.txt", content="") is Decision.ASK
        assert await decision(desk, "read", path=f"{real}/notes.txt") is Decision.ASK
        assert (await (await desk.prepare("read", path=f"{real}/notes.txt")).run()).text == "real\n"


async def test_a_command_outside_the_sandbox_is_told_that_its_tmp_differs(desk):
    await use(desk, "write", path="/tmp/t9.txt", content="one\n")
    assert "/tmp is another folder" in (await desk.outside("cat /tmp/t9.txt")).text
