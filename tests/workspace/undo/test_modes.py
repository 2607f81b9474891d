"""Modes that shut their own user out."""

import os

import pytest

from tests.workspace.undo.conftest import tree

pytestmark = pytest.mark.skipif(
    os.name != "posix" or os.geteuid() == 0, reason="Modes do not bind this user."
)


@pytest.mark.parametrize(
    "script",
    [
        "chmod 000 a.txt",
        "echo lost >a.txt; chmod 200 a.txt",
        "chmod u+w shut; rm shut/f; echo new >shut/g; chmod u-w shut",
        "chmod 644 src",
        "rm src/b.py; chmod 000 src",
    ],
)
def test_undo_is_not_shut_out_by_a_mode(desk, script):
    desk.sh("mkdir -p shut src/deep; echo f >shut/f; echo b >src/b.py; echo c >src/deep/c.py; chmod 555 shut")
    before = tree(desk.project)
    desk.commands(script)
    assert desk.undo() == {}
    assert tree(desk.project) == before


def test_an_unreadable_file_that_undo_overwrote_comes_back(desk):
    desk.commands("echo later >a.txt; chmod 000 a.txt")
    desk.undo()
    assert desk.undo(redo=True) == {}
    assert desk.text("a.txt") == "later\n"


def test_redo_does_not_take_the_files_of_an_unreadable_folder_for_deleted(desk):
    desk.commands("mkdir src; echo b >src/b.py", chat="other")
    desk.commands("chmod 644 src")
    desk.undo()
    desk.undo(redo=True)
    assert desk.text("src/b.py") == "b\n"
