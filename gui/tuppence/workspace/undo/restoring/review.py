"""Turns changes into diffs to show."""

from tuppence.core.actions import FileDiff
from tuppence.core.secrets import Masker
from tuppence.workspace.content.diffs import file_diff, masked_diff
from tuppence.workspace.disk.protected import is_private_key, is_secret_path
from tuppence.workspace.disk.textfile import text_in
from tuppence.workspace.undo.reading.states import PathKind, PathState
from tuppence.workspace.undo.reports import Review
from tuppence.workspace.undo.restoring.plan import PathChange
from tuppence.workspace.undo.storage.store import Store

_LARGEST_COMPARED = 1_000_000


def review(store: Store, change: PathChange, name: str, masker: Masker) -> Review:
    old, new = change.old, change.new
    remark = "new" if not old else "deleted" if not new else ""
    if old and new and old.kind is new.kind and old.mode != new.mode:
        remark = f"mode {old.mode:o} → {new.mode:o}"
    try:
        before = _text(store, old, name)
        diff = masked_diff(file_diff(name, before, _text(store, new, name)), before, masker)
    except _UnshownError as why:
        return Review(FileDiff(name, (), 0, 0), f"{remark}, {why}" if remark else str(why))
    return Review(diff, remark)


class _UnshownError(Exception):
    pass


def _text(store: Store, state: PathState | None, name: str) -> str:
    if not state or (state.kind is PathKind.FOLDER and not state.gap):
        return ""
    if state.gap:
        raise _UnshownError("no copy")
    if state.kind is PathKind.LINK:
        return f"link to {state.key.decode(errors='replace')}\n"
    if state.size > _LARGEST_COMPARED:
        raise _UnshownError(f"over {_LARGEST_COMPARED // 1_000_000} MB")
    if (content := store.content(state.key)) is None:
        raise _UnshownError("damaged copy")
    if is_secret_path(name.split("/")) or is_private_key(content):
        raise _UnshownError("secret")
    if (text := text_in(content)) is None:
        raise _UnshownError("binary")
    return text
