"""What comes from where undo does not look, or happens when it does not."""

import os
import time

import pytest

from tests.fakes.wire import Answer, call
from tests.waiting import until, until_clock_passes
from tests.workspace.undo.conftest import tree
from tests.workspace.undo.samples import GIT
from tuppence.workspace.git.index import tracked_in
from tuppence.workspace.undo.reading import ages


@pytest.fixture
def data(desk):
    desk.sh("echo '*.log' > .gitignore; mkdir ../data; echo rows > ../data/db; echo log > x.log")
    status = (desk.project / "x.log").stat()
    until_clock_passes(time.time() + ages.tick(status))  # so that these files are older than any command


@pytest.mark.parametrize(
    ("scripts", "name"),
    [
        (["mv ../data/db db.txt"], "db.txt"),
        (["mkdir new; mv ../data/db new/"], "new/db"),
        (["cp -p ../data/db db.txt; rm ../data/db"], "db.txt"),
        (["mv ../data/db db.txt", "echo more >> db.txt", "mv db.txt last"], "last"),
        (["mv ../data/db db.txt; echo more >> db.txt"], "db.txt"),
    ],
)
def test_a_file_moved_in_from_outside_is_left_and_listed(desk, data, scripts, name):
    if "; echo" in scripts[0] and not ages.birth(os.fsencode(desk.project), desk.project.stat()):
        pytest.skip("This file system keeps no birth times.")
    desk.commands(*scripts, "echo new > fresh")
    assert "only copy" in desk.undo()[name]
    assert desk.text(name).startswith("rows\n")
    assert not (desk.project / "fresh").exists()


@pytest.mark.parametrize(
    "script",
    [
        "mv a.txt b",
        "cp -p a.txt b",
        "mv a.txt b; echo more >> b",
        "mv x.log b",
        "cp -p ../data/db a.txt",
        "cp ../data/db b",
    ],
)
def test_an_old_file_whose_origin_is_known_is_still_undone(desk, data, script):
    before = tree(desk.project)
    desk.commands(script)
    assert (desk.undo(), tree(desk.project)) == ({}, before)


@pytest.mark.parametrize("place", [".", "inner"])
def test_what_git_tracks_is_covered_though_it_is_ignored(desk, place):
    desk.sh("git init; printf 'data/\n*.log\n' > .gitignore")
    desk.project /= place
    (desk.project / "data/deep").mkdir(parents=True)
    desk.sh("echo 1 | tee x.log data/deep/kept data/deep/loose")
    desk.commands("true")
    desk.sh(f"git add -f x.log data/deep/kept; {GIT} commit -m one; echo mine | tee x.log data/deep/kept")
    desk.commands("echo lost > x.log; rm -r data")
    assert desk.undo() == {}
    assert (desk.text("x.log"), desk.text("data/deep/kept")) == ("mine\n", "mine\n")


@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
@pytest.mark.parametrize(
    "form",
    ["true", "git add -N late", "git update-index --index-version 4", "git update-index --split-index"],
)
def test_every_form_of_index_is_read_and_a_damaged_one_does_no_harm(desk, hashes, form):
    names = {"n" * length for length in (*range(1, 10), 200)} | {"é", "z"}
    desk.sh(f"git init --object-format={hashes}; mkdir d; cd d; touch {' '.join(names)}; git add .")
    desk.sh(f"touch late; {form}; git add a.txt")
    top = os.fsencode(desk.project)
    assert tracked_in(top)[top + b"/d"] == set(map(os.fsencode, names))
    assert tracked_in(top)[top] - {b"late"} == {b"a.txt", b"d"}
    index = desk.project / ".git/index"
    whole = index.read_bytes()
    for length in range(0, len(whole), 37):
        index.write_bytes(whole[:length])
        assert tracked_in(top).keys() <= {top, top + b"/d"}


def test_a_jobs_deletions_are_undone_and_its_other_changes_listed(desk):
    desk.sh("echo b > b; echo c > c")
    with desk.run() as run:
        desk.command(run, "true")
        run.watch_jobs()
        desk.sh("rm a.txt; echo mine > c")
        desk.command(run, "echo more >> c")
    desk.commands("echo other > d", chat="b")
    desk.undo("b")
    desk.sh("echo job > b")
    run.job_ended()
    desk.sh("echo later > e")
    desk.commands("true", chat="b")
    assert {name: "background job" in why for name, why in desk.undo().items()} == {"b": True}
    assert [desk.text(name) for name in ("a.txt", "b", "c")] == ["alpha\n", "job\n", "mine\n"]


async def test_what_a_job_deletes_after_its_run_has_ended_comes_back(lab, server, project):
    if problem := lab.chat.shell.sandbox_problem():
        pytest.skip(problem)
    job = "(until [ -e go ]; do sleep 0.01; done; rm a.txt) &"
    server.script(Answer(calls=[call("shell", command=job)]), "Started.")
    await lab.send()
    (project / "go").touch()
    await until(lambda: not lab.chat.shell.jobs)
    report = await lab.chat.restore(await lab.app.undo.runs(lab.chat.info.id))
    assert ((project / "a.txt").read_text(), [item.name for item in report.left]) == ("alpha\n", ["go"])
