"""A rule's pattern, as it applies to the files of one project."""

import os
import re
import sys
from pathlib import Path

from tuppence.workspace.permissions.rules import wildcard

_FIXED_START = re.compile(r"[^*?]*(?:/|$)")


class PathPattern:
    """The constructor reads the disk, since paths are judged with their links resolved."""

    def __init__(self, pattern: str, project: Path) -> None:
        self._project = _comparable(os.path.join(project, ""))
        self._anywhere = pattern.startswith("*")
        text = os.path.expanduser(re.sub(r"^\$HOME\b", "~", pattern)).replace(os.sep, "/")
        forms, whole = {text}, text.rstrip("*").rstrip("/") if text.endswith(("/*", "/**")) else text
        self.named = "" if re.search("[*?]", whole) else os.path.realpath(project / whole)
        if not self._anywhere:
            fixed = found[0] if (found := _FIXED_START.match(text)) else ""
            starts = (settle(project / fixed) for settle in (os.path.normpath, os.path.realpath))
            forms = {os.path.join(start, text[len(fixed) :]) for start in starts}
        # A pattern for a folder covers all in it, and `folder/*` covers the folder.
        folders = (_comparable(form).rstrip("/") for form in forms)
        self._forms = [wildcard(it if it.endswith("/*") else f"{it}/*") for it in folders]

    def covers(self, path: Path | str) -> bool:
        text = _comparable(f"{path}/")
        if self._anywhere and text.startswith(self._project):
            text = text[len(self._project) - 1 :]
        return any(form.match(text) for form in self._forms)


def _comparable(path: str) -> str:
    return path.replace(os.sep, "/").casefold() if sys.platform in ("darwin", "win32") else path
