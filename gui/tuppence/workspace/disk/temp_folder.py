"""Lets file tools see /tmp as a chat's sandboxed commands do."""

import os
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from tuppence.core.errors import ToolError
from tuppence.workspace.disk.paths import relative
from tuppence.workspace.disk.pinning import link_target

_TMP = Path("/tmp")
_MOST_LINKS = 40

# Those that commands see as /tmp, each with what the sandbox made in it to show real folders there.
TEMP_FOLDERS: dict[str, set[Path]] = {}


def temp_folder_of(path: Path | str) -> str | None:
    return next((it for it in tuple(TEMP_FOLDERS) if f"{path}/".startswith(f"{it}/")), None)


def as_commands_see(text: str) -> str:
    """`text` with /tmp in place of each temp folder's real path."""
    for folder in tuple(TEMP_FOLDERS):
        text = text.replace(folder, "/tmp")
    return text


class TempFolder:
    def __init__(self, project: Path, make: Callable[[], Path | None] = lambda: None) -> None:
        """`make` is called when a tool names /tmp. It gives None if commands have no /tmp of their own."""
        self._project, self._make = project, make
        self._path: Path | None = None

    def holds(self, path: Path) -> bool:
        """For a resolved path."""
        return self._path is not None and relative(path, self._path) is not None

    def locate(self, named: str, *, follow: bool = True) -> str:
        """Where an absolute path leads. Links in this folder are read as a command would read them."""
        if not (named.startswith("/tmp") and self._may_be_meant(Path(named))):
            return named
        self._path = self._make()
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
                    if follow or names[at:]:
                        named = str(place.parent.joinpath(link_target(str(self._real(place))), *names[at:]))
                        break
            else:
                return str(self._real(place))
        raise ToolError(f"{named} leads through a loop of links.")

    def _real(self, path: Path) -> Path:
        assert self._path
        return self._path / path.relative_to(_TMP)

    def _may_be_meant(self, path: Path) -> bool:
        return relative(path, _TMP) is not None and relative(path, self._project) is None

    def _is_meant(self, path: Path) -> bool:
        """The system's /tmp is meant for the project, and where more of the path exists there than here."""
        if not (self._path and self._may_be_meant(path)):
            return False
        steps = list(takewhile(lambda it: it.name != "..", [*reversed(path.parents), path][2:]))
        return _depth(steps, lambda it: self._has(self._real(it))) >= _depth(steps, os.path.lexists)

    def _has(self, path: Path) -> bool:
        return path not in TEMP_FOLDERS.get(str(self._path), ()) and os.path.lexists(path)


def _depth(steps: list[Path], exists: Callable[[Path], bool]) -> int:
    return max((at for at, step in enumerate(steps, 1) if exists(step)), default=0)
