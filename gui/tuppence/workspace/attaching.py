"""Turns what the user points at into an attachment."""

import os
import re
from io import BufferedReader
from pathlib import Path

from tuppence.core.errors import ToolError
from tuppence.core.messages import Attachment
from tuppence.core.text import well_formed
from tuppence.workspace.edits import with_lf
from tuppence.workspace.files import open_regular
from tuppence.workspace.images import fitted_image, is_image
from tuppence.workspace.paths import shown
from tuppence.workspace.protected import is_secret_file, is_secret_folder
from tuppence.workspace.textfile import BinaryFileError, TextFile

LONGEST_TEXT = 2_000_000
# With the start of a key, since code that handles keys holds the heading too.
_PRIVATE_KEY = re.compile(r"PRIVATE KEY(?: BLOCK)?-----[\s\S]{0,200}?[A-Za-z0-9+/]{40}")


def attached_file(path: Path, project: Path | None) -> Attachment:
    name = well_formed(shown(path, project) if project else str(path))
    with open_regular(Path(os.path.realpath(path))) as file:
        if is_image(path):
            return fitted_image(name, BufferedReader(file))
        content = BufferedReader(file).read(LONGEST_TEXT + 1)
    if len(content) > LONGEST_TEXT:
        raise _too_long(name)
    try:
        if not (loaded := TextFile.decode(content)).is_binary and not content.startswith(b"%PDF-"):
            return Attachment(name, with_lf(loaded.text))
    except BinaryFileError:
        pass
    raise ToolError(f"{name} is neither text nor an image. Export it as one of those, and attach that.")


def attached_text(name: str, text: str) -> Attachment:
    if len(text) > LONGEST_TEXT:
        raise _too_long(name)
    return Attachment(name, with_lf(well_formed(text)))


def may_be_secret(attachment: Attachment, path: Path | None) -> bool:
    """A link counts under its own name and under that of its target."""
    paths = (path, Path(os.path.realpath(path))) if path else ()
    is_named_so = any(is_secret_file(it.name) or any(map(is_secret_folder, it.parts)) for it in paths)
    return is_named_so or bool(_PRIVATE_KEY.search(attachment.text))


def _too_long(name: str) -> ToolError:
    return ToolError(
        f"{name} is over the {LONGEST_TEXT // 10**6} MB that can be attached as text. "
        "Keep it as a file and name its path, and the model reads the parts that it needs."
    )
