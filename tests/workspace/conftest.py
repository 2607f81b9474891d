import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from msgspec.structs import replace

from tuppence.core.actions import Mode
from tuppence.core.messages import ToolCall
from tuppence.tools.registry import ToolRegistry
from tuppence.tools.tool import Context
from tuppence.workspace.permissions.permissions import Permissions
from tuppence.workspace.processes.environment import login_environment
from tuppence.workspace.sandbox.choice import sandbox_problem
from tuppence.workspace.shell.jobs import Shell

# The sandbox has a /tmp of its own, which hides a virtual environment that is kept there.
PYTHON = Path(sys.executable).resolve()


class Desk:
    """A home folder with a project in it, and the tools of one chat."""

    def __init__(self, home):
        self.home, self.project, self.own = home, home / "shop", home / "tuppence"
        self.project.mkdir()
        self.secrets, self.live, self.uncovered = [], [], {}
        self.open(self.project)

    def open(self, project, copy=None):
        hidden = [self.own, project / "state" / "tuppence"]
        self.shell = Shell(
            copy or project,
            hidden,
            secrets=lambda: self.secrets,
            uncovered=lambda: self.uncovered,
            project=project,
        )
        permissions = Permissions(
            copy or project,
            Mode.AUTO,
            hidden,
            project=project,
            is_saved_output=self.shell.saved_output,
            temp=self.shell.temp,
        )
        self.context = Context(permissions, self.shell)
        self.set_rules()

    def set_rules(self, *layers, **context):
        self.permissions = self.context.permissions.with_rules(*layers)
        self.tools = ToolRegistry(replace(self.context, permissions=self.permissions, **context))

    def add(self, name, text="hush\n"):
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    async def prepare(self, tool, **arguments):
        return await self.tools.prepare(ToolCall("1", tool, json.dumps(arguments)))

    async def run(self, command, **arguments):
        return await (await self.prepare("shell", command=command, **arguments)).run(self.live.append)

    async def outside(self, command, **arguments):
        return await self.run(command, unsandboxed=True, **arguments)

    def sleepers(self):
        """The `sleep` processes that run in the project."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if (process / "comm").read_text() == "sleep\n" and (process / "cwd").samefile(self.project):
                    found.append(process.name)
            except OSError:
                continue
        return found


GIT = "git -c user.name=a -c user.email=a@b"


async def denied(desk, command, message):
    """With its control: the same command succeeds outside the sandbox."""
    inside = await desk.run(command)
    assert inside.failed
    assert message in inside.text
    assert "bwrap:" not in inside.text
    control = await desk.outside(command)
    assert not control.failed, control.text
    return inside


async def works(desk, command, **arguments):
    result = await desk.run(command, **arguments)
    assert not result.failed, result.text
    assert " · sandboxed" in result.summary
    return result.text


@pytest.fixture
def desk(monkeypatch, closers):
    # Not in /tmp, which the sandbox replaces: a denial would then prove nothing.
    home = Path(tempfile.mkdtemp(dir="/var/tmp")).resolve()
    for name, folder in (("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")):
        monkeypatch.setenv(name, os.environ.get(name, str(Path.home() / folder)))
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("SHELL", "/bin/sh")
    monkeypatch.setattr("tuppence.core.secrets._shown_to_commands", frozenset())
    login_environment.cache_clear()
    desk = Desk(home)
    closers.append(lambda: desk.shell.close())
    yield desk
    login_environment.cache_clear()
    subprocess.run(["chmod", "-R", "u+rwX", home], check=False)  # a test may have shut a folder
    shutil.rmtree(home)


@pytest.fixture
def sandbox():
    if problem := sandbox_problem():
        pytest.skip(problem)


@pytest.fixture(params=["sandboxed", "unsandboxed"])
def run(request, desk):
    if request.param == "unsandboxed":
        return desk.outside
    request.getfixturevalue("sandbox")
    return desk.run
