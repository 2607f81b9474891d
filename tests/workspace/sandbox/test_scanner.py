"""The sandbox's scan finds the same with its short cuts as without."""

import inspect
import os
import random
import shutil
import sys
from contextlib import suppress

import pytest

from tuppence.workspace.disk import protected
from tuppence.workspace.disk.folder_watch import ChangeFeed
from tuppence.workspace.permissions.rulebook import Rulebook, SandboxPolicy
from tuppence.workspace.permissions.rules import Rules
from tuppence.workspace.sandbox.scanner import GuardedPathScanner
from tuppence.workspace.sandbox.view_builder import ViewBuilder

needs_events = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has inotify.")

KEY = "-----BEGIN PRIVATE KEY-----\nplum\n"
NAMES = (
    "a",
    "b",
    "deploy",
    "x.py",
    ".env",
    ".claude",
    "node_modules",
    "uv.lock",
    "pyvenv.cfg",
    "OpenCode.json",
)


def test_the_quick_test_lets_no_guarded_name_pass():
    words = {word.strip('",(){}') for word in inspect.getsource(protected).split()}
    names = [
        form.format(it) for word in words for it in (word, word.upper()) for form in ("{}", "a{}", "{}b. ")
    ]
    checks = (
        protected.is_secret_file,
        protected.is_secret_folder,
        lambda it: protected.is_config(it, ".vscode"),
    )
    guarded = [name for name in names if any(check(name) for check in checks)]
    assert len(guarded) > 100
    assert [name for name in guarded if not protected.may_be_guarded(name)] == []
    assert not protected.may_be_guarded("src/main.py")


def findings(scanner):
    found = scanner.scan()
    return [
        sorted(getattr(found, it)) for it in ("secret", "settings", "venvs", "packages", "locks", "folders")
    ]


@needs_events
@pytest.mark.parametrize("seed", range(4))
def test_it_agrees_with_a_first_scan_whatever_happens(tmp_path, seed):
    draw, top = random.Random(seed), tmp_path / "top"
    (top / ".git").mkdir(parents=True)
    (top / ".git/HEAD").write_text("ref: refs/heads/main\n")

    def place():
        return top.joinpath(
            *draw.choices(("a", "b", "node_modules"), k=draw.randrange(3)), draw.choice(NAMES)
        )

    changes = (
        lambda: place().mkdir(parents=True),
        lambda: place().write_text(draw.choice((KEY, "plain"))),
        lambda: (top / "deploy").write_text(draw.choice((KEY, "plain"))),
        lambda: place().unlink(),
        lambda: shutil.rmtree(place()),
        lambda: (top / draw.choice("ab")).rename(place()),
        lambda: (top / ".gitignore").write_text(draw.choice(("node_modules\n", ""))),
    )
    lasting = GuardedPathScanner(top, None, ChangeFeed(top))
    for turn in range(80):
        for change in draw.choices(changes, k=draw.randrange(4)):
            with suppress(OSError):
                change()
        assert findings(lasting) == findings(GuardedPathScanner(top, None, ChangeFeed(top))), turn


@needs_events
def test_a_later_run_with_the_same_rules_lists_only_what_changed(tmp_path, monkeypatch):
    def build(pattern):
        rules = Rulebook(top, top, [Rules.parse({"read": {pattern: "deny"}})])
        return views.build(SandboxPolicy(rules=rules), {}, {}, tmp_path / "caches")

    for name in "ab":
        (tmp_path / "top" / name).mkdir(parents=True)
    top, listed, scandir = tmp_path / "top", [], os.scandir
    views = ViewBuilder(top, [])
    build("*.csv")
    (top / "a/pay.csv").touch()
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(str(path)) or scandir(path))
    assert build("*.csv").secret == [f"{top}/a/pay.csv"]
    assert [it for it in listed if it.startswith(str(top))] == [f"{top}/a"]
    assert build("*.txt").secret == []
