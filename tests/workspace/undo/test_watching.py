"""A scan that passes by the folders without events finds all that a full scan finds."""

import errno
import mmap
import os
import random
import shutil
import sys
import time
import weakref
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from tests.waiting import until_clock_passes
from tuppence.store.locks import FileLock
from tuppence.workspace.disk import inotify_queue
from tuppence.workspace.disk.folder_watch import FolderUse
from tuppence.workspace.undo.history import History
from tuppence.workspace.undo.reading import ages
from tuppence.workspace.undo.recorder import Recorder
from tuppence.workspace.undo.scanning import baseline, scan

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has inotify.")

CACHE_TAG = "Signature: 8a477f597d28d172789f06886806bc55"


@pytest.fixture
def uses(desk, monkeypatch):
    """The project counts as large, and no file as too new to trust, so that only events lead to a visit."""
    monkeypatch.setattr(baseline, "FEWEST_WATCHED", 1)
    monkeypatch.setattr(ages, "tick", lambda _: 0)
    run_script = desk.sh

    def in_a_new_tick(script):
        until_clock_passes(time.time() + 0.011)
        run_script(script)

    desk.sh = in_a_new_tick
    for name in ("a/b/c", "a/d", "e/f"):
        (desk.project / name).mkdir(parents=True)
        (desk.project / name / "x").write_text(name)
    return [FolderUse.begin(desk.project.resolve())]


@pytest.fixture
def visits(monkeypatch):
    found, visit = [], scan.Scan._visit
    monkeypatch.setattr(scan.Scan, "_visit", lambda it, *more: found.append(more[0]) or visit(it, *more))
    return found


class Meddler:
    """Changes a project in every way, some of which send no event to the file's folder."""

    def __init__(self, project, outside, seed, held):
        self.project, self.outside, self.random, self.held = project, outside, random.Random(seed), held
        self.links, self.open_files = [], []
        outside.mkdir()

    def act(self):
        with suppress(OSError, IndexError, ValueError):
            self.random.choice([it for name, it in vars(Meddler).items() if name.startswith("do_")])(self)

    def pick(self, is_kind):
        paths = sorted(it for it in self.project.rglob("*") if not it.is_symlink() and is_kind(it))
        return self.random.choice(paths)

    def place(self):
        folder = self.pick(Path.is_dir) if self.random.random() < 0.8 else self.project
        return folder / self.random.choice("abcxy")

    def spare(self):
        return self.outside / str(self.random.random())

    def text(self):
        return b"%d" % self.random.randrange(10**9) + b"." * self.random.randrange(5)

    def grow(self, path):
        """The size changes, so the stamp does even within one tick of the clock."""
        with open(path, "ab") as file:
            file.write(self.text())

    def do_write(self):
        self.grow(self.pick(Path.is_file))

    def do_create(self):
        self.grow(self.place())

    def do_make_folders(self):
        (folder := self.place() / "a/b").mkdir(parents=True)
        self.grow(folder / "x")

    def do_make_cache(self):
        (folder := self.place()).mkdir()
        (folder / "CACHEDIR.TAG").write_text(CACHE_TAG)

    def do_delete(self):
        self.pick(Path.is_file).unlink()

    def do_delete_folder(self):
        shutil.rmtree(self.pick(Path.is_dir))

    def do_move(self):
        self.pick(Path.exists).rename(self.place())

    def do_move_out(self):
        self.pick(Path.exists).rename(self.spare())

    def do_move_in(self):
        self.random.choice(sorted(self.outside.iterdir())).rename(self.place())

    def do_swap_for_a_copy(self):
        (folder := self.pick(Path.is_dir)).rename(old := self.spare())
        shutil.copytree(old, folder, symlinks=True)

    def do_replace_the_top(self):
        if self.random.random() < 0.3:
            self.project.rename(old := self.spare())
            shutil.copytree(old, self.project, symlinks=True)

    def do_chmod(self):
        self.pick(Path.exists).chmod(self.random.choice([0o700, 0o750, 0o755]))

    def do_symlink(self):
        self.place().symlink_to("nowhere")

    def do_link(self):
        os.link(self.pick(Path.is_file), link := self.random.choice([self.spare(), self.place()]))
        self.links.append(link)

    def do_write_through_a_link(self):
        self.grow(self.random.choice(self.links))

    def do_write_through_a_passing_link(self):
        os.link(self.pick(Path.is_file), link := self.spare())
        self.grow(link)
        link.unlink()

    def do_open(self):
        self.open_files.append(self.held.enter_context(self.pick(Path.is_file).open("ab", 0)))

    def do_write_to_an_open_file(self):
        self.random.choice(self.open_files).write(self.text())

    def do_ignore(self):
        self.place().with_name(".gitignore").write_text(self.random.choice(["x\n", "a/\n\n", "!x\n*\n\n"]))


