"""Recognises the changes that git made when someone switched branch or pulled."""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from tuppence.workspace.disk.files import content_of
from tuppence.workspace.git.config import git_folders
from tuppence.workspace.git.index import IndexEntry, entries_in, hash_size_in, is_blob
from tuppence.workspace.undo.reading.states import PathKind, PathState, ancestors, is_open_folder, status_of
from tuppence.workspace.undo.storage.journal import Doubt, Step
from tuppence.workspace.undo.storage.listings import stamp_of
from tuppence.workspace.undo.storage.store import Store


class _Mark(NamedTuple):
    """A checkout's HEAD, reflog and index at the time of one scan."""

    head: bytes
    log_size: int
    index_stamp: int


class Checkouts:
    """The git checkouts that one scan meets, and their state at the scan before."""

    def __init__(self, store: Store, folder: bytes) -> None:
        self._store, self._folder = store, folder
        rows = store.sql("SELECT top, head, log_size, index_stamp FROM checkouts WHERE project = ?", folder)
        self._marks = {top: _Mark(*mark) for top, *mark in rows}
        self._fresh: dict[bytes, tuple[_Mark, bytes]] = {}
        self._moves: dict[bytes, _Move | None] = {}

    def note(self, top: bytes) -> None:
        """Note a checkout's state. Call it before scanning the checkout's files."""
        own = _folders(top)[0]
        log, index = (status_of(os.fsencode(own / name)) for name in ("logs/HEAD", "index"))
        mark = _Mark(content_of(own / "HEAD"), log.st_size if log else 0, stamp_of(index) if index else 0)
        if mark != self._marks.get(top):
            self._fresh[top] = mark, content_of(own / "index")

    def save(self) -> None:
        """Call it within a transaction."""
        for top, (mark, index) in self._fresh.items():
            self._store.sql(
                "REPLACE INTO checkouts VALUES (?, ?, ?, ?, ?, ?)", self._folder, top, *mark, index
            )

    def without_gits_changes(self, steps: Iterable[Step], old_stamps: dict[bytes, int]) -> Iterator[Step]:
        for step in steps:
            top = next(filter(self._marks.get, ancestors(step.path)), None) if self._marks else None
            move = top and self._move(top)
            if not (move and move.replaces(step, old_stamps.get(step.path))):
                yield step
            elif not move.leads_to(step):
                yield replace(step, doubt=Doubt.OVERTAKEN)

    def _move(self, top: bytes) -> "_Move | None":
        if top not in self._moves:
            self._moves[top] = None
            if _has_moved(_folders(top)[0], self._marks[top]):
                query = "SELECT entries FROM checkouts WHERE project = ? AND top = ?"
                for (index,) in self._store.sql(query, self._folder, top).fetchall():
                    self._moves[top] = _Move(self._store, top, index)
        return self._moves[top]


class _Move:
    """A checkout's move to another commit, known from its earlier and its present index."""

    def __init__(self, store: Store, top: bytes, earlier: bytes) -> None:
        own, common = _folders(top)
        self._store, size = store, hash_size_in(common)
        self._old, self._new = (
            {os.path.normpath(os.path.join(top, it.path)): it for it in entries_in(index, size)}
            for index in (earlier, content_of(own / "index"))
        )

    def replaces(self, step: Step, old_stamp: int | None) -> bool:
        """Whether git changed this path. Uncommitted work does not count, since only undo can restore it."""
        if not any(state and state.kind is not PathKind.FOLDER for state in (step.before, step.after)):
            return step.path in self._made_or_removed_folders
        old, new = self._old.get(step.path), self._new.get(step.path)
        is_same = (old and (old.id, old.mode)) == (new and (new.id, new.mode))
        return not is_same and self._agrees(old, step.before, old_stamp)

    def leads_to(self, step: Step) -> bool:
        status = status_of(step.path)
        return self._agrees(self._new.get(step.path), step.after, stamp_of(status) if status else None)

    @cached_property
    def _made_or_removed_folders(self) -> set[bytes]:
        old, new = ({it for path in index for it in ancestors(path)} for index in (self._old, self._new))
        return old ^ new

    def _agrees(self, entry: IndexEntry | None, state: PathState | None, stamp: int | None) -> bool:
        if not (entry and state) or is_open_folder(state):
            return not entry and (not state or is_open_folder(state))
        if stamp == hash(entry.status):
            return True
        content = state.key if state.kind is PathKind.LINK else self._store.content(state.key)
        return content is not None and is_blob(entry.id, content)


def _has_moved(own: Path, mark: _Mark) -> bool:
    """Whether HEAD has moved since `mark`. Making a commit does not count, since it changes no file."""
    if not (log := content_of(own / "logs/HEAD")):
        return content_of(own / "HEAD") != mark.head
    for line in log[mark.log_size :].splitlines():
        ids, _, reason = line.partition(b"\t")
        if len(set(ids.split()[:2])) == 2 and not reason.startswith(b"commit"):
            return True
    return False


def _folders(top: bytes) -> tuple[Path, Path]:
    return git_folders(Path(os.fsdecode(top), ".git"))
