"""Which changes the user is shown. Undo also takes back the others, where it can."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from tuppence.workspace.git.config import repository_top
from tuppence.workspace.git.index import tracked_in
from tuppence.workspace.undo.reading.states import Gap, ancestors, is_open_folder
from tuppence.workspace.undo.restoring.plan import PathChange

_BYTECODE = re.compile(rb"(.+)[/\\]__pycache__[/\\]([^./\\]+)\.[^/\\]+\.pyc|(.+)[/\\]([^/\\]+)\.pyc")


def without_output(changes: Collection[PathChange]) -> list[PathChange]:
    """Leave out what a tool can make again, and the folders that were made only to hold it."""
    output = {it.path for it in changes if _is_output(it)}
    if not output:
        return list(changes)
    holders = {parent for path in output for parent in ancestors(path)}
    rest = [it for it in changes if it.path not in output]
    mere_holders = {it.path for it in rest if it.path in holders and is_only_folder(it)}
    needed = {parent for it in rest if it.path not in mere_holders for parent in ancestors(it.path)}
    return [it for it in rest if it.path not in mere_holders or it.path in needed]


def is_only_folder(change: PathChange) -> bool:
    return all(state is None or is_open_folder(state) for state in (change.old, change.new))


def _is_output(change: PathChange) -> bool:
    is_rebuildable = all(it.gap is Gap.REBUILDABLE for it in (change.old, change.new) if it)
    return is_rebuildable or (_has_source(change.path) and not _is_tracked(change.path))


def _has_source(path: bytes) -> bool:
    """Whether it is compiled Python that can be compiled again."""
    named = _BYTECODE.fullmatch(path) if path.endswith(b".pyc") else None
    return bool(named and os.path.isfile(os.path.join(*filter(None, named.groups())) + b".py"))


def _is_tracked(path: bytes) -> bool:
    folder, name = os.path.split(path)
    top = repository_top(Path(os.fsdecode(folder)))
    return bool(top and name in tracked_in(os.fsencode(top)).get(folder, ()))
