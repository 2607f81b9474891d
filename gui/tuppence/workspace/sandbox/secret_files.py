"""Decides what a command reads at a project's `.env` and `.npmrc`, and what is masked of a real secret file."""

import os
import re
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from tuppence.core.secrets import mask_from_now_on
from tuppence.workspace.content.stand_ins import (
    LARGEST_FILE,
    are_plain_settings,
    revealed,
    with_stand_ins,
    withheld_values,
)
from tuppence.workspace.disk.files import own_content, version_of
from tuppence.workspace.disk.protected import is_env_file, is_env_sample
from tuppence.workspace.git.history import values_in
from tuppence.workspace.sandbox.cleaning import cleaned
from tuppence.workspace.sandbox.view import Right, View

_CAN_REPLACE = sys.platform != "darwin"
_NOT_TEXT = re.compile(r"[\x00-\x08\n-\x1f\x7f\ufffd]+")
# A line can hold several values, as in JSON, `.netrc` or a comment.
_PARTS = re.compile(r'"\s*:\s*"([^"\n]{8,})"|([A-Za-z0-9+/]{8,})')


def show_secret_files(
    view: View, hidden: Iterable[str], allowed: Collection[Path]
) -> tuple[list[Path], list[str]]:
    """Returns the files that hold stand-ins, and the values to mask. Git is kept from whatever is replaced."""
    with_stand_in: list[Path] = []
    values: list[str] = []
    for file in hidden:
        version = version_of(file)
        is_in_view = view.right_at(os.path.dirname(file)) in (Right.READ, Right.WRITE)
        if not (version and version[1] < LARGEST_FILE and is_in_view) or os.path.islink(file):
            continue
        if Path(file) in allowed:
            view.rights[file], content = Right.READ, revealed(Path(file))
            values += withheld_values(content)
            if _CAN_REPLACE:  # a copy, so that a job sees no later value, which would not be masked
                view.replace(file, content)
        elif _CAN_REPLACE and (harmless := _harmless_form(file, version))[0] is not None:
            view.replace(file, harmless[0])
            with_stand_in += [Path(file)] * harmless[1]
    return with_stand_in, values


def mask_again(files: Iterable[str]) -> None:
    """For files that commands could read, perhaps before this launch. A copy may be anywhere."""
    for file in map(Path, files):
        if content := own_content(file, LARGEST_FILE):
            mask_from_now_on(new_secrets(file, content) or ())


def new_secrets(
    file: Path, content: bytes, known: Iterable[bytes] = (), command: str = ""
) -> set[str] | None:
    """What to mask of a secret file that a command can read. None if it plainly holds nothing new to it.

    The command can read `known` and the samples anyway. Empty content is that of a file that could not be read.
    """
    name, known = file.name, [*known]
    with suppress(OSError):
        known += (own_content(it, LARGEST_FILE) for it in file.parent.iterdir() if is_env_sample(it.name))
    shown = _without_secrets(name, content) or b""
    old = {line.strip() for each in known for line in each.splitlines()}
    new = [it for it in map(bytes.strip, content.splitlines()) if it not in old]
    new = [it for it in new if it.decode(errors="replace") not in command]
    if is_env_file(name):
        is_harmless = are_plain_settings(new)
    else:
        is_harmless = set(new).issubset(map(bytes.strip, shown.splitlines()))
    if content and is_harmless:
        return None
    text = content.decode("utf-8-sig", "replace")
    lines = (value for line in _NOT_TEXT.split(text) for value in values_in(line))
    parts = (quoted or word for quoted, word in _PARTS.findall(text) if quoted or _is_mixed(word))
    readable = b"\n".join([shown, *known]).decode(errors="replace") + command
    return {
        it
        for it in (*(withheld_values(content) if is_env_file(name) else lines), *parts)
        if it not in readable
    }


def _is_mixed(word: str) -> bool:
    return any(map(str.isdigit, word)) and any(map(str.isalpha, word))


@lru_cache(maxsize=1024)
def _harmless_form(file: str, _version: object) -> tuple[bytes | None, bool]:
    """The content to show, if any, and whether it holds stand-ins."""
    name, content = os.path.basename(file), own_content(Path(file), LARGEST_FILE)
    shown = _without_secrets(name, content) if os.path.isfile(file) else None
    return shown, shown is not None and is_env_file(name) and any(withheld_values(content))


def _without_secrets(name: str, content: bytes) -> bytes | None:
    if name == ".npmrc":
        return cleaned(re.sub(rb"(?m)^[ \t]*[#;].*", b"", content))
    return with_stand_ins(content) if is_env_file(name) else None
