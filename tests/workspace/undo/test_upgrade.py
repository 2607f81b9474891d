import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from msgspec import msgpack

from tests.workspace.undo.conftest import tree


@pytest.fixture
def old(desk):
    """The store and the project as the first release left them."""
    desk.sh(
        "rm a.txt; printf 'data/\n*.log\n' > .gitignore; mkdir data; echo rows > data/db; echo log > x.log"
    )
    desk.sh("echo two > a; echo new > c")
    desk.history.store.folder.mkdir(parents=True)

    def moved(path):
        return path.replace(b"/tmp/undo-v1-shop", os.fsencode(desk.project))

    def moved_step(step):
        path, *rest = msgpack.decode(step)
        return msgpack.encode([moved(path), *rest])

    with closing(sqlite3.connect(desk.history.store.path)) as store:
        store.create_function("moved", 1, moved)
        store.create_function("moved_step", 1, moved_step)
        store.executescript(
            Path(__file__).with_name("version_1.sql").read_text()
            + "UPDATE steps SET step = moved_step(step); UPDATE folders SET path = moved(path);"
            + "".join(f"UPDATE {it} SET project = moved(project);" for it in ("runs", "projects", "folders"))
        )


def test_runs_of_the_first_release_are_undone_and_redone(desk, old):
    after = tree(desk.project)
    assert (desk.undo(index=1), desk.undo(index=0)) == ({}, {})
    assert (desk.text("a"), desk.text("b"), (desk.project / "c").exists()) == ("one\n", "b\n", False)
    assert (desk.undo(index=0, redo=True), desk.undo(index=1, redo=True), tree(desk.project)) == (
        {},
        {},
        after,
    )


@pytest.mark.parametrize("script", ["true", "rm -r data x.log"])
def test_files_that_the_first_release_left_out_are_covered_and_not_taken_for_new(desk, old, script):
    before = tree(desk.project)
    desk.commands(script)
    assert (desk.undo(), tree(desk.project)) == ({}, before)
