import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tuppence.workspace.git.config import UNREAD, parsed
from tuppence.workspace.git.ignore import IgnoreRules

PIECES = ["[core]", "[Core] ", '[remote "a.B"]', "[a.b]", "name", "hooksPath", " = ", "=", "x", '"', '" #"', "\\", "\\n", "#", ";", " ", "\n", "\n", "\r\n"]  # fmt: skip


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.sampled_from(["", "\ufeff"]), st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_what_it_understands_it_reads_as_git_does(tmp_path, mark, body):
    text = f"{mark}[user]\r\n\tname = {body}\nemail = a"
    (file := tmp_path / "config").write_bytes(text.encode())
    git = subprocess.run(["git", "config", "--file", file, "--list", "-z"], capture_output=True)
    ours = parsed(text)
    if not git.returncode and UNREAD not in dict(ours):
        theirs = [entry.partition("\n") for entry in git.stdout.decode().split("\0")[:-1]]
        assert [(key, value.strip()) for key, value in ours] == [
            (key, value.strip() if has_value else "true") for key, has_value, value in theirs
        ]


@pytest.mark.parametrize("setting", ["true", "false", None])
def test_ignore_rules_follow_the_repositorys_letter_case(tmp_path, setting):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    change = ["core.ignoreCase", setting] if setting else ["--unset", "core.ignorecase"]
    subprocess.run(["git", "config", *change], cwd=tmp_path)
    (tmp_path / ".gitignore").write_text("Build/\n")
    (tmp_path / "build").mkdir()
    by_git = subprocess.run(["git", "check-ignore", "-q", "build"], cwd=tmp_path).returncode == 0
    rules = IgnoreRules().within(str(tmp_path), [".git", ".gitignore"])
    assert rules.ignores(str(tmp_path / "build"), is_folder=True) == by_git == (setting == "true")
