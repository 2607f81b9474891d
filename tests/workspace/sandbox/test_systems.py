"""No Mac has run the profile, so its text is what is checked."""

import re
import sys

import pytest

from tuppence.workspace.permissions.rulebook import SandboxPolicy
from tuppence.workspace.processes.processes import Launch
from tuppence.workspace.processes.scratch import Scratch
from tuppence.workspace.sandbox import choice, seatbelt
from tuppence.workspace.sandbox.view_builder import ViewBuilder

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no sandbox.")


@pytest.fixture
def launch(desk):
    desk.add(".env")
    desk.add(".git/HEAD")
    desk.add("../.gitconfig", "[user]\nname = Ada\n[github]\ntoken = hush-hush\n")
    scratch, setup = Scratch(), ViewBuilder(desk.project, []).build(SandboxPolicy(), {}, {}, desk.own)
    scratch.make()
    yield seatbelt.wrap("sandbox-exec", Launch(["true"], desk.project, {}), setup.view, scratch)
    scratch.remove()


def may(launch, operation, path):
    """The last rule that matches decides."""
    folders = dict(it[2:].split("=", 1) for it in launch.arguments if it.startswith("-D"))
    rules = re.findall(r'\((allow|deny) ([^(]*)\(subpath \(param "(\w+)"\)', launch.arguments[2])
    matching = [
        verb for verb, what, name in rules if operation in what and path.is_relative_to(folders[name])
    ]
    return matching[-1:] == ["allow"]


@pytest.mark.parametrize(
    ("name", "reads", "writes"),
    [("a.py", True, True), (".git/config", True, False), (".env", False, False), ("../Documents/a", False, False), ("/usr/bin/env", True, False)],
)  # fmt: skip
def test_the_macos_profile_gives_the_same_rights(desk, launch, name, reads, writes):
    path = (desk.project / name).resolve()
    assert (may(launch, "file-read-data", path), may(launch, "file-write*", path)) == (reads, writes)


def test_on_macos_git_is_pointed_at_settings_without_credentials(desk, launch):
    assert not may(launch, "file-read-data", desk.home / ".gitconfig")
    with open(launch.environment["GIT_CONFIG_GLOBAL"]) as file:
        assert file.read() == "[user]\nname = Ada\n[github]\n"


def test_the_macos_profile_serves_terminals_and_java_but_not_preferences(launch):
    profile = launch.arguments[2]
    needed = (
        "com.apple.sandbox.pty",
        "kern.grade_cputype",
        "RootDomainUserClient",
        "com.apple.PowerManagement.control",
    )
    assert all(name in profile for name in needed)
    assert "cfprefsd" not in profile
    assert profile.count("(") == profile.count(")")


@pytest.mark.skipif(sys.platform != "linux", reason="The advice is for Linux.")
@pytest.mark.parametrize("said", ["loopback: Failed RTM_NEWADDR", "setting up uid map: Permission denied"])
def test_on_ubuntu_the_advice_gives_the_steps(tmp_path, monkeypatch, said):
    (bwrap := tmp_path / "bwrap").write_text(f"#!/bin/sh\necho 'bwrap: {said}' >&2; exit 1")
    bwrap.chmod(0o755)
    monkeypatch.setattr(choice, "_program", lambda: str(bwrap))
    advice = choice.sandbox_problem()
    assert all(
        it in advice for it in ("install apparmor-profiles", "extra-profiles", "apparmor_parser -r", said)
    )
    assert "sysctl" not in advice
