"""Remembers the settings that Tuppence wrote or the user accepted, so that they are not set aside."""

import os
from pathlib import Path

from tuppence.workspace.disk.protected import is_config_path

_accepted: set[tuple[str, bytes]] = set()


def note_own_write(path: Path, content: bytes) -> None:
    """Call it before Tuppence writes `content` to `path`."""
    if is_config_path(path.parts):
        accept(path, content)


def accept(path: Path, content: bytes) -> None:
    _accepted.add(_identity(path, content))


def is_accepted(path: Path, content: bytes) -> bool:
    return _identity(path, content) in _accepted


def _identity(path: Path, content: bytes) -> tuple[str, bytes]:
    from hashlib import sha256

    return os.path.join(os.path.realpath(path.parent), path.name), sha256(content).digest()
