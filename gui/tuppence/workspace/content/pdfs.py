"""A PDF as text, page by page."""

from functools import lru_cache
from pathlib import Path

from tuppence.core.errors import ToolError
from tuppence.workspace.disk.child import read_in_a_child
from tuppence.workspace.disk.files import content_of, open_regular, version_of

MOST_SECONDS = 45
_MARK = b"%PDF-"


def is_pdf(path: Path) -> bool:
    return path.suffix.lower() == ".pdf" or content_of(path, len(_MARK)) == _MARK


def pdf_text(path: Path, name: str) -> str:
    try:
        return _text(path, version_of(path))
    except ChildProcessError as error:
        # A crash or a limit comes with no advice of its own.
        advice = "" if ". " in str(error) else " It may be damaged. Export it again, or in parts."
        raise ToolError(f"{name} could not be read: {error}.{advice}") from None


@lru_cache(maxsize=2)  # the model reads a long one in many calls
def _text(path: Path, _version: object) -> str:
    with open_regular(path) as file:
        return read_in_a_child("tuppence.workspace.content.pdf_reader", file, MOST_SECONDS)
