"""Where agents, commands and skills are kept: by Tuppence, and by three other programs."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from msgspec import Struct

from tuppence.core.resources import resource


class Flavour(StrEnum):
    TUPPENCE = "Tuppence"
    KNOSH = "Knosh"
    OPENCODE = "OpenCode"
    CLAUDE = "Claude Code"


class DefinitionScope(StrEnum):
    BUNDLED = "bundled"
    USER = "user"
    PROJECT = "project"


class DefinitionSource(Struct, frozen=True):
    folder: Path
    flavour: Flavour
    scope: DefinitionScope


_CLAUDES = {".agents": Flavour.CLAUDE, ".claude": Flavour.CLAUDE}
_IN_HOME = _CLAUDES | {".config/opencode": Flavour.OPENCODE, ".config/knosh": Flavour.KNOSH}
_IN_PROJECT = _CLAUDES | {".opencode": Flavour.OPENCODE, ".tuppence": Flavour.TUPPENCE}
_MOST_DEPTH = 6
_MOST_FOLDERS = 5_000  # links can lead in circles, or to the whole disk


def sources(kind: str, config_folder: Path, project: Path | None) -> list[DefinitionSource]:
    """The folders for "agents", "commands" or "skills". Files in later folders win."""
    home = Path.home()
    roots = [(resource(""), Flavour.TUPPENCE, DefinitionScope.BUNDLED)]
    roots += [(home / name, flavour, DefinitionScope.USER) for name, flavour in _IN_HOME.items()]
    roots += [(config_folder, Flavour.TUPPENCE, DefinitionScope.USER)]
    for folder in repository_folders(project) if project else ():
        if folder != home:
            roots += [(folder / name, it, DefinitionScope.PROJECT) for name, it in _IN_PROJECT.items()]
    return [
        DefinitionSource(folder, flavour, scope)
        for root, flavour, scope in roots
        if root.is_dir() and (root.name != ".agents" or kind == "skills")
        for folder in _folders(root, flavour, kind)
    ]


def repository_folders(project: Path) -> list[Path]:
    """From the repository's root down to the project."""
    folders = [project, *project.parents]
    depth = next((index for index, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    return folders[depth::-1]


def markdown_files(folder: Path) -> Iterator[os.DirEntry[str]]:
    return _files_below(folder, 0, iter(range(_MOST_FOLDERS)))


def _files_below(folder: Path, depth: int, visits: Iterator[int]) -> Iterator[os.DirEntry[str]]:
    if next(visits, None) is None:
        return
    try:
        found = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return
    for entry in found:
        if entry.name.startswith(".") or entry.name == "node_modules":
            continue
        with suppress(OSError):  # a link that loops, or leads into a closed folder
            if entry.name.lower().endswith(".md") and entry.is_file():
                yield entry
            elif depth < _MOST_DEPTH and entry.is_dir():
                yield from _files_below(Path(entry.path), depth + 1, visits)


def _folders(root: Path, flavour: Flavour, kind: str) -> list[Path]:
    if flavour is Flavour.OPENCODE:
        return [root / kind.removesuffix("s"), root / kind]
    if flavour is Flavour.KNOSH:
        with suppress(OSError, ValueError, LookupError, TypeError):  # then the default folder applies
            return [root / Path(json.loads((root / "knosh.json").read_bytes())[f"{kind}Dir"]).expanduser()]
    return [root / kind]
