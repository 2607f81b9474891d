"""Loads the agents, commands and skills of a project, off the window's thread."""

import asyncio
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tuppence.definitions.kinds import Library
    from tuppence.definitions.library import Librarian


class LibraryService:
    def __init__(self, config_folder: Path) -> None:
        self._config_folder = config_folder
        self._loading: dict[Path | None, asyncio.Future[Library]] = {}

    async def load(self, project: Path | None) -> "Library":
        """Callers that ask at the same moment, as a batch's items do, share one read of the disk."""
        if project not in self._loading or self._loading[project].done():
            self._loading[project] = asyncio.ensure_future(
                asyncio.to_thread(lambda: self._librarian.load(project))
            )
        return await asyncio.shield(self._loading[project])

    @cached_property
    def _librarian(self) -> "Librarian":
        from tuppence.definitions.library import Librarian  # not at launch

        return Librarian(self._config_folder)
