"""Follows a project to its new folder."""

from msgspec import msgpack
from msgspec.structs import replace

from tuppence.workspace.undo.reading.states import is_within
from tuppence.workspace.undo.storage.journal import Step
from tuppence.workspace.undo.storage.store import Store

_RUNS = "SELECT id FROM runs WHERE project = ?"


def move_project(store: Store, old: bytes, new: bytes) -> None:
    """Safe whatever `new` holds, since undo leaves each file that is not as its run left it."""
    with store.session(), store.writing():
        for id, stored in store.sql(f"SELECT id, step FROM steps WHERE run IN ({_RUNS})", old).fetchall():
            step = msgpack.decode(stored, type=Step)
            if is_within(step.path, old):
                moved = replace(step, path=new + step.path.removeprefix(old))
                store.sql("UPDATE steps SET step = ? WHERE id = ?", msgpack.encode(moved), id)
        # What a call did just before a crash can no longer be told from what the move did.
        store.sql("UPDATE runs SET partial = 1 WHERE id IN (SELECT run FROM calls WHERE project = ?)", old)
        for table in ("calls", "folders", "checkouts", "projects"):
            store.sql(f"DELETE FROM {table} WHERE project = ?", old)
        store.sql("UPDATE runs SET project = ? WHERE project = ?", new, old)
