import json
import os
import pty
import signal
import subprocess
import sys

import pytest

from tests.e2e.parts.processes import wait_for
from tests.fakes.wire import Answer, Raw, call
from tuppence.app.display.spinner import FRAMES

RUN = [sys.executable, "-m", "tuppence", "run"]


@pytest.fixture
def run(config, project):
    def run(*arguments, **options):
        return subprocess.run([*RUN, *arguments], cwd=project, capture_output=True, text=True, **options)

    return run


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_the_answer_alone_goes_to_stdout(run, server):
    server.script(Answer("Let me look.", [call("read", path="a.txt")]), "It says alpha.")
    done = run("What", "is", "in", "a.txt?")
    assert (done.returncode, done.stdout) == (0, "It says alpha.\n")
    assert "2 model calls · 1 tool call · 200 tokens in, 20 out · $0.0006" in done.stderr
    assert "\x1b" not in done.stderr
    assert server.requests[0].texts[1] == "What is in a.txt?"


def test_json_prints_the_events_and_one_result(run, server):
    server.script(Answer(calls=[call("read", path="a.txt")]), "Done.", "Still here.")
    *events, result = lines(run("--json", "--no-stream", "Go"))
    assert events == [
        {"type": "status", "status": "starting"},
        {"type": "status", "status": "calling_model"},
        {"type": "tool_call", "name": "read", "arguments": {"path": "a.txt"}},
        {"type": "status", "status": "running_tool", "tool": "read"},
        {"type": "status", "status": "calling_model"},
    ]
    chat = result.pop("chat")
    assert result.pop("duration_s") > 0
    assert result == {
        "type": "result",
        "outcome": "done",
        "text": "Done.",
        "error": None,
        "model_calls": 2,
        "tool_calls": 1,
        "usage": {"input": 200, "cache_read": 0, "cache_write": 0, "output": 20, "reasoning": 0},
        "cost_usd": 0.0006,
        "cost_basis": "priced",
    }
    assert run("--chat", chat, "--prompt-file", "-", input="\ufeffMore\r\n").stdout == "Still here.\n"
    assert [message["content"] for message in server.requests[2].body["messages"][-2:]] == ["Done.", "More"]


def test_what_would_ask_is_refused_and_auto_allows_it(run, server, project):
    server.script(*[Answer(calls=[call("write", path="b", content="b")]), "Done."] * 2)
    assert "--mode auto" in run("Go").stderr
    assert "nobody can be asked" in server.requests[1].body["messages"][-1]["content"]
    assert not (project / "b").exists()
    run("--mode", "auto", "Go")
    assert (project / "b").read_text() == "b"


@pytest.mark.parametrize(
    ("arguments", "status", "outcome"),
    [
        (["--max-iterations", "1", "Go"], 3, "iteration_limit"),
        (["Go"], 1, "failed"),
        (["--model", "nobody/m", "Go"], 2, "failed"),
        (["--model", "mistral/m", "Go"], 2, "failed"),
        (["--chat", "none", "Go"], 2, "failed"),
        (["--prompt-file", "missing"], 2, "failed"),
        ([" "], 2, "failed"),
    ],
)
def test_the_exit_status_tells_the_outcome(run, server, arguments, status, outcome):
    server.script(Answer(calls=[call("list")]), Raw({"error": "no"}, 400))
    done = run("--json", *arguments)
    assert (done.returncode, lines(done)[-1]["outcome"]) == (status, outcome)
    assert "Traceback" not in done.stderr


def test_an_interrupt_ends_with_a_result(config, project, server):
    server.script(Answer(["Half", "never"], hold_after=1))
    with subprocess.Popen([*RUN, "--json", "Go"], cwd=project, stdout=subprocess.PIPE, text=True) as process:
        wait_for(lambda: "writing" in process.stdout.readline(), "the first words")
        process.send_signal(signal.SIGINT)
        result = json.loads(process.stdout.readlines()[-1])
    assert (process.returncode, result["outcome"], result["text"]) == (130, "stopped", "Half")


def test_a_terminal_gets_the_status_line_and_no_escape_from_the_model(config, project, server):
    server.script(Answer(calls=[call("list")]), "Hi \x1b]0;owned\x07")
    ours, theirs = pty.openpty()
    subprocess.run([*RUN, "Go"], cwd=project, stdout=theirs, stderr=theirs, check=True)
    shown = os.read(ours, 100_000).decode()
    assert f"\r\x1b[K{FRAMES[0]} starting… 0:00\r\x1b[K{FRAMES[1]} calling model…" in shown
    assert "running tool: list" in shown
    assert "\r\x1b[KHi \ufffd]0;owned\ufffd" in shown


def test_it_never_imports_qt(run, server):
    server.script("Hi")
    done = run("Go", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "httpx" in done.stderr
    assert "PySide6" not in done.stderr
