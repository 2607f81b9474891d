"""A rule's pattern, as it applies to the files of one project."""

import os
import re
import sys
from functools import partial
from pathlib import Path

from tuppence.workspace.disk.paths import moved
from tuppence.workspace.permissions.rules import wildcard

_FIXED_START = re.compile(r"[^*?]*(?:/|$)")


class PathPattern:
    """It judges a path in the chat's folder as the same path in the project.

    Making one reads the disk, since a pattern also covers what its links lead to.
    """

    def __init__(self, pattern: str, folder: Path, project: Path) -> None:
        self._in_project = partial(moved, old=folder, new=project) if folder != project else str
        self._project = _comparable(os.path.join(project, ""))
        self._anywhere = pattern.startswith("*")
        text = os.path.expanduser(re.sub(r"^\$HOME\b", "~", pattern)).replace(os.sep, "/")
        forms, whole = {text}, text.rstrip("*").rstrip("/") if text.endswith(("/*", "/**")) else text
        self.named = (
            "" if re.search("[*?]", whole) else moved(os.path.realpath(project / whole), project, folder)
        )
        if not self._anywhere:
            fixed = found[0] if (found := _FIXED_START.match(text)) else ""
            starts = [settle(project / fixed) for settle in (os.path.normpath, os.path.realpath)]
            # The folder's links may differ from the project's.
            starts += [self._in_project(os.path.realpath(moved(it, project, folder))) for it in starts]
            forms = {os.path.join(start, text[len(fixed) :]) for start in starts}
        # A pattern for a folder covers all in it, and `folder/*` covers the folder.
        folders = (_comparable(form).rstrip("/") for form in forms)
        self.forms = {wildcard(it if it.endswith("/*") else f"{it}/*") for it in folders}

    def covers(self, path: Path | str) -> bool:
        text = _comparable(f"{self._in_project(str(path))}/")
        if self._anywhere and text.startswith(self._project):
            text = text[len(self._project) - 1 :]
        return any(form.match(text) for form in self.forms)


def _comparable(path: str) -> str:
    return path.replace(os.sep, "/").casefold() if sys.platform in ("darwin", "win32") else path
