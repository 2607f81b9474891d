"""Undo destroys nothing."""

import cProfile
import os
import tempfile
import zlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.workspace.undo.conftest import Desk, tree
from tests.workspace.undo.samples import CALLS, GIT, NOISE, elsewhere, stored
from tuppence.core.errors import SettingsError
from tuppence.workspace.undo.reading import copies
from tuppence.workspace.undo.restoring.plan import DAMAGED

OTHER = zlib.compress(b"something else")


def damage(desk, pick, garbage=OTHER):
    """`pick` chooses among the digests."""
    store = desk.history.store
    with store.session():
        for digest in pick(sorted(store.sizes())):
            store.sql("UPDATE contents SET deflated = ? WHERE digest = ?", garbage, digest)
            if (large := store.folder / "large" / digest.hex()).exists():
                large.write_bytes(garbage)


def files(found):
    return {path: it for path, it in found.items() if it[1] is not None}


@given(
    st.lists(st.tuples(st.booleans(), st.lists(CALLS, min_size=1, max_size=4)), min_size=1, max_size=3),
    st.sampled_from(["", "a", "d", "*"]),
    st.sampled_from([0, 3, copies.LARGE]),
    st.sets(st.integers(0, 9), max_size=2),
)
def test_with_ignored_large_nested_and_damaged_files_each_is_restored_or_left(runs, ignored, large, damaged):
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        patch.setattr(copies, "LARGE", large)
        (project := Path(scratch, "project")).mkdir()
        outer, inner = Desk(Path(scratch, "data"), project), Desk(Path(scratch, "data"), project / "web")
        outer.sh(f"mkdir web; echo '{ignored}' > .gitignore")
        for desk in (outer, inner):
            desk.sh("mkdir -p d/d; echo 1 > a; echo two > d/a; echo three > d/d/b; ln -s nowhere b")
        seen = [tree(project)]
        for number, (is_inner, calls) in enumerate(runs):
            desk = inner if is_inner else outer
            desk.play(calls, chat=str(number))
            seen.append(tree(project))
        damage(outer, lambda digests: [it for at, it in enumerate(digests) if at in damaged])
        is_whole = True
        for number in reversed(range(len(runs))):
            earlier, was = files(seen[number]), files(tree(project))
            left, now = outer.undo(str(number)), files(tree(project))
            assert all(now.get(it) in (was.get(it), earlier.get(it)) for it in was | now)
            assert all(it in now for it in was.keys() & earlier.keys())
            if is_whole:
                assert DAMAGED in left.values() if left else tree(project) == seen[number]
            is_whole &= not left
        for number in range(len(runs)):
            outer.undo(str(number), redo=True)
        assert not is_whole or tree(project) == seen[-1]
        for desk in (outer, inner):
            desk.history.store.close()


@pytest.mark.parametrize("garbage", [b"garbage", OTHER])
@pytest.mark.parametrize("size", [10, 5_000_000])
def test_a_damaged_copy_is_named_and_harms_no_other_file(desk, garbage, size):
    desk.sh(f"{NOISE(size, 'hurt')}; echo b > b")
    with (desk.project / "hurt").open("rb") as file:
        digest = copies.digest_of(file)[0]
    desk.commands("rm hurt a.txt; mkdir hurt; echo 2 > b")
    damage(desk, lambda _: [digest], garbage)
    assert [it.name for it in desk.history.preview(desk.history.runs("a")).left] == ["hurt"]
    assert desk.undo() == {"hurt": DAMAGED}
    assert (desk.text("a.txt"), desk.text("b"), (desk.project / "hurt").is_dir()) == ("alpha\n", "b\n", True)


def test_what_undo_removes_is_copied_again_if_its_copy_was_damaged(desk):
    desk.commands("echo new > b; mv a.txt c")
    after = tree(desk.project)
    damage(desk, lambda digests: digests)
    assert (desk.undo(), desk.text("a.txt")) == ({}, "alpha\n")
    assert (desk.undo(redo=True), tree(desk.project)) == ({}, after)


def test_a_save_during_a_command_can_be_kept_or_brought_back_alone(desk):
    def listed():
        return [
            it.name
            for it in desk.history.changed_files([it for it in desk.history.runs("a") if not it.undone])
        ]

    desk.commands("mkdir -p new/in; echo 1 | tee new/in/x new/y; echo my save > a.txt")
    assert desk.undo(paths=["new/y"]) == {}
    assert (sorted(tree(desk.project)), listed()) == (
        ["a.txt", "new", "new/in", "new/in/x"],
        ["a.txt", "new/in/x"],
    )
    assert (desk.undo(), desk.text("a.txt"), listed()) == ({}, "alpha\n", [])
    assert desk.undo(redo=True, paths=[str(desk.project / "a.txt")]) == {}
    assert (os.listdir(desk.project), desk.text("a.txt"), listed()) == (["a.txt"], "my save\n", ["a.txt"])
    assert (desk.undo(redo=True, paths=["./new/in/"]), desk.text("new/in/x")) == ({}, "1\n")
    assert (desk.undo(paths=["new/in/x"]), os.listdir(desk.project)) == ({}, ["a.txt"])
    with pytest.raises(SettingsError, match="did not change nothing"):
        desk.undo(paths=["a.txt", "nothing"])


