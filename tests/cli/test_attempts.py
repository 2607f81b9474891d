import json
import signal
import subprocess
import threading

import pytest

from tests.cli.running import TUPPENCE, tuppence
from tests.fakes.models import CHECK, MODELS, PRICES, asked, by_model, needs_sandbox, writes
from tests.fakes.wire import Answer, Raw
from tests.waiting import PATIENCE

pytestmark = needs_sandbox

ALL = [word for it in MODELS for word in ("--attempt", f"lab/{it}")]
CHECKED = "--check", CHECK, "--check-rounds", "0"


@pytest.fixture(autouse=True)
def prices(config):
    config.write_text(config.read_text().replace('default_model = "lab/m"', "") + PRICES)


def run(project, *arguments):
    done = tuppence(project, "run", "--json", *arguments)
    return done.returncode, [json.loads(it) for it in done.stdout.splitlines()]


def test_each_attempt_has_a_line_and_its_id_works_with_diff_apply_undo_and_discard(project, server):
    by_model(server, small=writes("wrong"), mid=writes("fixed"))
    status, (*lines, result) = run(project, *ALL, *CHECKED, "Fix it")
    assert [(it["type"], it["model"], it["check"], it["changed_checks"]) for it in lines] == [
        ("attempt", "lab/small", "failed", []),
        ("attempt", "lab/mid", "passed", []),
    ]
    assert (status, result["outcome"], result["chat"]) == (0, "done", lines[1]["chat"])
    assert result["cost_usd"] == pytest.approx(sum(it["cost_usd"] for it in lines)) != 0
    file, loser, winner = project / "a.txt", ("--chat", lines[0]["chat"]), ("--chat", result["chat"])
    assert (file.read_text(), "+wrong" in tuppence(project, "diff", *loser).stdout) == ("alpha\n", True)
    for command, content in (
        ("apply", "fixed\n"),
        ("undo", "alpha\n"),
        ("apply", "fixed\n"),
        ("discard", "fixed\n"),
    ):
        assert (tuppence(project, command, *winner).returncode, file.read_text()) == (0, content)
    assert tuppence(project, "discard", *loser).returncode == 1
    assert tuppence(project, "discard", "--force", "--chat", result["parent_chat"]).returncode == 0
    assert not any((project.parent / "tuppence-copies").iterdir())


def test_apply_brings_in_the_winner_of_a_race_and_its_chat_goes_on_in_the_project(project, server):
    by_model(server, small=[Answer("Hm", hold_after=1)], mid=[*writes("fixed"), *writes("more", "b.txt")])
    status, (*_, result) = run(project, *ALL[:3], "lab/mid@low", *CHECKED, "--race", "--apply", "Fix it")
    assert (status, (project / "a.txt").read_text()) == (0, "fixed\n")
    assert not any((project.parent / "tuppence-copies").iterdir())
    assert run(project, "--chat", result["chat"], "--mode", "auto", "More")[0] == 0
    assert (project / "b.txt").read_text() == "more\n"


def test_without_a_clean_pass_nothing_is_applied(project, server):
    by_model(server, small=[Raw("down", 500)], mid=writes("wrong"))
    attempts = "--attempt", "openai/gpt-5", *ALL[:4]
    status, (*lines, result) = run(project, *attempts, *CHECKED, "--apply", "--max-retries", "0", "Fix it")
    assert [it["state"] for it in lines] == ["failed", "failed", "ended"]
    assert (status, result["outcome"], (project / "a.txt").read_text()) == (1, "check_failed", "alpha\n")


def test_a_comparison_prints_each_answer(project, server):
    by_model(server, small=["One."], mid=["Two."])
    done = tuppence(project, "run", *ALL[:4], "Say")
    assert (done.returncode, done.stdout) == (0, "[1/2] lab/small\nOne.\n\n[2/2] lab/mid\nTwo.\n\n")
    assert "2. lab/mid ($0.0003, 0 files +0 −0): Finished." in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["--race"],
        ["--apply", "--check", "true"],
        ["--continue"],
        [*ALL, "--apply"],
        [*ALL, "--mode", "ask"],
        [*ALL, "--model", "lab/m"],
        [*ALL, "--agent", "plan"],
        [*ALL, "--attempt", "nowhere/m"],
        [*ALL, "--effort", "plenty"],
    ],
)
def test_a_bad_combination_exits_2_before_anything_is_paid(project, server, arguments):
    status, [result] = run(project, *arguments, "Fix it")
    assert (status, result["outcome"], server.requests) == (2, "failed", [])
    assert not (project.parent / "tuppence-copies").exists()


@pytest.mark.parametrize(("how", "race"), [(signal.SIGTERM, []), (9, []), (9, ["--race"])])
def test_after_a_kill_finished_attempts_are_not_paid_for_again(project, server, how, race):
    reached = threading.Event()

    def hang(_request):
        reached.set()
        return Answer("Hm", hold_after=1)

    by_model(server, small=writes("wrong"), mid=[writes("half", "b.txt")[0], hang])
    command = [*TUPPENCE, "run", "--json", *ALL[:4], *CHECKED, *race, "Fix it"]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, text=True) as process:
        first = json.loads(process.stdout.readline())
        assert reached.wait(PATIENCE)
        process.send_signal(how)
    by_model(server, mid=writes("fixed"))
    status, (small, mid, result) = run(project, "--chat", first["chat"], "--continue", "--apply")
    assert (status, asked(server).count("small")) == (0, 2)
    assert {**small, "duration_s": 0} == {**first, "duration_s": 0}
    assert result["cost_usd"] == pytest.approx(small["cost_usd"] + mid["cost_usd"])
    assert [(project / it).read_text() for it in ("a.txt", "b.txt")] == ["fixed\n", "half\n"]
