"""Lets file tools see /tmp as a chat's sandboxed commands do."""

import os
from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from tuppence.core.errors import ToolError
from tuppence.workspace.disk.paths import relative
from tuppence.workspace.disk.pinning import link_target

_TMP = Path("/tmp")
_MOST_LINKS = 40


class TempFolder:
    def __init__(self, path: Path, project: Path, mount_ways: Collection[Path]) -> None:
        """`mount_ways` are the entries that the sandbox made in it, to show real folders under /tmp."""
        self.path, self._project, self._mount_ways = path, project, mount_ways

    def holds(self, path: Path) -> bool:
        """For a resolved path."""
        return relative(path, self.path) is not None

    def locate(self, named: str) -> str:
        """Where an absolute path leads. Links in this folder are read as a command would read them."""
        for _ in range(_MOST_LINKS):
            if not self._is_meant(path := Path(named)):
                return named
            names, place = path.parts[2:], _TMP
            for at, name in enumerate(names, 1):
                if name == "..":
                    named = str(place.parent.joinpath(*names[at:]))
                    break
                place /= name
                with suppress(OSError):
                    named = str(place.parent.joinpath(link_target(str(self._real(place))), *names[at:]))
                    break
            else:
                return str(self._real(place))
        raise ToolError(f"{named} leads through a loop of links.")

    def _real(self, path: Path) -> Path:
        return self.path / path.relative_to(_TMP)

    def _is_meant(self, path: Path) -> bool:
        """The system's /tmp is meant for the project, and where more of the path exists there than here."""
        if not path.is_relative_to(_TMP) or path.is_relative_to(self._project):
            return False
        steps = list(takewhile(lambda it: it.name != "..", [*reversed(path.parents), path][2:]))
        return _depth(steps, lambda it: self._has(self._real(it))) >= _depth(steps, os.path.lexists)

    def _has(self, path: Path) -> bool:
        return path not in self._mount_ways and os.path.lexists(path)


def _depth(steps: list[Path], exists: Callable[[Path], bool]) -> int:
    return max((at for at, step in enumerate(steps, 1) if exists(step)), default=0)
