"""Finds a file whose name differs from the typed one only in ways that nobody can see."""

import os
import re
from contextlib import suppress
from pathlib import Path
from unicodedata import normalize

_SPACES = re.compile("[\u00a0\u2000-\u200a\u202f\u205f]")  # macOS puts U+202F in a screenshot's name


def on_disk(named: str) -> str:
    """The path with each missing name replaced by its look-alike, if it has exactly one."""
    if not re.search("[^!-~]|'", named) or os.path.lexists(named):
        return named
    found, *names = Path(named).parts
    for name in names:
        if not os.path.lexists(os.path.join(found, name)):
            with suppress(OSError):
                alike = [it for it in os.listdir(found) if _as_seen(it) == _as_seen(name)]
                name = alike[0] if len(alike) == 1 else name
        found = os.path.join(found, name)
    return found


def _as_seen(name: str) -> str:
    return _SPACES.sub(" ", normalize("NFC", name)).replace("’", "'")