def states(recorder):
    return {path: it.states for path, it in recorder.tracked.baseline.listings.items()}


@pytest.mark.parametrize("seed", range(6))
def test_it_agrees_with_a_full_scan_whatever_happens(desk, uses, tmp_path, seed):
    full = History(tmp_path / "full", [], lambda: 10**9, FileLock)
    (tracked := full.tracked(desk.project)).baseline.lookout = lambda: None
    with ExitStack() as held, desk.run() as run:
        held.callback(full.store.close)
        meddler, other = (
            Meddler(desk.project, tmp_path / "outside", seed, held),
            Recorder(tracked, "a", 1, "Go"),
        )
        for turn in range(40):
            for _ in range(meddler.random.randrange(4)):
                meddler.act()
            for recorder in (run, other):
                recorder.after_call() if turn % 2 else recorder.before_command(lambda _: None)
            assert states(run) == states(other), turn
        other.finish()


def test_a_command_visits_only_the_folders_on_the_way_to_its_changes(desk, uses, visits):
    with desk.run() as run:
        desk.command(run, "true")
        visits.clear()
        desk.command(run, "true")
        assert not visits
        desk.command(run, "echo more >> a/d/x")
    assert [os.path.relpath(os.fsdecode(it), desk.project) for it in visits] == [".", "a", "a/d"]
    assert desk.undo() == {}
    assert desk.text("a/d/x") == "a/d"


@pytest.mark.parametrize("stays", ["map", "file", "nothing"])
def test_what_the_user_wrote_through_a_map_is_what_undo_brings_back(desk, uses, stays):
    path = desk.project / "a/d/x"
    os.utime(path, (1, 1))
    with ExitStack() as held, desk.run() as run:
        file = held.enter_context(path.open("r+b"))
        mapped = held.enter_context(mmap.mmap(file.fileno(), 0))
        desk.command(run, "true")
        desk.command(run, "true")
        mapped[:] = b"new"
        if not path.stat().st_mtime > 1:
            pytest.skip("This file system keeps no time for such a write.")
        if stays != "map":
            mapped.close()
        if stays != "file":
            file.close()
        desk.command(run, "rm a/d/x")
    desk.undo()
    assert desk.text("a/d/x") == "new"


@pytest.mark.parametrize("is_watched", [True, False])
def test_a_second_write_to_a_mapped_page_is_seen_although_it_changes_no_time(desk, uses, is_watched):
    del uses[is_watched:]
    with (desk.project / "a/d/x").open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[:] = b"one"
        desk.commands("true", "true")
        mapped[:] = b"two"
    desk.commands("rm a/d/x")
    desk.undo()
    assert desk.text("a/d/x") == "two"


def test_a_tools_output_gets_a_copy_once_git_tracks_it(desk, uses):
    desk.sh(f"mkdir a/d/out && echo '{CACHE_TAG}' > a/d/out/CACHEDIR.TAG && git init")
    desk.commands("true", "true")
    desk.sh("git add a/d/out")
    desk.commands("rm -r a/d/out")
    desk.undo()
    assert desk.text("a/d/out/CACHEDIR.TAG").startswith(CACHE_TAG)


def test_nothing_is_lost_in_a_flood(desk, uses):
    with desk.run() as run:
        desk.command(run, "true")
        with open(desk.project / "1", "wb", 0) as one, open(desk.project / "2", "wb", 0) as other:
            for _ in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) // 2 + 1):
                one.write(b"."), other.write(b".")
        (desk.project / "e/f/mine").write_text("mine")
        desk.command(run, "rm e/f/mine")
    desk.undo()
    assert desk.text("e/f/mine") == "mine"


@pytest.mark.parametrize("lack", ["queues", "watches", "share", "local disk"])
def test_every_folder_is_visited_where_there_can_be_no_watch(desk, uses, visits, monkeypatch, lack):
    owner, name, answer = {
        "queues": (inotify_queue._system(), "inotify_init1", -1),
        "watches": (inotify_queue.InotifyQueue, "add", -errno.ENOSPC),
        "share": (inotify_queue, "_most_watches", 0),
        "local disk": (inotify_queue, "is_on_local_disk", False),
    }[lack]
    monkeypatch.setattr(owner, name, lambda *_: answer)
    desk.commands("true", "true")
    visits.clear()
    desk.commands("echo more >> a/d/x")
    assert len(visits) == 2 * 7
    desk.undo()
    assert desk.text("a/d/x") == "a/d"


def test_the_watches_end_when_no_chat_uses_the_folder(desk, uses):
    desk.commands("true")
    lookout = weakref.ref(desk.history.tracked(desk.project).baseline.lookout())
    assert lookout()
    uses.clear()
    assert not lookout()
