"""What each reader of a folder's lasting watch is told."""

import os
import sys
import threading
from pathlib import Path

import pytest

from tests.waiting import until
from tuppence.workspace.disk import inotify_queue
from tuppence.workspace.disk.folder_watch import ChangeFeed, FolderEvent

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has inotify.")


@pytest.fixture
def top(tmp_path):
    (tmp_path / "above/top/a/b").mkdir(parents=True)
    return tmp_path / "above/top"


def following(top):
    feed = ChangeFeed(top)
    assert all(feed.follow(folder) for folder, _, _ in os.walk(top))
    return feed


def test_each_reader_hears_once_of_what_changed_since_it_began(top):
    early = following(top)
    (top / "a/one").write_text("1")
    late = ChangeFeed(top)
    (top / "a/one").rename(top / "two")
    assert late.take() == {f"{top}/a": {"one": FolderEvent.GONE}, str(top): {"two": FolderEvent.RENAMED}}
    assert early.take() == {f"{top}/a": {"one": FolderEvent.NEW}, str(top): {"two": FolderEvent.RENAMED}}
    assert early.take() == late.take() == {}


def test_a_moved_folder_is_followed_under_its_new_path(top):
    feed = following(top)
    (top / "a").rename(top / "c")
    assert feed.follow(f"{top}/c/b")
    assert feed.take()[f"{top}/a/b"] == {"": FolderEvent.GONE}
    (top / "c/b/new").touch()
    assert feed.take() == {f"{top}/c/b": {"new": FolderEvent.NEW}}


def test_anything_may_have_changed_once_a_folder_above_is_replaced(top):
    feed = following(top)
    top.parent.rename(top.parent.with_name("old"))
    top.mkdir(parents=True)
    assert feed.take() is None
    assert feed.follow(str(top))
    (top / "new").touch()
    assert feed.take() == {str(top): {"new": FolderEvent.NEW}}


def test_anything_may_have_changed_after_a_flood(top):
    feed = following(top)
    with open(top / "x", "wb", 0) as one, open(top / "y", "wb", 0) as other:
        for _ in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) // 2 + 1):
            one.write(b"."), other.write(b".")
    assert feed.take() is None
    assert feed.take() == {}


def test_what_cannot_be_heard_is_not_followed(top, monkeypatch):
    feed = ChangeFeed(top)
    (top / "link").symlink_to("a")
    assert not any(map(feed.follow, (f"{top}/link", f"{top}/missing", "/proc/sys")))
    monkeypatch.setattr(inotify_queue, "_most_watches", lambda: 0)
    assert not feed.follow(str(top))


def test_a_waiting_reader_wakes_although_another_took_the_event(top):
    feed, other = following(top), ChangeFeed(top)
    waiting = threading.Thread(target=feed.wait, args=[600], daemon=True)
    waiting.start()
    (top / "new").touch()
    assert other.take()
    waiting.join()
    assert feed.take()


async def test_the_watch_ends_with_its_last_reader(top):
    def is_watched():
        notes = (inotify_notes(it) for it in Path("/proc/self/fdinfo").iterdir())
        return any(f" ino:{top.stat().st_ino:x} " in it for it in notes)

    feed, other = following(top), ChangeFeed(top)
    del feed
    assert is_watched()
    del other
    await until(lambda: not is_watched())


def inotify_notes(file):
    try:
        return file.read_text()
    except OSError:
        return ""
