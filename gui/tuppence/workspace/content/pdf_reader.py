"""A program that prints the text of the PDF on its standard input. A failure's last line says why."""

import sys
from contextlib import closing

from pypdfium2 import PdfDocument, PdfiumError, raw  # type: ignore[import-untyped]

from tuppence.workspace.disk.child_limits import MOST_MEMORY, limit_resources

_LONGEST_TEXT = 20_000_000
_LOCKED = (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
_DAMAGED = "it is damaged, or is not a PDF. Download or export it again"
# PDFium writes U+FFFE for a hyphen that ends a line.
_PLAIN = str.maketrans({"\ufffe": "-", "\r": None, "\0": None})


def _text_of(document: PdfDocument, index: int) -> str | None:
    try:
        with closing(document[index]) as page:
            return str(page.get_textpage().get_text_range()).translate(_PLAIN).strip()
    except PdfiumError:
        return None


def _print_pages(document: PdfDocument) -> None:
    size, is_damaged = 0, False
    for index in range(count := len(document)):
        text = _text_of(document, index)
        size, is_damaged = size + len(text or ""), is_damaged or text is None
        if size > _LONGEST_TEXT:
            sys.exit(f"it has more than {_LONGEST_TEXT // 10**6} MB of text. Split it into parts")
        remark = "" if text else ": damaged" if text is None else ": no text, perhaps a picture"
        page = f"[Page {index + 1} of {count}{remark}]\n{text or ''}".strip()
        sys.stdout.buffer.write(f"{page}\n".encode(errors="replace"))
    if not size:
        scanned = "it holds no text, so it is probably a scan. Run OCR on it, or save its pages as images"
        sys.exit(_DAMAGED if is_damaged else scanned)


def main() -> None:
    limit_resources()
    try:
        _print_pages(PdfDocument(sys.stdin.buffer))
    except PdfiumError as error:
        sys.exit(
            "it is encrypted. Save a copy without the password" if error.err_code in _LOCKED else _DAMAGED
        )
    except MemoryError:
        sys.exit(f"it takes more than {MOST_MEMORY // 2**30} GiB of memory")


if __name__ == "__main__":
    main()
