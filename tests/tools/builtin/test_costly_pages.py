"""Pages within the size limit that would still cost a parser hours or gigabytes."""

import subprocess

import pytest

from tests.fakes.wire import Raw
from tests.tools.builtin.sites import YES, empty_project, fetcher, local_site  # noqa: F401
from tests.waiting import until
from tuppence.tools.builtin import fetching


@pytest.fixture
def readers(monkeypatch):
    started = []

    class Watched(subprocess.Popen):
        def __init__(self, command, *more, **options):
            super().__init__(command, *more, **options)
            if "tuppence.workspace.web.page_reader" in command:
                started.append(self)

    monkeypatch.setattr(subprocess, "Popen", Watched)
    return started


async def test_reading_that_takes_too_long_is_ended(fetch, site, monkeypatch, readers):
    monkeypatch.setattr(fetching, "SECONDS", 1.5)
    site.pages["/a"] = Raw(b"a" * 2_000_000 + b"-" + b"b" * 2_000_000, 200, "text/plain; charset=punycode")
    assert "took more than" in await fetch(f"{site.url}/a", YES)
    await until(lambda: readers and readers[0].returncode is not None)


@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        ("<b>" * 400_000, "text/html", "more than 300,000 tags"),
        ("<blockquote>" * 100 + "<pre>" + ("a" * 20 + "\n") * 100_000, "text/html", "of 2099999 characters"),
        ("<p>café</p>".encode("latin-1"), "text/html; charset=latin-1", "café"),
        ("café".encode("utf-16"), "text/plain", "café"),
        (b"<p>\0\0", "text/html", "not text"),
    ],
    ids=["tags", "swelling", "charset", "marked", "binary"],
)
async def test_a_page_is_read_or_refused_in_plain_words(fetch, site, body, kind, words):
    site.pages["/a"] = Raw(body, content_type=kind)
    assert words in await fetch(f"{site.url}/a", YES)
