import gzip
import threading

import pytest

from tests.fakes.server import FakeServer
from tests.fakes.wire import Raw
from tests.tools.builtin.sites import (
    YES,
    empty_project,  # noqa: F401
    fetcher,  # noqa: F401
    local_site,  # noqa: F401
)
from tuppence.core.requests import Approval
from tuppence.tools.builtin import fetching
from tuppence.workspace.web import request as web


def text(body, **headers):
    return Raw(body, content_type="text/plain", headers=headers)


def redirect(url):
    return Raw("", 302, headers={"location": url, "set-cookie": "id=1"})


async def test_a_page_comes_as_markdown_after_the_user_agrees(fetch, lab, site):
    html = "<meta charset=cp1251><script>x()</script><h1>Да</h1><a href='b'>my_link</a>".encode("cp1251")
    site.pages["/a"] = Raw(html, content_type="text/html")
    assert "rejected" in await fetch(f"{site.url}/a")
    assert site.lookups == []
    assert "127.0.0.1 is a private address" in lab.asked()[0].request.reason
    assert await fetch(f"{site.url}/a", Approval(True, for_chat=True)) == f"# Да\n\n[my_link]({site.url}/b)"
    assert "HTTP 404" in await fetch(f"{site.url}/missing")


async def test_a_redirect_to_another_host_asks_first_and_carries_no_cookie(fetch, lab, site):
    with FakeServer() as other:
        site.pages |= {"/a": redirect("/b"), "/b": redirect(f"{other.url}/c")}
        other.pages["/c"] = text("there")
        assert "rejected" in await fetch(f"{site.url}/a", YES)
        assert (other.lookups, lab.asked()[-1].request.label.subject) == (
            [],
            f"{other.url}/c",
        )
        assert (await fetch(f"{site.url}/a", YES, YES)).endswith("\nthere")
        assert not any("cookie" in it.headers for it in site.lookups + other.lookups)


async def test_a_name_that_leads_to_a_private_address_asks_again_and_is_looked_up_once(
    fetch, lab, site, monkeypatch
):
    names = []

    async def look_up(host):
        names.append(host)
        return ["127.0.0.1"]

    monkeypatch.setattr(web, "look_up", look_up)
    site.pages["/"] = text("inside")
    host = f"wiki.test:{site.server_port}"
    await fetch(f"http://{host}")
    assert names == []
    assert await fetch(f"http://{host}", YES, YES) == "inside"
    assert "is a private address" in lab.asked()[-1].request.reason
    assert (names, site.lookups[0].headers["host"]) == (["wiki.test"], host)


async def test_the_proxy_of_the_environment_is_used(fetch, site, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", site.url)
    monkeypatch.setattr(web, "look_up", None)
    site.pages["http://wiki.test/a"] = text("relayed")
    assert await fetch("http://wiki.test/a", YES) == "relayed"


async def test_a_long_page_is_read_on_without_another_request(fetch, site):
    site.pages["/a"] = text(gzip.compress(b"a" * 20_000 + b"<b>"), **{"content-encoding": "gzip"})
    assert (await fetch(f"{site.url}/a", YES)).endswith("Continue with offset=20000.]")
    assert (await fetch(f"{site.url}/a", offset=20_000), len(site.lookups)) == ("<b>", 1)


@pytest.mark.parametrize(
    ("page", "words"),
    [
        (text(b"a" * 6_000_000), "larger than 5 MB"),
        (text(gzip.compress(b"a" * 50_000_000), **{"content-encoding": "gzip"}), "larger than 5 MB"),
        (Raw(b"\x89PNG\0\0", content_type="image/png"), "image/png, not text"),
        (redirect("/a"), "more than 10 times"),
        (redirect("file:///tmp/a"), "not an http"),
        (Raw("<div>" * 3000 + "deep", content_type="text/html"), "deep"),
    ],
    ids=["large", "packed", "binary", "loop", "file", "nested"],
)
async def test_an_awkward_page_ends_in_plain_words(fetch, site, page, words):
    site.pages["/a"] = page
    assert words in await fetch(f"{site.url}/a", YES)


async def test_a_page_that_never_ends_is_given_up(fetch, site, monkeypatch):
    monkeypatch.setattr(fetching, "SECONDS", 0.2)
    site.pages["/a"] = text(iter(lambda: threading.Event().wait(0.02) or b"a", None))
    assert "took more than" in await fetch(f"{site.url}/a", YES)


@pytest.mark.parametrize(
    "url", ["file:///tmp/a", "wiki", "http://", "http://me:pw@127.0.0.1:{}/", "http://[/"]
)
async def test_only_plain_web_addresses_are_taken(fetch, lab, site, url):
    assert "address" in await fetch(url.format(site.server_port))
    assert not lab.asked()


def test_private_addresses_are_known_by_their_number():
    private = ["10.0.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "::1", "fd00::1", "::ffff:10.0.0.1"]
    assert all(map(web.is_private, [*private, "64:ff9b::a00:1", "0.0.0.0", "a.localhost"]))
    assert not any(map(web.is_private, ["8.8.8.8", "2606:4700::1", "example.com"]))
