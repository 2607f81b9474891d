"""Keeps the records true when the user moves a project, or renames or deletes what a run made."""

from msgspec import msgpack
from msgspec.structs import replace

from tuppence.workspace.undo.reading.states import is_within
from tuppence.workspace.undo.storage.journal import Step, add_step, last_step_at, steps_of
from tuppence.workspace.undo.storage.store import Store

_RUNS = "SELECT id FROM runs WHERE project = ?"


def move_folder(store: Store, old: bytes, new: bytes) -> None:
    """Point the records at `new`. That is safe, since undo leaves any file that differs from its record."""
    with store.session(), store.writing():
        for id, stored in store.sql(f"SELECT id, step FROM steps WHERE run IN ({_RUNS})", old).fetchall():
            step = msgpack.decode(stored, type=Step)
            if is_within(step.path, old):
                moved = replace(step, path=new + step.path.removeprefix(old))
                store.sql("UPDATE steps SET step = ? WHERE id = ?", msgpack.encode(moved), id)
        # A crashed call's last changes can no longer be told apart from the move.
        store.sql("UPDATE runs SET partial = 1 WHERE id IN (SELECT run FROM calls WHERE project = ?)", old)
        for table in ("calls", "folders", "checkouts", "projects"):
            store.sql(f"DELETE FROM {table} WHERE project = ?", old)
        store.sql("UPDATE runs SET project = ? WHERE project = ?", new, old)


def amend_run(store: Store, old: bytes, new: bytes | None) -> None:
    """Record the renaming of `old`, or with None its deletion, as part of the run that last changed it."""
    with store.session(), store.writing():
        if not (found := last_step_at(store, old)):
            return
        run, last = found
        states = {step.path: step.after for step in steps_of(store, [run]) if not step.in_database}
        moved = [(path, state) for path, state in states.items() if state and is_within(path, old)]
        steps = [Step(path, state, None) for path, state in moved]
        if new:
            steps += (Step(to := new + path.removeprefix(old), states.get(to), it) for path, it in moved)
        for step in steps:
            for each in last.shared_by or [run]:
                add_step(store, each, replace(step, doubt=last.doubt, shared_by=last.shared_by))
