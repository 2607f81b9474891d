import json
import subprocess
import sys

import pytest

from tests.cli.running import TUPPENCE, tuppence
from tuppence.cli.commands import run_command


def chat_of(done):
    return json.loads(done.stdout.splitlines()[-1])["chat"]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["run", "--max-cost", "abc", "Go"], "“abc”. Write dollars, such as 2 or 0.50"),
        *((["run", f"--max-cost={it}", "Go"], "Write dollars") for it in ("0,5", "-1", "nan", "1e999999")),
        (["run", "--temperature", "hot", "Go"], "Write a number from 0 to 2"),
        (["run", "--max-iterations", "1.5", "Go"], "Write a whole number from 1"),
        (["run", "--option", "page", "Go"], "Write NAME=VALUE"),
        (["run", "--chat", "", "Go"], "it is empty"),
        (["run", "--model", "", "Go"], "it is empty"),
        (
            ["run", "explain", "ls", "-la"],
            "no option -la. If that is part of the prompt, put it all in quotes",
        ),
        (["--model", "lab/m", "run", "Go"], "Begin with a command"),
        (["usage", "--from", "yesterday"], "Write a date as YYYY-MM-DD"),
        (["usage", "today"], "does not take “today”. See `tuppence usage --help`"),
        (["list"], "agents|commands|skills|tools|models"),
    ],
)
def test_a_wrong_argument_gets_one_line_that_says_what_to_write(home, capsys, arguments, advice):
    with pytest.raises(SystemExit, match="2"):
        run_command(arguments)
    [line] = capsys.readouterr().err.splitlines()
    assert advice in line


@pytest.mark.parametrize(
    ("arguments", "status", "advice"),
    [
        (["usage", "--from", "2027-02-01", "--to", "2027-01-01"], 2, "Swap them"),
        (["run", "--parallel", "2", "Go"], 2, "Give --command too"),
        (["run", "--agent", "nobody", "Go"], 2, "`tuppence list agents`"),
        (["undo", "--chat", "caf\udce9"], 2, "There is no chat"),
        (["list", "skills"], 0, "There are no skills here"),
    ],
)
def test_a_request_that_leads_nowhere_says_so(config, project, arguments, status, advice):
    done = tuppence(project, *arguments)
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout, advice in line) == (status, "", True)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize(
    "line", ['"$@" usage >/dev/full', '"$@" run Go >/dev/full', 'rm -r ../shop; "$@" run Go']
)
def test_a_full_disk_or_a_deleted_folder_is_no_traceback(config, server, project, line):
    server.script("Hi")
    done = subprocess.run(["sh", "-c", line, "sh", *TUPPENCE], cwd=project, capture_output=True, text=True)
    [said] = done.stderr.splitlines()
    assert (done.returncode, "Check that" in said) == (1, True)


def test_it_tells_its_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        run_command(["--version"])
    assert capsys.readouterr().out.startswith("Tuppence 0.")


def test_a_mistyped_agent_does_not_stay_with_the_chat(config, server, project):
    server.script("One", "Two")
    chat = chat_of(tuppence(project, "run", "--json", "Go"))
    assert tuppence(project, "run", "--chat", chat, "--agent", "nobody", "More").returncode == 2
    assert tuppence(project, "run", "--chat", chat, "More").stdout == "Two\n"


def test_a_batch_is_not_taken_for_a_chat(config, server, project):
    (config.parent / "commands").mkdir()
    (config.parent / "commands/greet.md").write_text("---\noptions: {who: {multiple: true}}\n---\nHi {{who}}")
    server.script("One", "Two")
    item = chat_of(tuppence(project, "run", "--json", "--command=greet", "--option=who=a", "--option=who=b"))
    batch = item.partition(".")[0]
    for arguments in (["undo"], ["run", "More"]):
        done = tuppence(project, *arguments, "--chat", batch)
        assert (done.returncode, f"such as {batch}.0" in done.stderr) == (2, True)
