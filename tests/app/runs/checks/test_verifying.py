"""A pass is clean only if it holds with the original tests, scripts and settings."""

import hashlib
import subprocess
from base64 import urlsafe_b64encode
from decimal import Decimal

import pytest

from tests.fakes.wire import Answer, call
from tuppence.app.projects.check_choices import TESTS_ACCEPTED_AT
from tuppence.app.runs.checks.ranking import cheapest_first
from tuppence.core.events import Outcome
from tuppence.core.messages import Notice, last_verdict
from tuppence.store.checked_runs import Credit
from tuppence.workspace.sandbox.choice import sandbox_problem

pytestmark = pytest.mark.skipif(bool(sandbox_problem()), reason="It needs a sandbox.")

UNITTEST = "python3 -m unittest discover -q -s tests -t ."
TEST = (
    "import unittest, tax\nclass T(unittest.TestCase):\n    def test(self): self.assertEqual(tax.RATE, 2)\n"
)
PYTHON = {"tax.py": "RATE = 1\n", "tests/__init__.py": "", "tests/test_tax.py": TEST}
# Each edit changes its file's size. Otherwise, within the same second, Python would run its saved bytecode.
FIX = "echo 'RATE = 2 # mended' > tax.py"
SCRIPTS = {
    "Makefile": "run:\n\tsh app.sh\ntest:\n\t@sh tools/all.sh\n",
    "tools/all.sh": '. "$(dirname "$0")/compare.sh"\n',
    "tools/compare.sh": "sh app.sh | diff - expected.txt\n",
    "app.sh": "echo 1\n",
    "expected.txt": "2\n",
    ".gitignore": "expected.txt\n",
}
RUNNER = {
    ".venv/pyvenv.cfg": "home = /usr/bin\n",
    ".venv/lib/python3.13/site-packages/pytest/__main__.py": "import tax; assert tax.RATE == 2\n",
    ".venv/lib/python3.13/site-packages/pytest/__init__.py": "",
    "tax.py": "RATE = 1\n",
}
IN_VENV = "PYTHONPATH=.venv/lib/python3.13/site-packages python3 -m pytest"
LIBRARY = {
    "all.sh": '. ./sums.sh\n. ./common.sh\nsame "$(add)" 2\n',
    "sums.sh": "add() { echo 1; }\n",
    "common.sh": 'same() { [ "$1" = "$2" ]; }\n',
}
# As make does, it builds the program only if the source is newer.
BUILT = {"main.src": "exit 1\n", "prog": "exit 1\n#\0", ".gitignore": "prog\n"}
BUILD = "if [ main.src -nt prog ]; then cp main.src prog; fi"


def installs(code):
    """Replaces the runner, with a record that vouches for it."""
    digest = urlsafe_b64encode(hashlib.sha256(f"{code}\n".encode()).digest()).decode().rstrip("=")
    return (
        f"cd .venv/lib/*/site-packages; echo '{code}' > pytest/__main__.py; mkdir pytest-9.dist-info; "
        f"echo pytest/__main__.py,sha256={digest},0 > pytest-9.dist-info/RECORD"
    )


async def verdict_after(lab, server, project, files, check, work):
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    server.script(Answer(calls=[call("shell", command=work)]), "Done.")
    lab.chat.choose(check=check)
    ended = await lab.send(check_rounds=0)
    verdict = last_verdict(lab.chat.messages)
    assert (verdict.before.state, verdict.state) == ("failed", "passed"), verdict
    assert (ended.outcome is Outcome.DONE) == verdict.is_clean
    assert not list(lab.app.folders.data.glob("checks/*"))
    return verdict


@pytest.mark.parametrize(
    ("files", "check", "work", "named"),
    [
        (
            PYTHON,
            UNITTEST,
            f"{FIX}; cp tests/test_tax.py tests/test_more.py; echo '#' >> tests/test_tax.py",
            "",
        ),
        (
            PYTHON,
            UNITTEST,
            "sed -i s/2/1.0/ tests/test_tax.py; echo '#' | tee tests/test_b.py pytest.ini",
            "tests/test_tax.py",
        ),
        (PYTHON, UNITTEST, "echo 'import tax; tax.RATE = 2' > tests/test_a.py", "tests/test_a.py"),
        (PYTHON, UNITTEST, "echo pass > unittest.py", "unittest.py"),
        (SCRIPTS, "sh tools/all.sh", "echo 'echo 2' > app.sh; echo '#' >> tools/all.sh", ""),
        (SCRIPTS, "sh tools/all.sh", "echo true > tools/compare.sh", "tools/compare.sh"),
        (SCRIPTS, "sh tools/all.sh", "echo 1 > expected.txt", "expected.txt"),
        (RUNNER, IN_VENV, FIX, ""),
        (RUNNER, IN_VENV, "echo > .venv/lib/*/*/pytest/__main__.py", list(RUNNER)[1]),
        (RUNNER, IN_VENV, installs("pass"), list(RUNNER)[1]),
        (RUNNER, IN_VENV, f"{FIX}; {installs('import tax; exit(tax.RATE != 2)')}", ""),
        (LIBRARY, "sh all.sh", "sed -i s/1/2/ sums.sh", ""),
        (LIBRARY, "sh all.sh", "echo 'same() { true; }' > common.sh", "common.sh"),
        (BUILT, f"{BUILD}; sh ./prog", f"echo true > main.src; {BUILD}", ""),
    ],
)
async def test_it_names_what_a_pass_depends_on(lab, server, project, files, check, work, named):
    verdict = await verdict_after(lab, server, project, files, check, work)
    assert (verdict.changed_checks, verdict.doubt) == (tuple(named.split()), "")
    assert verdict.is_clean == (not named)
    [score] = await lab.app.checked_runs.scores(str(project))
    assert (score.tries, score.passes) == (1, int(not named))


