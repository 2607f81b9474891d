import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tuppence.workspace.permissions.commands import parse, prefix

PIECES = [
    "a",
    "b",
    " a",
    " b",
    " c",
    " ",
    "\t",
    "\n",
    ";",
    "&&",
    "|",
    "'",
    '"',
    "\\",
    "#",
    "$",
    "`",
    "(",
    ")",
]
PIECES += [">f", " >f", " 2>&1", "=", "{", "}", ",", "!", "'a b'", '"b"', "\\\n", "-", "2", "[", "]", "''"]


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=7).map(lambda pieces: "a" + "".join(pieces)))
def test_bash_runs_and_writes_nothing_beyond_what_was_understood(tmp_path_factory, command):
    script = parse(command)
    if not script.understood:
        return
    folder, log = tmp_path_factory.mktemp("run"), tmp_path_factory.mktemp("log")
    # With no PATH, every command comes to this handler.
    handler = f"PATH=/none; command_not_found_handle() {{ printf '%s\\0' \"$@\" >{log}/$BASHPID; }}\n"
    subprocess.run(["bash", "-c", handler + command], cwd=folder, capture_output=True, check=False)
    assert {tuple(it.read_text().split("\0")[:-1]) for it in log.iterdir()} <= set(script.parts)
    assert {it.name for it in folder.iterdir()} <= set(script.writes)


@pytest.mark.parametrize("command", ["a |\\ b", " - 2>&1", "a >&-b", '!"b"', "a\n\\b", "a >f b"])
def test_what_tree_sitter_reads_unlike_bash_is_not_understood(command):
    assert not parse(command).understood


@pytest.mark.parametrize(
    ("command", "start"),
    [
        ("git diff a", "git diff"),
        ("pytest tests/a.py", "pytest"),
        (".venv/bin/pytest -k a", ".venv/bin/pytest"),
        ("uv run pytest a.py", "uv run pytest"),
        ("python a.py b", "python a.py"),
        ("rm a b", "rm a"),
        ("python -m pytest -q", "python -m pytest"),
        ("npm run b c", "npm run b"),
    ],
)
def test_a_prefix_says_what_the_command_does(command, start):
    assert prefix(parse(command).parts[0]) == start
