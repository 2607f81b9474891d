"""A fetched page as text for a model."""

import warnings
from contextlib import suppress
from urllib.parse import urljoin

from bs4 import BeautifulSoup, UnicodeDammit, UnusualUsageWarning
from markdownify import ATX, MarkdownConverter

from tuppence.core.errors import ToolError
from tuppence.workspace.background import stop_if_cancelled
from tuppence.workspace.web import Page

_UNREAD = ("script", "style", "noscript", "template", "svg", "iframe", "nav")
_SNIFFED = 8_000

warnings.filterwarnings("ignore", category=UnusualUsageWarning)


class _Converter(MarkdownConverter):
    def escape(self, text: str, parent_tags: object) -> str:
        """Leaves text as it is, since a model reads it. Being called often, it is also where Stop takes effect."""
        stop_if_cancelled()
        return text


def page_text(page: Page, url: str) -> str:
    is_html = page.kind in ("text/html", "application/xhtml+xml")
    declared = [page.charset] if page.charset else []
    text = UnicodeDammit(page.body, declared, is_html=is_html, user_encodings=["utf-8"]).unicode_markup or ""
    if "\0" in text[:_SNIFFED] or page.kind == "application/pdf":
        raise ToolError(f"{url} is {page.kind or 'binary'}, not text.")
    return _markdown(text, url) if is_html else text


def _markdown(html: str, url: str) -> str:
    soup = BeautifulSoup(html, "html.parser")
    for tag in soup.find_all(_UNREAD):
        tag.clear()
    for tag in soup.find_all(("a", "img")):
        name = "href" if tag.name == "a" else "src"
        target = str(tag.get(name, ""))
        with suppress(ValueError):
            tag[name] = urljoin(url, target) if target and not target.startswith(("data:", "#")) else ""
    converter = _Converter(heading_style=ATX)
    try:
        return converter.convert_soup(soup).strip()
    except RecursionError:  # tags that are never closed nest without end
        return soup.get_text(" ", strip=True)
