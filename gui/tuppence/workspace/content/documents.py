"""Files whose text is not their bytes: notebooks and PDFs."""

from pathlib import Path

from tuppence.core.secrets import Masker
from tuppence.workspace.content.edits import with_lf
from tuppence.workspace.content.notebooks import LARGEST_NOTEBOOK, as_notebook, is_notebook
from tuppence.workspace.content.pdfs import is_pdf, pdf_text
from tuppence.workspace.disk.files import open_regular
from tuppence.workspace.disk.textfile import TextFile


def is_document(path: Path) -> bool:
    return is_notebook(path) or is_pdf(path)


def document_at(path: Path, name: str, masker: Masker) -> TextFile | None:
    """With its text as the model is shown it. None for any other file. A PDF's `content` is left empty."""
    if is_pdf(path):
        return TextFile(b"", pdf_text(path, name), "")
    if is_notebook(path) and path.stat().st_size <= LARGEST_NOTEBOOK:
        with open_regular(path) as file:
            notebook = as_notebook(TextFile.decode(file.readall()))
        return notebook and TextFile(notebook.content, with_lf(notebook.shown(masker)), notebook.encoding)
    return None
