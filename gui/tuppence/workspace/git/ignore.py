"""Which files git would ignore."""

import os
import re
from collections.abc import Container
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from tuppence.core.errors import ToolError
from tuppence.workspace.disk.paths import relative
from tuppence.workspace.disk.patterns import DISK_IGNORES_CASE, Globs
from tuppence.workspace.disk.textfile import TextFile
from tuppence.workspace.git.config import git_folders, repository_settings, repository_top, values_of

_MARKERS = (".git", ".gitignore")
_BEFORE_FINAL_SPACES = re.compile(r"(?: *(?:\\.|[^ ]))*")


class IgnoreRules(Struct, frozen=True):
    """The rules in force in one folder, strongest first, each with the length of its own folder's path."""

    layers: tuple[tuple[int, Globs], ...] = ()
    ignores_case: bool = DISK_IGNORES_CASE  # in a repository, as its `core.ignorecase` says

    @classmethod
    def above(cls, folder: Path, root: Path) -> "IgnoreRules":
        """What `folder` inherits: from the top of its repository or, without one, from `root`."""
        lineage = [folder, *folder.parents]
        if (top := repository_top(folder)) is None:
            top = folder if relative(folder, root) is None else root
        rules = cls()
        for child in reversed(lineage[: lineage.index(top)]):
            present = [name for name in _MARKERS if os.path.lexists(child.parent / name)]
            rules = rules.within(str(child.parent), present)
            # An ignored folder that is asked for by name is shown.
            if rules.ignores(str(child), is_folder=True):
                rules = cls((), rules.ignores_case)
        return rules

    def within(self, folder: str, names: Container[str]) -> "IgnoreRules":
        """These rules and those of `folder`, whose entries are `names`."""
        layers, start, ignores_case = self.layers, len(os.path.join(folder, "")), self.ignores_case
        if ".git" in names:
            chosen = values_of("core.ignorecase", repository_settings(Path(folder, ".git")))
            ignores_case = bool(chosen) and chosen[-1].lower() in ("true", "yes", "on", "1")
            text = _text(Path(os.path.realpath(git_folders(Path(folder, ".git"))[1] / "info" / "exclude")))
            layers = ((start, _globs(text, ignores_case)),) if re.search(r"(?m)^[^#\n]", text) else ()
        if ".gitignore" in names and not (file := Path(folder, ".gitignore")).is_symlink():
            layers = ((start, _globs(_text(file), ignores_case)), *layers)
        return IgnoreRules(layers, ignores_case)

    def ignores(self, path: str, *, is_folder: bool) -> bool:
        for start, globs in self.layers:
            verdict = globs.match(path[start:].replace(os.sep, "/"), is_folder=is_folder)
            if verdict is not None:
                return verdict
        return False


def is_ignored(folder: Path) -> bool:
    """Whether its repository ignores it, or a folder above it."""
    top, rules = repository_top(folder), IgnoreRules()
    lineage = [folder, *folder.parents]
    for child in reversed(lineage[: lineage.index(top)] if top else ()):
        rules = rules.within(str(child.parent), [it for it in _MARKERS if os.path.lexists(child.parent / it)])
        if rules.ignores(str(child), is_folder=True):
            return True
    return False


def _text(path: Path) -> str:
    try:
        return TextFile.load(path).text
    except (OSError, ToolError):
        return ""


@lru_cache(maxsize=256)
def _globs(text: str, ignores_case: bool) -> Globs:
    lines = (_BEFORE_FINAL_SPACES.match(line.removesuffix("\r")) for line in text.split("\n"))
    return Globs((line[0] for line in lines if line and not line[0].startswith("#")), ignores_case)
