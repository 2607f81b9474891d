import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.workspace.undo.conftest import Desk, tree
from tests.workspace.undo.samples import CALLS, GIT
from tuppence.workspace.undo.scanning import scan, trees
from tuppence.workspace.undo.storage import listings


@given(st.lists(st.lists(CALLS, min_size=1, max_size=5), min_size=1, max_size=3))
def test_any_runs_undone_give_back_each_earlier_tree_and_redone_each_later(runs):
    with tempfile.TemporaryDirectory() as scratch:
        (project := Path(scratch, "project")).mkdir()
        desk = Desk(Path(scratch, "data"), project)
        desk.sh("mkdir -p d/d; echo 1 > a; echo 2 > d/a; echo 3 > d/d/b; ln -s nowhere b")
        seen = [tree(project)]
        for number, calls in enumerate(runs):
            desk.play(calls, chat=str(number))
            seen.append(tree(project))
        for number in reversed(range(len(runs))):
            assert (desk.undo(str(number)), tree(project)) == ({}, seen[number])
        for number in range(len(runs)):
            assert (desk.undo(str(number), redo=True), tree(project)) == ({}, seen[number + 1])
        desk.history.store.close()


def test_commands_are_undone_without_git_whatever_the_names(desk):
    desk.sh(r"echo b > b.txt; echo c > $(printf 'odd\377'); mkdir empty; ln a.txt twin")
    before = tree(desk.project)
    desk.commands("echo more >> a.txt; sed -i s/b/B/ b.txt", "rm b.txt odd*; rmdir empty")
    assert (desk.undo(), tree(desk.project)) == ({}, before)
    assert os.path.samefile(desk.project / "a.txt", desk.project / "twin")
    assert (desk.undo(), desk.report.changed) == ({}, [])


