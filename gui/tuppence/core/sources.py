"""What a web search found."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from msgspec import Struct

MOST_SOURCES = 10
_LONGEST_URL = 2_000


class Source(Struct, frozen=True, omit_defaults=True):
    url: str
    title: str = ""
    excerpt: str = ""

    @property
    def host(self) -> str:
        """Empty unless the address is an http or https one that is safe to offer as a link."""
        if len(self.url) > _LONGEST_URL or not self.url.isprintable() or {" ", "\\"} & set(self.url):
            return ""
        try:
            parts = urlsplit(self.url)
            name = (parts.hostname or "").encode("idna").decode()  # so that a look-alike shows as what it is
        except ValueError:
            return ""
        return name if parts.scheme in ("http", "https") and "@" not in parts.netloc else ""


class Found(Struct):
    """A search's result, which is filled in as it arrives."""

    answer: str = ""
    sources: list[Source] = []  # the best first
    suggestions: list[Source] = []  # searches that the vendor asks to have shown with its answer
    searches: int = 0  # that the vendor bills
    problem: str = ""


def best_of(sources: Iterable[Source]) -> list[Source]:
    """The first few web pages, each once."""
    by_url: dict[str, Source] = {}
    for it in sources:
        if first := by_url.get(it.url):
            by_url[it.url] = Source(it.url, first.title or it.title, first.excerpt or it.excerpt)
        elif len(by_url) < MOST_SOURCES and it.host:
            by_url[it.url] = it
    return list(by_url.values())