def test_what_a_job_overwrote_is_restored_when_it_is_named(desk):
    with desk.run() as run:
        desk.command(run, "true")
        run.watch_jobs()
    desk.sh("echo job > a.txt")
    run.job_ended()
    assert list(desk.undo()) == ["a.txt"]
    assert (desk.undo(paths=["a.txt"]), desk.text("a.txt")) == ({}, "alpha\n")


def test_a_file_that_became_a_hard_link_is_not_written_through(desk):
    desk.sh("echo other > b")
    desk.commands("ln -f b a.txt")
    assert (desk.undo(), desk.text("a.txt"), desk.text("b")) == ({}, "alpha\n", "other\n")


def test_a_file_that_is_rewritten_again_and_again_pushes_out_no_run(desk):
    desk.cap = 20_000_000
    desk.sh(NOISE(4_500_000, "big"))
    before = tree(desk.project)
    desk.commands("echo 2 > a.txt")
    desk.commands(*[NOISE(4_500_000, "big")] * 8)
    assert stored(desk) <= desk.cap
    assert (desk.undo(), desk.undo(index=0), tree(desk.project)) == ({}, {}, before)


def test_a_run_that_fills_the_store_goes_before_the_small_ones(desk):
    desk.cap = 2_000_000
    desk.commands("echo 2 > a.txt")
    desk.sh(f"mkdir ../far; for n in 1 2; do {NOISE(480_000, '../far/$n')}; done; {NOISE(700_000, 'x')}")
    with desk.run() as run:
        desk.tool(run, "rm -r ../far", "../far")
        desk.command(run, NOISE(700_000, "x"))
    assert [it.expired for it in desk.history.runs("a")] == [False, False]
    desk.commands("touch b")
    assert [it.expired for it in desk.history.runs("a")] == [False, True, False]
    assert (desk.undo(index=0), desk.text("a.txt")) == ({}, "alpha\n")


@pytest.mark.parametrize("first", ["outer", "inner"])
def test_nested_projects_behave_as_two_chats_in_one_folder(desk, first):
    desk.sh("mkdir web")
    inner, before = Desk(desk.data, desk.project / "web"), tree(desk.project)
    inner.commands("true", chat="earlier")
    one, other = (desk, inner) if first == "outer" else (inner, desk)
    with one.run("one") as long, other.run("other") as short:
        long.before_command(int)
        inner.sh("echo 1 > early")
        other.command(short, f"echo 2 > {inner.project}/both")
        inner.sh("echo 1 > late")
    assert [os.path.basename(it) for it in one.undo("one")] == ["both"]
    assert os.listdir(inner.project) == ["both"]
    assert (other.undo("other"), tree(desk.project)) == ({}, before)
    inner.history.store.close()


@pytest.fixture
def branches(desk):
    desk.sh(f"git init -b main; mkdir old; echo 1 > old/x; echo b > b; git add .; {GIT} commit -m one")
    desk.sh(
        f"git switch -c other; git rm -r old; mkdir new; echo 2 | tee new/y a.txt; git add .; {GIT} commit -m two"
    )
    desk.sh("git switch main")


@pytest.mark.parametrize("is_job", [True, False])
@pytest.mark.parametrize("switch", ["git switch other", "git merge other"])
def test_a_branch_switched_in_a_terminal_is_not_the_agents(desk, branches, is_job, switch):
    with desk.run() as run:
        run.before_command(int)
        if is_job:
            run.watch_jobs()
            run.after_call()
        desk.sh(f"rm b; {switch}")
    if is_job:
        run.job_ended()
    assert [it.name for it in desk.history.changed_files(desk.history.runs("a"))] == ["b"]
    assert (desk.undo(), desk.text("a.txt"), desk.text("b")) == ({}, "2\n", "b\n")
    assert not (desk.project / "old").exists()


def test_uncommitted_work_that_a_switch_threw_away_comes_back(desk, branches):
    desk.sh("echo mine > a.txt")
    desk.commands("git switch -f other")
    assert ([*desk.undo()], desk.text("a.txt")) == (["a.txt"], "2\n")
    desk.sh("git switch main")
    assert (desk.undo(), desk.text("a.txt")) == ({}, "mine\n")


@pytest.mark.parametrize("script", ["echo 2 > a.txt", "rm a.txt"])
def test_a_killed_undo_leaves_no_temporary_file_and_can_be_finished(desk, script):
    before = tree(desk.project)
    desk.commands(script)
    after = tree(desk.project)
    assert elsewhere(desk, "os.replace = lambda *_, **__: os.kill(os.getpid(), 9)\ndesk.undo()").wait() == -9
    assert tree(desk.project) != after
    desk.history.runs("a")
    assert tree(desk.project) == after
    assert (desk.undo(), tree(desk.project)) == ({}, before)


def test_the_work_of_a_preview_grows_in_step_with_the_run(desk):
    def calls_for(count):
        desk.sh(f"mkdir {count}; cd {count}; seq {count} | xargs mkdir; for n in *; do mkfifo $n/p; done")
        desk.commands(
            f"mkdir to{count}; mv {count}/* to{count}; for n in to{count}/*; do git init -q --template= $n; done"
        )
        desk.commands(f"mv to{count} end{count}")
        with cProfile.Profile() as profile:
            desk.history.preview(desk.history.runs("a")[-1:])
        return sum(it.callcount for it in profile.getstats())

    assert calls_for(100) < 13 * calls_for(10)