def test_edits_of_the_same_size_and_time_are_seen(desk, monkeypatch):
    monkeypatch.setattr(listings, "_stamped", lambda status: (int(status.st_mtime) // 1000, status.st_size))
    monkeypatch.setattr(listings.time, "time", lambda: (desk.project / "a.txt").stat().st_mtime)
    desk.commands("echo ALPHA > a.txt")
    assert (desk.undo(), desk.text("a.txt")) == ({}, "alpha\n")


def test_commits_nested_repositories_and_newly_ignored_files_survive(desk):
    desk.sh(f"git init; git add .; {GIT} commit -m one; git init inner")
    desk.commands("echo two > a.txt; echo x > inner/x", f"{GIT} commit -am two")
    desk.sh("echo data/ > .gitignore; mkdir data; echo mine > data/x")
    kept = [tree(desk.project / name) for name in (".git", "inner/.git", "data")]
    assert (desk.undo(), desk.text("a.txt")) == ({}, "alpha\n")
    assert [tree(desk.project / name) for name in (".git", "inner/.git", "data")] == kept
    assert not (desk.project / "inner/x").exists()


def test_a_change_to_gitignore_is_not_taken_for_created_or_deleted_files(desk):
    desk.sh("echo data/ > .gitignore; mkdir data src; echo mine > data/x; echo code > src/y")
    before = tree(desk.project)
    desk.commands("echo src/ > .gitignore; echo new > src/y", "true")
    assert (desk.undo(), tree(desk.project)) == ({}, before)


def test_a_moved_repository_stays_whole(desk):
    desk.sh("git init inner; echo x > inner/x")
    desk.commands("mv inner outer; echo two > a.txt")
    moved = tree(desk.project / "outer")
    assert "outer/x" in desk.undo()
    assert (tree(desk.project / "outer"), desk.text("a.txt")) == (moved, "alpha\n")


def test_what_an_allowed_command_did_to_a_file_without_a_copy_is_named(desk):
    desk.sh("truncate -s 5G huge gone")
    desk.commands("echo more >> huge; rm gone")
    assert {name: ("is gone" in why, "room" in why) for name, why in desk.undo().items()} == {
        "gone": (True, True),
        "huge": (False, True),
    }


def test_things_without_a_copy_are_moved_back(desk, monkeypatch):
    monkeypatch.setattr(trees, "MOST_ENTRIES", 2)
    desk.cap = 10**6
    desk.sh(
        "echo build > .gitignore; mkdir -p build/x many; touch many/1 many/2 many/3; truncate -s 20M holes"
    )
    before = tree(desk.project)
    with desk.run() as run:
        desk.command(run, "mkdir deep; mv holes build deep/; mv deep/build deep/out")
        desk.tool(run, "mv many few", "many", "few")
    assert (desk.undo(), tree(desk.project)) == ({}, before)


def test_what_remains_of_a_folder_without_a_copy_is_not_taken_for_new(desk, monkeypatch):
    monkeypatch.setattr(trees, "MOST_ENTRIES", 3)
    desk.sh("mkdir many; touch many/1 many/2 many/3")
    with desk.run() as run:
        desk.tool(run, "rm many/1 many/2", "many")
    assert list(desk.undo()) == ["many"]
    assert os.listdir(desk.project / "many") == ["3"]


def test_tools_are_covered_in_ignored_folders_and_outside_the_project(desk, tmp_path):
    desk.sh("echo build > .gitignore; mkdir build ../other; echo 1 > build/x; echo 2 > ../other/y")
    before = tree(desk.project), tree(tmp_path / "other")
    with desk.run() as run:
        desk.tool(run, "rm -r build", "build")
        desk.tool(run, "echo 3 > ../other/y", tmp_path / "other/y")
        desk.tool(run, "mkdir -p x/y; echo 4 > x/y/z", "x/y/z")
    assert desk.undo() == {}
    assert (tree(desk.project), tree(tmp_path / "other")) == before


def test_the_users_edits_survive_whether_between_commands_or_afterwards(desk):
    with desk.run() as run:
        desk.command(run, "echo 1 >> a.txt; echo 1 > late; echo 1 > own; mkdir new")
        desk.sh("echo mine >> a.txt; echo mine > c")
        desk.command(run, "echo 2 >> a.txt; echo 2 >> c")
    desk.sh("echo mine >> late; touch new/mine")
    assert list(desk.undo()) == ["a.txt", "late", "new"]
    assert [desk.text(name) for name in ("a.txt", "c", "late")] == [
        "alpha\n1\nmine\n2\n",
        "mine\n",
        "1\nmine\n",
    ]
    assert not (desk.project / "own").exists()


def test_another_chats_tool_or_undo_during_a_command_is_not_the_commands(desk):
    desk.commands("echo c > c", chat="c")
    with desk.run("a") as a, desk.run("b") as b:
        a.before_command(lambda _: None)
        desk.sh("echo A > a.txt; echo A > both")
        desk.tool(b, "echo B > b; echo B >> both", "b", "both")
        desk.undo("c")
        b.before_tool([os.fsencode(desk.project / "slow")], lambda _: None)
        desk.sh("echo B > slow")
        a.after_call()
    assert list(desk.undo("a")) == ["both"]
    assert sorted(os.listdir(desk.project)) == ["a.txt", "b", "both", "slow"]
    assert (desk.text("a.txt"), desk.text("both")) == ("alpha\n", "A\nB\n")


@pytest.mark.parametrize("moment", ["before", "after"])
def test_another_chats_edit_just_behind_a_scan_is_not_the_commands(desk, monkeypatch, moment):
    write = scan.Scan._write
    with desk.run("a") as a, desk.run("b") as b:

        def edit_first(*arguments, **options):
            monkeypatch.undo()
            desk.tool(b, "echo 2 >> a.txt", "a.txt")
            write(*arguments, **options)

        if moment == "after":
            a.before_command(lambda _: None)
        desk.tool(b, "echo 1 >> a.txt", "a.txt")
        monkeypatch.setattr(scan.Scan, "_write", edit_first)
        if moment == "before":
            a.before_command(lambda _: None)
    assert (desk.undo("a"), desk.text("a.txt")) == ({}, "alpha\n1\n2\n")


def test_changes_during_two_chats_commands_go_only_when_both_are_undone(desk):
    before = tree(desk.project)
    with desk.run("a") as a, desk.run("b") as b:
        a.before_command(lambda _: None)
        desk.sh("echo A > early")
        desk.command(b, "echo ? > a.txt")
    assert list(desk.undo("a")) == ["a.txt"]
    assert (desk.undo("b"), tree(desk.project)) == ({}, before)


@pytest.mark.parametrize("script", ["rm d/x", "echo 2 > d/x"])
def test_nothing_is_written_through_a_link_that_took_a_folders_place(desk, tmp_path, script):
    desk.sh("mkdir d; echo 1 > d/x")
    desk.commands(script)
    desk.sh("mv d ../elsewhere; ln -s ../elsewhere d")
    outside = tree(tmp_path / "elsewhere")
    assert list(desk.undo()) == ["d/x"]
    assert tree(tmp_path / "elsewhere") == outside


def test_a_secret_is_restored_with_its_mode(desk):
    desk.sh("echo TOKEN=one > .env; chmod 600 .env")
    before = tree(desk.project)
    desk.commands("echo TOKEN=two > .env; chmod 444 .env")
    assert (desk.undo(), tree(desk.project)) == ({}, before)


def test_read_only_files_and_folders_come_back_and_go_again(desk):
    desk.sh("mkdir -p old/in; echo 1 > old/in/x; chmod -R a-w old")
    before = tree(desk.project)
    desk.commands("chmod -R u+w old; mv old new; chmod -R a-w new")
    assert (desk.undo(), tree(desk.project)) == ({}, before)
