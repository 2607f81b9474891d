"""What commands dropped in a folder's repositories, for the user to bring back or forget."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from tuppence.app.changes.undo import UndoService
from tuppence.core.errors import TuppenceError
from tuppence.core.text import well_formed
from tuppence.workspace.git import dropped
from tuppence.workspace.git.config import repository_top

T = TypeVar("T")


class DroppedWork(Struct, frozen=True):
    top: Path
    item: dropped.Dropped

    async def bring_back(self) -> str:
        """Says under which name."""
        return well_formed(await _with_git(lambda: dropped.bring_back(self.top, self.item)))

    async def forget(self) -> None:
        await _with_git(lambda: dropped.forget(self.top, self.item))


async def dropped_work(folder: Path, undo: UndoService) -> list[DroppedWork]:
    """The latest first."""

    def find() -> list[DroppedWork]:
        tops = filter(
            None, dict.fromkeys(map(repository_top, [*undo.history().checkouts_in(folder), folder]))
        )
        found = {
            it.ref: DroppedWork(top, it) for top in tops for it in dropped.dropped_in(top)
        }  # worktrees share refs
        return sorted(found.values(), key=lambda it: -it.item.when)

    return await _with_git(find)


async def _with_git(work: Callable[[], T]) -> T:
    try:
        return await asyncio.to_thread(work)
    except OSError as error:
        raise TuppenceError(f"Git could not do that: {error}. Mend the cause and try again.") from None
