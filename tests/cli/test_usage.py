import csv
import json
import subprocess
import sys

from tests.fakes.wire import Answer


def tuppence(project, *arguments):
    command = [sys.executable, "-m", "tuppence", *arguments]
    return subprocess.run(command, cwd=project, capture_output=True, check=True).stdout.decode()


def test_usage_gives_the_same_figures_in_each_form(config, server, project):
    assert json.loads(tuppence(project, "usage", "--json")) == {
        "calls": [],
        "cost_usd": 0,
        "unpriced_calls": 0,
    }
    server.script(Answer("Hi", usage=(100_000, 10_000)), "Hi")
    tuppence(project, "run", "=cmd()")
    tuppence(project, "run", "--model", "lab/zeta", "Go")
    report = json.loads(tuppence(project, "usage", "--json"))
    assert report["cost_usd"] == 0.3
    assert [
        (it["model"], it["purpose"], it["usage"]["input"], it["cost_usd"], it["cost_basis"])
        for it in report["calls"]
    ] == [
        ("m", "answer", 100_000, 0.3, "priced"),
        ("zeta", "answer", 100, None, "unknown"),
    ]
    rows = list(csv.DictReader(tuppence(project, "usage", "--csv").split("\r\n")))
    assert [(row["title"], row["cost_usd"]) for row in rows] == [("'=cmd()", "0.3"), ("Go", "")]
    table = tuppence(project, "usage", "--by", "chat")
    assert [line.split()[-1] for line in table.splitlines()[1:4]] == ["$0.3000", "unknown", "$0.3000"]
    assert "leaves out 1 call" in table
    assert "zeta" not in tuppence(project, "usage", "--to", "2001-01-01")
