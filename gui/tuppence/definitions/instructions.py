"""The AGENTS.md files that apply to a project, with the files that they import."""

from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec import Struct

from tuppence.core.errors import DefinitionError, Remedy, TuppenceError
from tuppence.definitions.imports import imported_by
from tuppence.definitions.reading import DOCUMENTS, MAX_BYTES, read_text, repository_of, stays_in
from tuppence.definitions.sources import repository_folders
from tuppence.workspace.disk.files import holds_private_key
from tuppence.workspace.disk.protected import VERSION_CONTROL, is_secret_path
from tuppence.workspace.permissions.permissions import Access, Permissions, Use

MOST_HOPS = 4


class Instructions(Struct, frozen=True):
    path: Path
    text: str

    @property
    def headed(self) -> str:
        return f"Instructions from {self.path}:\n\n{self.text}"


def instructions_for(permissions: Permissions, config_folder: Path) -> list[Instructions]:
    """The user's own file, then the project's from the repository's root down."""
    found = []
    for path in _named(config_folder, "agents.md"):
        target = path.resolve()
        found += _with_imports(path, target, partial(_is_document_in, target.parent))
    for folder in repository_folders(permissions.folder):
        found += instructions_in(folder, permissions)
    return list({it.path.resolve(): it for it in found}.values())


def instructions_in(folder: Path, permissions: Permissions) -> list[Instructions]:
    """One folder's. Claude Code's files count where there is no AGENTS.md."""
    paths = _named(folder, "agents.md") or _named(folder, "claude.md") + _named(
        folder / ".claude", "claude.md"
    )
    may_send = partial(_may_send, permissions)
    inside = [(path, target) for path in paths if stays_in(target := path.resolve(), folder)]
    return [it for path, target in inside for it in _with_imports(path, target, may_send)]


def _named(folder: Path, name: str) -> list[Path]:
    any_case = "".join(f"[{letter}{letter.upper()}]" for letter in name)
    return [path for path in sorted(folder.glob(any_case)) if path.is_file()]


def _with_imports(path: Path, real: Path, may_send: Callable[[Path], bool]) -> list[Instructions]:
    try:
        found = [Instructions(path, read_text(real).strip())]
    except DefinitionError as error:
        raise TuppenceError(f"{path} cannot be used. {error}", Remedy.RETRY) from None
    seen, room = {real}, MAX_BYTES
    pending = deque([(found[0], 1)])
    while pending:
        importer, hop = pending.popleft()
        for named in imported_by(importer.text, importer.path.resolve().parent) if hop <= MOST_HOPS else ():
            target = named.resolve()
            if target in seen or is_secret_path([named.name]) or not may_send(target):
                continue
            seen.add(target)
            try:
                if (size := target.stat().st_size) > room:
                    raise DefinitionError(f"Imports may have {MAX_BYTES // 1024} KiB together.")
                found.append(Instructions(target, read_text(target).strip()))
                pending.append((found[-1], hop + 1))
                room -= size
            except DefinitionError as error:  # a mention of a picture, say, is no reason to stop the chat
                found.append(Instructions(target, f"[This file is left out. {error}]"))
    return [it for it in found if it.text]


def _is_document_in(folder: Path, path: Path) -> bool:
    return path.is_relative_to(folder) and path.suffix.lower() in DOCUMENTS and not _is_secret(path, folder)


def _may_send(permissions: Permissions, path: Path) -> bool:
    repository = repository_of(permissions.folder)
    if not path.is_relative_to(repository) or _is_secret(path, repository):
        return False
    if path.is_relative_to(permissions.folder):
        return permissions.reads_freely(Access(path, Use.READ))
    return not (permissions.is_protected(path) or permissions.rules.withholds(str(path)))


def _is_secret(path: Path, folder: Path) -> bool:
    names = path.relative_to(folder).parts
    is_history = any(name.casefold() in VERSION_CONTROL for name in names)  # .git/config can hold a token
    return is_history or is_secret_path(names) or holds_private_key(path)
