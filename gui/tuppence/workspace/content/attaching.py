"""Turns what the user points at into an attachment."""

import os
import re
from io import BufferedReader
from pathlib import Path

from tuppence.core.errors import ToolError
from tuppence.core.messages import Attachment
from tuppence.core.secrets import Masker
from tuppence.core.text import well_formed
from tuppence.workspace.content.documents import document_at
from tuppence.workspace.content.edits import with_lf
from tuppence.workspace.content.images import fitted_image, is_image
from tuppence.workspace.disk.files import open_regular
from tuppence.workspace.disk.paths import shown
from tuppence.workspace.disk.protected import is_secret_path
from tuppence.workspace.disk.textfile import text_in

LONGEST_TEXT = 2_000_000
# Key data must follow the heading, since code that handles keys contains the heading too.
_PRIVATE_KEY = re.compile(r"PRIVATE KEY(?: BLOCK)?-----[\s\S]{0,200}?[A-Za-z0-9+/]{40}")


def attached_file(path: Path, folder: Path | None, masker: Masker) -> tuple[Attachment, bool]:
    """With whether it may hold a secret. A link counts under its own name and under that of its target.

    `masker` is for the outputs of a notebook, which are masked before they are shortened.
    """
    name, target = well_formed(shown(path, folder) if folder else str(path)), Path(os.path.realpath(path))
    attachment = _read(target, name, masker)
    return attachment, may_be_secret(attachment, path, target)


def _read(path: Path, name: str, masker: Masker) -> Attachment:
    with open_regular(path) as file:
        if is_image(path):
            return fitted_image(name, BufferedReader(file))
        if document := document_at(path, name, masker):
            return attached_text(name, document.text)
        content = BufferedReader(file).read(LONGEST_TEXT + 1)
    if len(content) > LONGEST_TEXT:
        raise _too_long(name)
    if (text := text_in(content)) is None:
        raise ToolError(f"{name} is not text, a PDF or an image. Export it as one of those, and attach that.")
    return Attachment(name, with_lf(text))


def attached_text(name: str, text: str) -> Attachment:
    if len(text) > LONGEST_TEXT:
        raise _too_long(name)
    return Attachment(name, with_lf(well_formed(text)))


def may_be_secret(attachment: Attachment, *paths: Path) -> bool:
    return any(is_secret_path(it.parts) for it in paths) or bool(_PRIVATE_KEY.search(attachment.text))


def _too_long(name: str) -> ToolError:
    return ToolError(
        f"{name} is over the {LONGEST_TEXT // 10**6} MB that can be attached as text. "
        "Keep it as a file and name its path, and the model reads the parts that it needs."
    )
