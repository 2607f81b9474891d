"""A fetched page as text for a model."""

import json
from contextlib import suppress

from tuppence.core.errors import ToolError
from tuppence.workspace.disk.child import read_in_a_child
from tuppence.workspace.web.request import Page

_SNIFFED = 8_000


def page_text(page: Page, url: str) -> str:
    """Call it through `in_background`."""
    if page.kind == "application/pdf" or "\0" in (text := _text(page, url))[:_SNIFFED]:
        raise ToolError(f"{url} is {page.kind or 'binary'}, not text.")
    return text


def _text(page: Page, url: str) -> str:
    is_html = page.kind in ("text/html", "application/xhtml+xml")
    if not is_html and page.charset in (None, "utf-8"):
        with suppress(UnicodeDecodeError):
            return page.body.decode("utf-8-sig")
    try:
        job = json.dumps([url, page.charset, is_html]).encode() + b"\n" + page.body
        return read_in_a_child("tuppence.workspace.web.page_reader", job)
    except OSError as error:
        raise ToolError(f"{url} could not be read: {error}.") from None
