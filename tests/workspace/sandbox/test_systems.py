"""No Mac has run the profile, so its text is what is checked."""

import random
import re
import sys
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

import pytest

from tuppence.workspace.disk import protected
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
    desk.add("ca.pem", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n")
    desk.add("venvs/.env/pyvenv.cfg")
    desk.add("../lib (1)/a.py")
    policy = SandboxPolicy(named_folders=(desk.home / "lib (1)",))
    desk.add("../.gitconfig", "[user]\nname = Ada\n[github]\ntoken = hush-hush\n")
    scratch, setup = Scratch(), ViewBuilder(desk.project, []).build(policy, {}, {}, desk.own)
    scratch.make()
    yield seatbelt.wrap("sandbox-exec", Launch(["true"], desk.project, {}), setup.view, scratch)
    scratch.remove()


@cache
def forms(profile):
    """The profile as nested lists."""
    open_forms = [[]]
    for token in re.findall(r'#?"[^"]*"|[()]|[^\s()]+', profile):
        if token == "(":
            open_forms.append([])
        else:
            done = open_forms.pop() if token == ")" else token.removeprefix("#").strip('"')
            open_forms[-1].append(done)
    (all_closed,) = open_forms
    return all_closed


def may(launch, operation, path):
    """The last rule that matches decides."""
    parameters = dict(it[2:].split("=", 1) for it in launch.arguments if it.startswith("-D"))
    meanings = {
        "param": parameters.get,
        "string-append": lambda *parts: "".join(parts),
        "regex-quote": re.escape,
        "regex": lambda it: bool(re.search(it, str(path))),
        "subpath": lambda it: f"{path}/".startswith(f"{it}/"),
        "literal": str(path).__eq__,
        "vnode-type": lambda it: {"DIRECTORY": path.is_dir}[it](),
        "require-all": lambda *parts: all(parts),
        "require-any": lambda *parts: any(parts),
        "require-not": lambda it: not it,
        "extension": lambda _: False,
    }

    def value(form):
        return form if isinstance(form, str) else meanings[form[0]](*map(value, form[1:]))

    for verb, *rest in reversed(forms(launch.arguments[2])):
        applies = any(isinstance(it, str) and fnmatch(operation, it) for it in rest)
        if applies and any(value(it) for it in rest if isinstance(it, list)):
            return verb == "allow"
    return False


@pytest.mark.parametrize(
    ("name", "reads", "writes"),
    [("a.py", True, True), (".git/config", True, False), (".env", False, False), ("../Documents/a", False, False), ("/usr/bin/env", True, False)],
)  # fmt: skip
def test_the_macos_profile_gives_the_same_rights(desk, launch, name, reads, writes):
    path = (desk.project / name).resolve()
    assert (may(launch, "file-read-data", path), may(launch, "file-write-data", path)) == (reads, writes)


@pytest.mark.parametrize(
    ("name", "reads"),
    [
        ("api/.env.local", False), ("Deploy.PEM", False), (".aws/config", False), ("../lib (1)/id_rsa", False),
        (".env.example", True), ("id_rsa.pub", True), ("ca.pem", True), ("node_modules/a/test.key", True),
        ("venvs/.env", True), ("venvs/.env/pyvenv.cfg", True), (".git/refs/heads/a.key", True), ("/etc/ssl/a.pem", True),
    ],
)  # fmt: skip
def test_on_macos_a_later_file_is_covered_by_its_name(desk, launch, name, reads):
    assert may(launch, "file-read-data", (desk.project / name).resolve()) == reads


def test_on_macos_a_key_can_be_made_but_not_renamed_except_in_the_temp_folder(desk, launch):
    operations = "file-write-create", "file-write-unlink", "file-read-data"
    temp = Path(next(it for it in launch.arguments if it.endswith("/temp")).partition("=")[2])
    assert [may(launch, it, desk.project / "a.key") for it in operations] == [True, False, False]
    assert all(
        may(launch, it, path) for it in operations for path in (temp / "a.key", desk.project / "ca.pem")
    )


def test_the_macos_patterns_agree_with_the_table_of_secret_names(desk, launch):
    tables = (
        "SECRET_FILES",
        "SECRET_FOLDERS",
        "ENV_STARTS",
        "ENV_ENDS",
        "ENV_FILES",
        "KEY_STARTS",
        "KEY_ENDS",
    )
    words = sorted(it for name in (*tables, "PUBLIC_ENDS") for it in getattr(protected, name))
    words += ["a", "x.py", ".", " ", ":", "é", "env", "xpem"] * 3
    chance = random.Random(7)

    def name():
        plain = "".join(chance.choices(words, k=chance.randint(1, 3)))
        return "".join(chance.choice((it, it, it.upper())) for it in plain) if plain.strip(".") else "a"

    for _ in range(1500):
        names = [name() for _ in range(chance.randint(1, 2))]
        path = desk.project.joinpath("new", *names)
        assert may(launch, "file-read-data", path) != protected.is_secret_path(names), names
    assert max(map(len, re.findall(r'"[^"]*"', launch.arguments[2]))) < 1000  # Seatbelt's limit is 1,025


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
