"""A program that turns a page's bytes into text. `pages.py` starts it, and can end it at any time."""

import json
import sys
import warnings
from contextlib import suppress
from urllib.parse import urljoin

from bs4 import BeautifulSoup, UnicodeDammit, UnusualUsageWarning
from markdownify import ATX, MarkdownConverter

from tuppence.workspace.disk.child_limits import MOST_MEMORY, limit_resources

_UNREAD = ("script", "style", "noscript", "template", "svg", "iframe", "nav")
_MOST_TAGS = 300_000  # each takes about a kilobyte
_LONGEST_TEXT = 10_000_000


class _Converter(MarkdownConverter):
    def escape(self, text: str, parent_tags: object) -> str:
        """Leaves text as it is, since a model reads it."""
        return text

    def process_tag(self, node: object, parent_tags: object = None) -> str:
        """Stop at a size limit, since each level of nested quotes or lists lengthens every line in it."""
        text: str = super().process_tag(node, parent_tags)  # type: ignore[misc]
        if len(text) > _LONGEST_TEXT:
            raise OverflowError
        return text


def _markdown(html: str, url: str) -> str:
    if html.count("<") - html.count("</") > _MOST_TAGS:
        sys.exit(f"it has more than {_MOST_TAGS:,} tags")
    soup = BeautifulSoup(html, "html.parser")
    for tag in soup.find_all(_UNREAD):
        tag.clear()
    for tag in soup.find_all(("a", "img")):
        name = "href" if tag.name == "a" else "src"
        target = str(tag.get(name, ""))
        with suppress(ValueError):
            tag[name] = urljoin(url, target) if target and not target.startswith(("data:", "#")) else ""
    try:
        return _Converter(heading_style=ATX).convert_soup(soup).strip()
    except (RecursionError, OverflowError):  # tags that are never closed nest without end
        return soup.get_text(" ", strip=True)


def main() -> None:
    """Reads a line of JSON and then the page. A failure's last line says why."""
    url, charset, is_html = json.loads(sys.stdin.buffer.readline())
    body = sys.stdin.buffer.read()
    limit_resources()
    warnings.filterwarnings("ignore", category=UnusualUsageWarning)
    try:
        declared = [charset] if charset else []
        text = UnicodeDammit(body, declared, is_html=is_html, user_encodings=["utf-8"]).unicode_markup or ""
        is_markup = is_html and "\0" not in text[:8000]
        sys.stdout.buffer.write((_markdown(text, url) if is_markup else text).encode(errors="replace"))
    except MemoryError:
        sys.exit(f"it takes more than {MOST_MEMORY // 2**30} GiB of memory")


if __name__ == "__main__":
    main()
