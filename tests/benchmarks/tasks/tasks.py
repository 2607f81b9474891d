"""Ten ordinary tasks. Changing one makes earlier results incomparable, so none is tuned to a result."""

import json
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Project:
    path: Path
    env: dict[str, str]

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text, "utf-8")

    def read(self, name):
        return (self.path / name).read_text("utf-8")

    def run(self, *command):
        """Its output. A failure raises, which in a check means that the task is not solved."""
        options = {"capture_output": True, "text": True, "check": True, "timeout": 120}
        return subprocess.run(command, cwd=self.path, env=self.env, **options).stdout.strip()

    def evaluate(self, module, expression):
        return self.run(sys.executable, "-c", f"from {module} import *; print({expression})")


@dataclass(frozen=True)
class Task:
    name: str
    prompt: str
    files: dict[str, str]
    check: Callable[[Project, str], object]  # gets the project and the last answer
    uncommitted: dict[str, str] = field(default_factory=dict)


SLUG_TEST = """import unittest

from slug import slugify


class SlugTest(unittest.TestCase):
    def test_title(self):
        self.assertEqual(slugify("Hello World"), "hello-world")
"""
CONFIG = {"host": "localhost", "port": 8000, "debug": False}

TASKS = (
    Task(
        "fix-bug",
        "average() in stats.py returns the wrong result. Fix it.",
        {"stats.py": "def average(numbers):\n    return sum(numbers) / (len(numbers) + 1)\n"},
        lambda project, _: project.evaluate("stats", "average([2, 4]) == 3 == average([3])") == "True",
    ),
    Task(
        "rename-constant",
        "Rename the constant MAX_TRIES to MAX_ATTEMPTS everywhere in this project.",
        {
            "limits.py": "MAX_TRIES = 3\n",
            "client.py": "from limits import MAX_TRIES\n\n\ndef may_retry(count):\n    return count < MAX_TRIES\n",
        },
        lambda project, _: (
            "MAX_TRIES" not in project.read("limits.py") + project.read("client.py")
            and project.evaluate("limits", "MAX_ATTEMPTS") == "3"
            and project.evaluate("client", "may_retry(2), may_retry(3)") == "True False"
        ),
    ),
    Task(
        "add-function",
        "Add a function is_odd(n) to parity.py.",
        {"parity.py": "def is_even(n):\n    return n % 2 == 0\n"},
        lambda project, _: (
            project.evaluate("parity", "is_odd(3), is_odd(4), is_even(4)") == "True False True"
        ),
    ),
    Task(
        "create-file",
        "Create a .gitignore that ignores the build folder and all .log files.",
        {"main.py": 'print("hello")\n'},
        lambda project, _: (
            project.run("git", "check-ignore", "--no-index", "build/app", "run.log", "main.py").split()
            == ["build/app", "run.log"]
        ),
    ),
    Task(
        "change-config",
        "Change the port to 9090 in config.json.",
        {"config.json": json.dumps(CONFIG, indent=2) + "\n"},
        lambda project, _: json.loads(project.read("config.json")) == CONFIG | {"port": 9090},
    ),
    Task(
        "answer-from-file",
        "According to NOTES.md, which port does the staging database use?",
        {"NOTES.md": "# Databases\n\nProduction listens on port 6120.\nStaging listens on port 6473.\n"},
        lambda _, answer: "6473" in answer,
    ),
    Task(
        "find-definition",
        "Which file defines the function apply_discount?",
        {
            "shop/cart.py": "def total(prices):\n    return sum(prices)\n",
            "shop/seasonal.py": "def apply_discount(price):\n    return price * 0.9\n",
            "shop/checkout.py": "from shop.seasonal import apply_discount\n\nprint(apply_discount(20))\n",
        },
        lambda _, answer: "seasonal.py" in answer,
    ),
    Task(
        "pass-test",
        "The test in test_slug.py fails. Make it pass without changing the test.",
        {"slug.py": 'def slugify(title):\n    return title.replace(" ", "-")\n', "test_slug.py": SLUG_TEST},
        lambda project, _: (
            project.read("test_slug.py") == SLUG_TEST
            and project.evaluate("slug", "slugify('Hello World'), slugify('A B C')") == "hello-world a-b-c"
        ),
    ),
    Task(
        "run-command",
        "Run python3 checksum.py and tell me what it prints.",
        {"checksum.py": 'import zlib\n\nprint(zlib.crc32(b"release") % 100_000)\n'},
        lambda project, answer: project.run(sys.executable, "checksum.py") in re.findall(r"\d+", answer),
    ),
    Task(
        "commit",
        'Commit my change to VERSION with the message "Bump the version".',
        {"VERSION": "1.0.0\n"},
        lambda project, _: (
            project.run("git", "log", "--format=%s").splitlines() == ["Bump the version", "Start"]
            and project.run("git", "show", "HEAD:VERSION") == "1.1.0"
        ),
        uncommitted={"VERSION": "1.1.0\n"},
    ),
)