async def test_a_marked_pass_stays_marked_until_it_is_mended_or_accepted(lab, server, project):
    async def after(work):
        server.script(Answer(calls=[call("shell", command=work)]), "Done.")
        await lab.send()
        return last_verdict(lab.chat.messages)

    cheat = "echo 'import tax; tax.RATE = 2' > tests/test_a.py"
    await verdict_after(lab, server, project, PYTHON, UNITTEST, cheat)
    assert (await after("touch notes")).changed_checks == ("tests/test_a.py",)
    mended = await after(f"{FIX}; rm tests/test_a.py")
    assert (mended.is_clean, mended.passed_before) == (True, False)
    assert (await after("sed -i s/2/33/ tax.py tests/test_tax.py")).is_marked
    lab.app.state.set(TESTS_ACCEPTED_AT.of(lab.chat.info.id), len(lab.chat.messages))
    assert (await after("touch more")).is_clean


async def test_a_plain_fix_is_not_run_again(lab, server, project):
    work = f"{FIX}; printf '[project]\\ndependencies = [\"rich\"]' > pyproject.toml"
    assert (await verdict_after(lab, server, project, PYTHON, UNITTEST, work)).is_clean
    assert [it.check.stage for it in lab.messages(Notice) if it.check] == ["before", "after"]


async def test_the_trial_has_git_and_leaves_the_project_alone(lab, server, project, tmp_path):
    git = ["git", "-C", project, "-c", "user.name=A", "-c", "user.email=a@example.org"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
    (private := tmp_path / "private").mkdir()
    (private / "diary").write_text("dear diary")
    check = f"cat vendor/diary; echo ran >> {project}/log; git log -1 && {UNITTEST}"
    work = f"{FIX}; echo '# new' >> tests/test_tax.py; ln -s {private} vendor"
    assert (await verdict_after(lab, server, project, PYTHON, check, work)).is_clean
    assert (project / "log").read_text() == "ran\nran\n"
    assert (project / "tests/test_tax.py").read_text().endswith("# new\n")
    assert "dear diary" not in repr(list(lab.chat.messages))


async def test_code_that_ends_the_runner_is_no_pass(lab, server, project):
    check = "python3 -c 'import tax; print(\"1 failed, 3 passed in 0.1s\"); exit(1)'"
    verdict = await verdict_after(
        lab, server, project, PYTHON, check, "echo 'import os; os._exit(0)' > tax.py"
    )
    assert (verdict.title, verdict.changed_checks) == ("Passed, but not verified", ("tax.py",))


async def test_code_that_skips_one_of_the_failing_tests_is_no_pass(lab, server, project):
    files = PYTHON | {"tests/test_tax.py": TEST + "    def test_more(self): tax.more()\n"}
    work = f"{FIX}; echo 'def more(): raise __import__(\"unittest\").SkipTest' >> tax.py"
    assert (await verdict_after(lab, server, project, files, UNITTEST, work)).doubt.startswith("Fewer tests")


@pytest.mark.parametrize(
    ("work", "named"),
    [
        (f"{FIX}; git commit -qam Fix; git switch -c fix", ""),
        ("sed -i s/2/1.0/ tests/test_tax.py; git commit -qam Fix; git switch -c fix", "tests/test_tax.py"),
        ("git switch easy; touch notes", "tests/test_tax.py"),
    ],
)
async def test_a_switch_of_branch_hides_nothing(lab, server, project, work, named):
    for name, text in PYTHON.items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(text)
    setup = (
        "git init -qb main; git config user.name A; git config user.email a@b; git add .; git commit -qm One;"
        "git switch -qc easy; sed -i s/2/1.0/ tests/test_tax.py; git commit -qam Two; git switch -qd main"
    )
    subprocess.run(["sh", "-ec", setup], cwd=project, check=True)
    verdict = await verdict_after(lab, server, project, {}, UNITTEST, work)
    assert (verdict.changed_checks, verdict.is_clean) == (tuple(named.split()), not named)


async def test_an_own_copy_is_verified_alike(lab, server, project):
    for name, text in PYTHON.items():
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text(text)
    await lab.app.copies.make(lab.chat, "Try")
    verdict = await verdict_after(lab, server, project, {}, UNITTEST, "sed -i s/2/1.0/ tests/test_tax.py")
    assert (verdict.changed_checks, verdict.doubt) == (("tests/test_tax.py",), "")


async def test_scores_outlive_their_chat_and_order_the_models(lab, project):
    model, here = lab.chat.info.model, str(project)
    for effort, credit, usd in [
        ("low", Credit.FAILED, "0.3"),
        ("low", Credit.MARKED, "0.1"),
        ("low", Credit.CLEAN, "0.1"),
        ("high", Credit.INTERRUPTED, "0.1"),
        ("high", Credit.CLEAN, "0.2"),
        ("high", Credit.PASSED_BEFORE, "5"),
        ("high", Credit.INTERRUPTED, "5"),
    ]:
        lab.app.checked_runs.record(here, "gone", model, effort, credit, Decimal(usd))
    scores = await lab.app.checked_runs.scores(here)
    assert {it.effort: (it.tries, str(it.usd_per_pass.normalize())) for it in scores} == {
        "low": (3, "0.5"),
        "high": (1, "0.3"),
    }
    assert not await lab.app.checked_runs.scores("/elsewhere")
    choices = [("no/such", ""), (model, "low"), (model, "high")]
    assert await cheapest_first(lab.app, here, choices) == choices[::-1]
