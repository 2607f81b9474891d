"""Modes that shut their own user out."""

import pytest

from tests.workspace.modes import bound_by_modes
from tests.workspace.undo.conftest import tree


@pytest.mark.parametrize(
    "script",
    [
        "chmod 000 a.txt",
        "echo lost >a.txt; chmod 200 a.txt",
        "chmod u+w shut; rm shut/f; echo new >shut/g; chmod u-w shut",
        "chmod 644 src",
        "rm src/b.py; chmod 000 src",
        "echo edited >src/b.py; chmod 000 src",
        "echo edited >src/b.py; echo new >src/new.py; chmod 311 src",
        "echo edited >src/deep/c.py; mkdir src/new; echo n >src/new/n; chmod 000 src/deep src",
    ],
)
@bound_by_modes
def test_undo_is_not_shut_out_by_a_mode(desk, script):
    desk.sh("mkdir -p shut src/deep; echo f >shut/f; echo b >src/b.py; echo c >src/deep/c.py; chmod 555 shut")
    before = tree(desk.project)
    desk.commands(script)
    assert desk.undo() == {}
    assert tree(desk.project) == before


@bound_by_modes
def test_an_unreadable_file_that_undo_overwrote_comes_back(desk):
    desk.commands("echo later >a.txt; chmod 000 a.txt")
    desk.undo()
    assert desk.undo(redo=True) == {}
    assert desk.text("a.txt") == "later\n"


@bound_by_modes
def test_redo_does_not_take_the_files_of_an_unreadable_folder_for_deleted(desk):
    desk.commands("mkdir src; echo b >src/b.py", chat="other")
    desk.commands("chmod 644 src")
    desk.undo()
    desk.undo(redo=True)
    assert desk.text("src/b.py") == "b\n"


@bound_by_modes
def test_an_edit_in_a_folder_that_was_then_locked_can_be_redone(desk):
    desk.sh("mkdir src; echo b >src/b.py")
    desk.commands("echo edited >src/b.py; chmod 000 src")
    desk.undo()
    desk.undo(redo=True)
    assert desk.text("src/b.py") == "edited\n"


@bound_by_modes
def test_a_later_change_in_a_locked_folder_is_left(desk):
    desk.sh("mkdir src; echo b >src/b.py")
    desk.commands("echo edited >src/b.py; echo new >src/new.py; chmod 000 src")
    desk.sh("chmod 700 src; echo mine >src/b.py; echo mine >src/new.py; chmod 000 src")
    assert desk.undo() == dict.fromkeys(["src/b.py", "src/new.py"], "has been changed since")
    assert desk.text("src/b.py") == desk.text("src/new.py") == "mine\n"


@bound_by_modes
def test_modes_do_bind_these_tests_and_their_commands(desk):
    desk.sh("chmod 000 a.txt; cat a.txt >copy")
    assert desk.text("copy") == ""
    with pytest.raises(PermissionError):
        desk.text("a.txt")
