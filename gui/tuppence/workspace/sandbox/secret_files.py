"""Decides what a command reads at a project's `.env` and `.npmrc`."""

import os
import re
import sys
from collections.abc import Collection, Iterable
from functools import lru_cache
from pathlib import Path

from tuppence.workspace.content.stand_ins import LARGEST_FILE, revealed, with_stand_ins, withheld_values
from tuppence.workspace.disk.files import own_content, version_of
from tuppence.workspace.disk.protected import is_env_file
from tuppence.workspace.sandbox.cleaning import cleaned
from tuppence.workspace.sandbox.view import Right, View

_CAN_REPLACE = sys.platform != "darwin"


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


@lru_cache(maxsize=1024)
def _harmless_form(file: str, _version: object) -> tuple[bytes | None, bool]:
    """The content to show, if any, and whether it holds stand-ins."""
    name, content = os.path.basename(file), own_content(Path(file), LARGEST_FILE)
    if name == ".npmrc" and os.path.isfile(file):
        return cleaned(re.sub(rb"(?m)^[ \t]*[#;].*", b"", content)), False
    if is_env_file(name) and os.path.isfile(file):
        return with_stand_ins(content), any(withheld_values(content))
    return None, False
