"""The AGENTS.md files that apply to a project."""

from pathlib import Path

from msgspec import Struct

from tuppence.core.errors import DefinitionError, Remedy, TuppenceError
from tuppence.definitions.reading import read_text, stays_in
from tuppence.definitions.sources import repository_folders


class Instructions(Struct, frozen=True):
    path: Path
    text: str


def instructions_for(project: Path, config_folder: Path) -> list[Instructions]:
    """The user's own file, then the project's from the repository's root down."""
    paths = _named(config_folder, "agents.md")
    for folder in repository_folders(project):
        files = _named(folder, "agents.md") or _named(folder, "claude.md")
        paths += [it for it in files if stays_in(it, folder)]
    return [found for path in dict.fromkeys(paths) if (found := _read(path)).text]


def _named(folder: Path, name: str) -> list[Path]:
    any_case = "".join(f"[{letter}{letter.upper()}]" for letter in name)
    return [path for path in sorted(folder.glob(any_case)) if path.is_file()]


def _read(path: Path) -> Instructions:
    try:
        return Instructions(path, read_text(path).strip())
    except DefinitionError as error:
        raise TuppenceError(f"{path} cannot be used. {error}", Remedy.RETRY) from None
