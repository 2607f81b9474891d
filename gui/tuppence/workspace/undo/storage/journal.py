"""The runs, each change that they made, and the calls that are under way."""

import time
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum

from msgspec import Struct, msgpack
from msgspec.structs import replace

from tuppence.workspace.undo.reading.branches import Branch, BranchReader
from tuppence.workspace.undo.reading.states import PathState, ancestors, is_within, state_at, status_of
from tuppence.workspace.undo.reports import RecordedRun
from tuppence.workspace.undo.storage.owners import time_of_death
from tuppence.workspace.undo.storage.store import Store

NO_RUN = 0  # marks an undo's own steps, so that a running command is not blamed for them
_MATTERS = "(expired OR ran_commands OR EXISTS (SELECT 1 FROM steps WHERE run = runs.id))"


class Doubt(IntEnum):
    """Why a change may not be the run's. The numbers are stored."""

    NONE = 0
    AFTER_CRASH = 1
    OVERTAKEN = 2
    BACKGROUND = 3
    SWITCHED = 4


class Step(Struct, frozen=True, array_like=True, gc=False):
    path: bytes
    before: PathState | None
    after: PathState | None
    doubt: Doubt = Doubt.NONE
    shared_by: tuple[int, ...] = ()  # the runs whose commands ran at that time, if several did
    moved_in: bool = False  # it is new here but older than the command, so it may be an only copy
    relinked: bool = False  # it has become another name of some other file, which a write would change too
    in_database: bool = False  # not a change: the state of one file of a database that changed
    branch: Branch | None = None  # on which it was made
    blob: bytes = b""  # git's id for `after`, if that was never seen because the command left the branch
    amends: int = 0  # of a user's step, the model's run that had last changed the path


class ComingChange(Struct, frozen=True):
    """What a tool is about to change."""

    trees: list[bytes]
    before: dict[bytes, PathState | None]
    last_step: int
    temp_prefix: str = ""  # of the temporary files that it writes beside them


class Call(Struct, frozen=True):
    run: int
    coming: ComingChange | None = None  # None for a command
    died: float | None = None
    started: float = 0
    folder: bytes = b""
    moves_head: bool = False  # the command itself asks git for another commit

    @property
    def is_job(self) -> bool:
        """A run's background jobs count as one long call, kept under the negative of the run's id."""
        return self.run < 0


_decode_step = msgpack.Decoder(Step).decode
_decode_coming = msgpack.Decoder(ComingChange).decode


def add_run(
    store: Store, chat: str, position: int, folder: bytes, title: str, owner: str, by_user: bool = False
) -> int:
    sql = "INSERT INTO runs (chat, position, project, title, started, owner, by_user) VALUES (?, ?, ?, ?, ?, ?, ?)"
    return store.number(f"{sql} RETURNING id", chat, position, folder, title, time.time(), owner, by_user)


def runs_of(store: Store, chat: str) -> list[RecordedRun]:
    """The chat's runs that changed files or ran commands, the oldest first."""
    columns = "id, position, project, title, started, ran_commands, partial, undone, expired, by_user"
    query = f"SELECT {columns}, left_branch, last_commit FROM runs WHERE chat = ? AND {_MATTERS} ORDER BY id"
    return [RecordedRun(*row[:5], *map(bool, row[5:10]), *row[10:]) for row in store.sql(query, chat)]


def undone_within(store: Store, batch: str) -> set[str]:
    """The batch's chats that have recorded runs, all of them undone."""
    within = f"chat > ?1 || '.' AND chat < ?1 || '/' AND {_MATTERS}"
    rows = store.sql(f"SELECT chat FROM runs WHERE {within} GROUP BY chat HAVING min(undone)", batch)
    return {chat for (chat,) in rows}


def steps_of(store: Store, runs: Iterable[int]) -> Iterator[Step]:
    """The steps of these runs, in the order in which they happened."""
    ids = ",".join(map(str, runs))
    rows = store.sql(f"SELECT step FROM steps WHERE run IN ({ids}) ORDER BY id")
    return (_decode_step(stored) for (stored,) in rows)


def amended_steps(store: Store, runs: Sequence[RecordedRun]) -> Iterator[tuple[int, Step]]:
    """The steps of these runs, and the user's reverts of them, each after the run that it counts for."""
    ids = {run.id for run in runs}
    listed = ",".join(map(str, ids))
    chats = f"SELECT chat FROM runs WHERE id IN ({listed})"
    users = f"SELECT id FROM runs WHERE by_user AND NOT undone AND chat IN ({chats})"
    undone = set(store.sql(f"SELECT run, path FROM undone_files WHERE run IN ({users})"))
    query = f"SELECT run, step FROM steps WHERE run IN ({listed}) OR run IN ({users}) ORDER BY id"
    for run, stored in store.sql(query):
        step = _decode_step(stored)
        if run in ids:
            yield run, step
        elif step.amends in ids and (run, step.path.removeprefix(runs[0].folder)) not in undone:
            yield step.amends, step


