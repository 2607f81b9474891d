"""What a script can count on."""

import json

import pytest

from tests.cli.running import tuppence


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run --json --effort bogus Go", "--effort cannot be “bogus”"),
        ("run --json --model lab/gpt-5 --effort max Go", "low, medium, high"),
        ("run --mode bogus --json Go", "--mode"),
        ("run --js --nothing Go", "--nothing"),
        ("run --json --model", "--model"),
        ("run --json", "Give a prompt"),
        ("usage --json --csv", "--csv"),
        ("usage --json --from 2027-02-01 --to 2027-01-01", "Swap them"),
        ("list --json nothing", "nothing"),
        ("undo --json", "--chat"),
        ("--json run Go", "Begin with a command"),
        ("walk --json", "walk"),
    ],
)
def test_a_wrong_argument_ends_with_a_result_that_names_it(config, server, project, line, cause):
    done = tuppence(project, *line.split())
    [result] = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, result["type"], result["outcome"], server.requests) == (
        2,
        "result",
        "failed",
        [],
    )
    assert cause in result["error"]


def test_a_real_effort_is_taken_by_a_model_that_has_none(config, server, project):
    server.script("Hi")
    assert tuppence(project, "run", "--effort", "high", "Go").stdout == "Hi\n"


@pytest.mark.parametrize("is_listed", [True, False])
def test_a_key_in_the_environment_is_enough(home, server, project, monkeypatch, is_listed):
    assert tuppence(project, "run", "Explain a.py").returncode == 2
    monkeypatch.setenv("OPENAI_API_KEY", "sk-proj-made-up-0123456789")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    server.pages = {"/v1/models": {"data": [{"id": "gpt-4o"}, {"id": "gpt-5"}]}} if is_listed else {}
    server.script("It adds.")
    done = tuppence(project, "run", "Explain a.py")
    assert (done.returncode, done.stdout) == (0, "It adds.\n"), done.stderr
    model = server.requests[0].body["model"]
    assert (model == "gpt-5", f"openai/{model} answers" in done.stderr) == (is_listed, True)
