"""Searches through the user's SearXNG server."""

import asyncio

import msgspec
from msgspec import Struct

from tuppence.core.errors import ToolError
from tuppence.core.sources import Found, Source, best_of
from tuppence.workspace.disk.threads import in_background
from tuppence.workspace.web import request as web

SECONDS = 30
_CHECK_ADDRESS = "Check its address in Settings › General."
_ADVICE = {
    403: "Add json to search.formats in its settings.yml, and restart it.",
    429: "Wait, or let this computer pass the limiter in its limiter.toml.",
}


class _Result(Struct):
    url: str | None = None
    title: str | None = None
    content: str | None = None


class _Answer(Struct):
    results: list[_Result]
    unresponsive_engines: list[list[str]] = []  # each a name and a reason


async def search(address: str, query: str) -> Found:
    base = web.checked_url(address)
    path = base.path.rstrip("/").removesuffix("/search") + "/search"
    url = base.copy_with(path=path, params={"q": query, "format": "json"})
    server = f"SearXNG at {base.netloc.decode()}"
    try:
        async with asyncio.timeout(SECONDS):
            proxy = await in_background(lambda: web.proxy_for(url))
            page = await web.get(url, [] if proxy else await web.look_up(url.raw_host.decode()), proxy)
    except TimeoutError:
        raise ToolError(f"{server} did not answer in {SECONDS} seconds. Check that it runs.") from None
    except ToolError as error:
        cause = str(error).removeprefix(f"Could not fetch {url}: ").rstrip(".")
        raise ToolError(f"{server} gave no results: {cause}. {_CHECK_ADDRESS}") from None
    if page.location:  # the query goes only where the user said
        raise ToolError(f"{server} redirects to {page.location.partition('?')[0]}. {_CHECK_ADDRESS}")
    if page.status != 200:
        advice = _ADVICE.get(page.status, _CHECK_ADDRESS if page.status < 500 else "Look at its log.")
        raise ToolError(f"{server} answered HTTP {page.status}. {advice}")
    try:
        return await in_background(lambda: _found(page.body))
    except (ValueError, RecursionError):
        raise ToolError(f"{server} did not answer with search results. {_CHECK_ADDRESS}") from None


def _found(body: bytes) -> Found:
    answer = msgspec.json.decode(body, type=_Answer)
    sources = best_of(Source(it.url or "", it.title or "", it.content or "") for it in answer.results)
    return Found(sources=sources, problem=", ".join(map(": ".join, answer.unresponsive_engines)))
