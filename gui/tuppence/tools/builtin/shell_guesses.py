"""Guesses from a command's output why it failed."""

import re
from pathlib import Path

from tuppence.workspace.shell.running import CommandResult

_BLOCKED = (
    r"read-only file system|\bEROFS\b|permission denied|operation not permitted|device or resource busy"
    r"|open display|cannot hash|failed to sign|^bwrap: "
)
# `cp … | tail` exits with 0 even when blocked. This list is short, since a search could print such words.
_BLOCKED_THOUGH_SUCCESSFUL = r": (read-only file system|permission denied)$"
_MISSING_OUTSIDE = (
    r"[\s'\"](\.\./|~/|/(?!tmp/))[^\s:]{1,300}: no such file"
    r"|no such file or directory\W+(\w+ .)?(\.\./|/)"
)
_WANTED_INPUT = (
    r"/dev/tty|not a (tty|terminal)|terminal is (required|dumb)|terminal prompts disabled|EOFError"
    r"|inappropriate ioctl|empty commit message|no tty present"
)


def seems_blocked(result: CommandResult, folder: Path) -> bool:
    blocked = _BLOCKED if result.failed else _BLOCKED_THOUGH_SUCCESSFUL
    # In the sandbox, a hidden folder gives "no such file".
    return _mentions(blocked, result.text) or _mentions(
        _MISSING_OUTSIDE, result.text.replace(str(folder), ".")
    )


def wanted_input(result: CommandResult) -> bool:
    return result.failed and _mentions(_WANTED_INPUT, result.text)


def _mentions(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.IGNORECASE | re.MULTILINE) is not None
