"""Keeps the store under its cap."""

from collections.abc import Iterable, Iterator

from tuppence.workspace.undo import journal
from tuppence.workspace.undo.listings import decode_listing
from tuppence.workspace.undo.owners import bury, time_of_death
from tuppence.workspace.undo.states import State
from tuppence.workspace.undo.store import Store

_TRIMMED_TO = 0.9  # of the cap, so that the next change does not trim again
_ROW_BYTES = 300


def has_room(store: Store, size: int) -> bool:
    """Whether that much more fits, once the runs that have ended give way."""
    if store.use() + size <= store.cap():
        return True
    held = set(_digests(_states_of(store, _split_runs(store)[0])))
    sizes = (store.number("SELECT size FROM contents WHERE digest = ?", digest) for digest in held)
    return sum(sizes) + size <= store.cap() / 2  # the other half is for the project's copy


def trim(store: Store, project: bytes) -> None:
    """Copies of other projects go first, as they can be made again. Then the oldest runs."""
    if store.use() <= store.cap():
        return
    goal = store.cap() * _TRIMMED_TO
    with store.writing():
        _sweep(store)
        if store.use() > goal:
            _drop_baselines(store, keep=project)
            _sweep(store)
        ended = _split_runs(store)[1]
        while ended and store.use() > goal:
            # A sweep reads everything, so as many runs go at a time as could at best free enough.
            excess = store.use() - goal
            while ended and excess > 0:
                states = set(_states_of(store, ended[:1]))
                excess -= sum(state.size + _ROW_BYTES for state in states if state)
                _expire(store, ended.pop(0))
            _sweep(store)
        if store.use() > store.cap():
            _drop_baselines(store)
            _sweep(store)
    store.shrink()


def clear(store: Store) -> None:
    """All but what running chats need."""
    with store.writing():
        for run in _split_runs(store)[1]:
            _expire(store, run)
        _drop_baselines(store)
        _sweep(store)
    store.shrink()


def drop_chats(store: Store, chats: Iterable[str]) -> list[bytes]:
    """Returns those of their projects whose copy other chats still use."""
    query = "SELECT id, project FROM runs WHERE chat = ?1 OR (chat > ?1 || '.' AND chat < ?1 || '/')"
    with store.writing():
        runs = dict(row for chat in chats for row in store.sql(query, chat))
        for run in runs:
            _expire(store, run)
            store.sql("DELETE FROM runs WHERE id = ?", run)
        for table in ("folders", "projects"):
            store.sql(f"DELETE FROM {table} WHERE project NOT IN (SELECT project FROM runs)")
    return [*{path for (path,) in store.sql("SELECT project FROM projects")}.intersection(runs.values())]


def scrub(store: Store) -> None:
    """Leave no byte of what was dropped."""
    with store.writing():
        _sweep(store)
        # SQLite blanks a deleted row, but not the traces that it left when it moved between pages.
        runs = store.sql("SELECT * FROM runs").fetchall()
        store.sql("DELETE FROM runs")
        for row in runs:
            store.sql(f"INSERT INTO runs VALUES ({', '.join('?' * len(row))})", *row)
    store.shrink()


def _split_runs(store: Store) -> tuple[list[int], list[int]]:
    """Those under way and those that have ended, the oldest first."""
    live: list[int] = []
    ended: list[int] = []
    for run, owner in store.sql("SELECT id, owner FROM runs WHERE NOT expired ORDER BY id").fetchall():
        (live if owner and time_of_death(store, owner) is None else ended).append(run)
    return live, ended


def _expire(store: Store, run: int) -> None:
    changed = store.sql("DELETE FROM steps WHERE run = ?", run).rowcount
    changed += store.sql("DELETE FROM calls WHERE abs(run) = ?", run).rowcount
    for (owner,) in store.sql("SELECT owner FROM runs WHERE id = ? AND owner != ''", run).fetchall():
        bury(store, owner)
    store.sql(
        "UPDATE runs SET expired = 1, owner = '' WHERE id = ?"
        if changed
        else "DELETE FROM runs WHERE id = ?",
        run,
    )


def _drop_baselines(store: Store, keep: bytes = b"") -> None:
    for table in ("folders", "projects"):
        store.sql(
            f"DELETE FROM {table} WHERE project != ? AND project NOT IN (SELECT project FROM calls)", keep
        )


def _sweep(store: Store) -> None:
    store.sql("DELETE FROM steps WHERE run = ? AND NOT EXISTS (SELECT 1 FROM calls)", journal.NO_RUN)
    runs = [run for (run,) in store.sql("SELECT DISTINCT run FROM steps")]
    needed = set(_digests(_states_of(store, runs)))
    for watch in journal.watches(store).values():
        needed.update(_digests(watch.before.values()))
    for (listing,) in store.sql("SELECT listing FROM folders"):
        needed.update(_digests(decode_listing(listing).states.values()))
    for digest in [digest for (digest,) in store.sql("SELECT digest FROM contents") if digest not in needed]:
        store.sql("DELETE FROM contents WHERE digest = ?", digest)


def _states_of(store: Store, runs: list[int]) -> Iterator[State | None]:
    return (state for step in journal.steps_of(store, runs) for state in (step.before, step.after))


def _digests(states: Iterable[State | None]) -> Iterator[bytes]:
    return (state.key for state in states if state)
