"""The AGENTS.md files that apply to a project."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from tuppence.core.errors import Remedy, TuppenceError

MAX_BYTES = 256 * 1024


class Instructions(Struct, frozen=True):
    path: Path
    text: str


def instructions_for(project: Path, config_folder: Path) -> list[Instructions]:
    """The user's own file, then the project's from the repository's root down."""
    folders = [project, *project.parents]
    depth = next((index for index, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    paths = [
        *_named(config_folder, "agents.md"),
        *(
            path
            for folder in reversed(folders[: depth + 1])
            for path in list(_named(folder, "agents.md")) or _named(folder, "claude.md")
            if _stays_in(path, folders[depth])
        ),
    ]
    return [found for path in dict.fromkeys(paths) if (found := _read(path)).text]


def _named(folder: Path, name: str) -> Iterator[Path]:
    any_case = "".join(f"[{letter}{letter.upper()}]" for letter in name)
    return (path for path in sorted(folder.glob(any_case)) if path.is_file())


def _stays_in(path: Path, repository: Path) -> bool:
    """A cloned repository could link its instructions to a private file, which would go to the provider."""
    target = path.resolve()
    return target.is_relative_to(repository) and target.suffix.lower() in (".md", ".mdc", ".txt")


def _read(path: Path) -> Instructions:
    try:
        if path.stat().st_size <= MAX_BYTES:
            return Instructions(path, path.read_text("utf-8-sig").strip())
        problem = f"is larger than {MAX_BYTES // 1024} KiB. Shorten it, since every request carries it."
    except UnicodeDecodeError:
        problem = "is not UTF-8 text. Save it as UTF-8."
    except OSError as error:
        problem = f"cannot be read: {error.strerror}."
    raise TuppenceError(f"{path} {problem}", Remedy.RETRY)
