"""Remembers the settings that commands made, until the user accepts or deletes them."""

import asyncio
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from tuppence.app.changes.undo import UndoService
from tuppence.core.errors import TuppenceError
from tuppence.core.listeners import Listeners
from tuppence.core.text import well_formed
from tuppence.store.keys import StateKey
from tuppence.store.state import StateStore
from tuppence.workspace.disk.paths import shown
from tuppence.workspace.sandbox import set_aside
from tuppence.workspace.sandbox.set_aside import Contents

T = TypeVar("T")
_PATHS = StateKey("set_aside", list[bytes], [])  # bytes, since not every file name is text


class SetAside:
    def __init__(self, state: StateStore, undo: UndoService) -> None:
        self._state, self._undo = state, undo
        self.listeners: Listeners[[]] = Listeners()

    def add(self, paths: list[Path]) -> None:
        self._keep([*dict.fromkeys([*self._state.reread(_PATHS), *map(os.fsencode, paths)])])

    async def waiting_in(self, folder: Path) -> list[Path]:
        """The set-aside files that still exist here. A rename or an undo may have removed some."""
        inside = [
            path for it in self._state.get(_PATHS) if (path := Path(os.fsdecode(it))).is_relative_to(folder)
        ]
        return await asyncio.to_thread(lambda: [*filter(os.path.lexists, inside)]) if inside else []

    async def contents(self, path: Path) -> Contents | None:
        return await _on_disk(set_aside.contents_for_review, path)

    async def accept(self, path: Path, seen: Contents) -> None:
        await _on_disk(partial(set_aside.accept, seen=seen), path)
        self._forget(path)
        await self._undo.amend_run(path, set_aside.original(path))

    async def discard(self, path: Path) -> None:
        await _on_disk(set_aside.discard, path)
        self._forget(path)
        await self._undo.amend_run(path, None)

    def _forget(self, path: Path) -> None:
        self._keep([it for it in self._state.get(_PATHS) if it != os.fsencode(path)])

    def _keep(self, paths: list[bytes]) -> None:
        self._state.set(_PATHS, paths)
        self.listeners.tell()


def original_name(path: Path, folder: Path) -> str:
    """The name to show for a set-aside path: the one that it had before."""
    return well_formed(shown(set_aside.original(path), folder))


async def _on_disk(work: Callable[[Path], T], path: Path) -> T:
    try:
        return await asyncio.to_thread(work, path)
    except OSError as error:
        raise TuppenceError(
            f"{path.name} could not be used: {error.strerror}. Look at it in its folder."
        ) from None
