import json
import subprocess
import sys

import pytest

from tests.fakes.wire import Answer, Raw

GREET = """---
description: Greets
options:
  who:
    multiple: true
---
Greet {{who}}.
"""


@pytest.fixture
def tuppence(config, project):
    (folder := config.parent / "commands").mkdir()
    (folder / "greet.md").write_text(GREET)
    (folder / "broken.md").write_text("---\noptions: [\n---\nHm")
    (folder / "status.md").write_text("Explain !`touch made` for $ARGUMENTS")

    def tuppence(*arguments):
        command = [sys.executable, "-m", "tuppence", *arguments]
        return subprocess.run(command, cwd=project, capture_output=True, text=True)

    return tuppence


def batch(tuppence, names, *more):
    done = tuppence("run", "--json", "--command", "greet", *(f"--option=who={name}" for name in names), *more)
    results = [line for line in map(json.loads, done.stdout.splitlines()) if line["type"] == "result"]
    return done.returncode, {result["options"]["who"]: result for result in results}


def test_one_failure_does_not_end_a_batch(tuppence, server):
    server.script(*[lambda it: Raw("no", 400) if b"Greet bob" in it.content else "Hello"] * 3)
    status, results = batch(tuppence, ["ann", "bob", "cy"], "--parallel", "2")
    assert status == 1
    assert [results[name]["outcome"] for name in ("ann", "bob", "cy")] == ["done", "failed", "done"]


def test_one_cap_covers_a_whole_batch(tuppence, server):
    def lavish(request):
        limit = request.body.get("max_tokens") or request.body["max_completion_tokens"]
        return Answer("Hello", usage=(100, min(limit, 3000)))

    server.script(*[lavish] * 12)
    status, results = batch(tuppence, range(12), "--parallel", "4", "--max-cost", "0.1")
    assert (status, len(results)) == (3, 12)
    assert 0 < sum(result["cost_usd"] or 0 for result in results.values()) <= 0.1


@pytest.mark.parametrize("values", [[], ['"a.txt"'], ["a.txt\r", ""], ["{project}/*.txt"]])
def test_a_file_option_takes_a_default_pattern_and_paths_as_they_are_pasted(
    tuppence, config, project, server, values
):
    command = '---\noptions:\n  page: {type: file, multiple: true, default: "*.txt"}\n---\nRead {{page}}'
    (config.parent / "commands/read.md").write_text(command)
    server.script("Done.")
    tuppence("run", "--command", "read", *(f"--option=page={it.format(project=project)}" for it in values))
    assert [it.texts[-1] for it in server.requests] == ["Read a.txt"]


def test_a_commands_snippet_needs_approval(tuppence, server, project):
    server.script("I could not run it.")
    assert tuppence("run", "--command", "/status", "today").returncode == 0
    assert b"for today" in server.requests[0].content
    assert not (project / "made").exists()


def test_an_unknown_command_or_option_is_wrong_usage(tuppence, server):
    for arguments in (["nothing"], ["greet", "--option", "whom=x"]):
        assert tuppence("run", "--command", *arguments).returncode == 2
    assert not server.requests


def test_a_broken_file_is_listed_with_its_problem_and_hides_no_other(tuppence):
    listed = {entry["id"]: entry for entry in json.loads(tuppence("list", "commands", "--json").stdout)}
    assert listed["broken"]["problem"]
    assert listed["greet"]["description"] == "Greets"


def test_tools_are_listed_with_what_each_agent_may_do(tuppence):
    listed = {
        entry["id"]: entry["agents"] for entry in json.loads(tuppence("list", "tools", "--json").stdout)
    }
    assert (listed["read"]["review"], listed["edit"]["code"]) == ("allow", "ask")
    assert listed["edit"]["review"] in ("deny", "not offered")