def steps_in_effect(store: Store, runs: Sequence[RecordedRun]) -> Iterator[tuple[int, Step]]:
    """As `amended_steps`, except at files that were undone one by one."""
    ids = ",".join(str(run.id) for run in runs)
    undone = set(store.sql(f"SELECT run, path FROM undone_files WHERE run IN ({ids})"))
    for run, step in amended_steps(store, runs):
        if not undone or (run, step.path.removeprefix(runs[0].folder)) not in undone:
            yield run, step


def last_step_at(store: Store, path: bytes) -> tuple[int, Step] | None:
    """The latest step of any run at `path`, with that run."""
    query = "SELECT run, step FROM steps WHERE run != ? AND instr(step, ?) ORDER BY id DESC"
    steps = ((run, _decode_step(stored)) for run, stored in store.sql(query, NO_RUN, path).fetchall())
    return next(((run, step) for run, step in steps if step.path == path), None)


def last_step(store: Store) -> int:
    return store.number("SELECT seq FROM sqlite_sequence WHERE name = 'steps'")


def add_step(store: Store, run: int, step: Step) -> None:
    store.sql("INSERT INTO steps (run, step) VALUES (?, ?)", run, msgpack.encode(step))


def started_calls(store: Store, folder: bytes) -> Iterator[Call]:
    query = "SELECT run, watch, owner, started, moves_head FROM calls WHERE project = ? AND started"
    for run, watch, owner, started, moves_head in store.sql(query, folder).fetchall():
        coming = watch and _decode_coming(watch)
        yield Call(run, coming, time_of_death(store, owner), started / 1e9, folder, bool(moves_head))


def end_call(store: Store, run: int) -> None:
    store.sql("DELETE FROM calls WHERE run = ?", run)


def coming_changes(store: Store) -> dict[int, ComingChange]:
    rows = store.sql("SELECT run, watch FROM calls WHERE watch IS NOT NULL")
    return {run: _decode_coming(coming) for run, coming in rows}


class Blame:
    """Records differences as steps of the running commands, or else jobs, unless another call made them."""

    def __init__(self, store: Store, calls: list[Call], since: int) -> None:
        self._store, self._calls, self._seen = store, calls, since
        self._others: dict[bytes, list[Step]] = {}
        self._branches = BranchReader()

    def record(self, differences: Iterable[Step]) -> None:
        """Call it within a transaction."""
        store = self._store
        for (stored,) in store.sql("SELECT step FROM steps WHERE id > ? ORDER BY id", self._seen):
            step = _decode_step(stored)
            self._others.setdefault(step.path, []).append(step)
        # A tool knows its own paths, whereas a command is blamed for whatever is left.
        tools = [] if self._calls[0].coming else coming_changes(store).values()
        paths = {path for coming in tools for path in coming.before}
        trees = {tree for coming in tools for tree in coming.trees}
        for difference in differences:
            path = difference.path
            if path not in paths and not (trees and trees.intersection(ancestors(path))):
                for step in self._not_recorded_by_others(difference):
                    self._add(step)
        self._seen = last_step(store)

    def record_git(self, news: Iterable[tuple[str, str]]) -> None:
        """Note the first branch that the commands left, and the last commit that they moved to."""
        for left, commit in news:
            for run in (call.run for call in self._calls if not call.is_job):
                self._store.sql(
                    "UPDATE runs SET left_branch = ? WHERE id = ? AND left_branch = ''", left, run
                )
                self._store.sql("UPDATE runs SET last_commit = ?1 WHERE id = ?2 AND ?1 != ''", commit, run)

    def _not_recorded_by_others(self, difference: Step) -> Iterator[Step]:
        path, before = difference.path, difference.before
        if difference.in_database:
            yield difference
            return
        if others := self._others.get(path):
            if all(before not in (other.before, other.after) for other in others):
                yield Step(path, before, others[0].before, Doubt.OVERTAKEN)
            before = others[-1].after
            if before != difference.after and state_at(path, before) == before:
                return  # the scan saw the path before the other call's last change
        if before != difference.after:
            yield replace(difference, before=before)

    def _add(self, step: Step) -> None:
        near = [call for call in self._calls if call.coming or is_within(step.path, call.folder)]
        calls = suspects = [call for call in near if not call.is_job] or near
        doubt = step.doubt
        # Restoring a deleted file loses nothing, so only an existing file needs its time checked.
        if any(call.died is not None for call in calls) and (status := status_of(step.path)):
            changed = max(status.st_ctime, status.st_mtime)
            calls = [call for call in calls if call.died is None or changed <= call.died]
            calls, doubt = calls or suspects, doubt if calls else Doubt.AFTER_CRASH
        if calls[0].is_job and (step.in_database or status_of(step.path)):
            doubt = Doubt.BACKGROUND
        runs = tuple(abs(call.run) for call in calls)
        branch = step.branch or self._branches.of(step.path)
        step = replace(step, doubt=doubt, shared_by=runs if runs[1:] else (), branch=branch)
        for run in runs:
            add_step(self._store, run, step)
