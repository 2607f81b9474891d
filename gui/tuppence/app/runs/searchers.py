"""Chooses who searches the web for a run. The code that searches loads with the first query."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from tuppence.app.runs.run import Run
from tuppence.app.services.services import Services
from tuppence.llm.models.model import Model
from tuppence.startup import import_in_thread
from tuppence.tools.tool import Searcher

if TYPE_CHECKING:
    from tuppence.core.sources import Found


def can_search(services: Services, model: Model | None) -> bool:
    """Without a model, whether any could."""
    return bool(services.settings.config.search.searxng or not model or model.provider.search_with(model.id))


def searcher_for(
    services: Services, run: Run, payer: Run, model: Model, refused: Callable[[], frozenset[str]]
) -> Searcher:
    """`refused` gives the request fields that the model has turned down in this chat."""
    address = services.settings.config.search.searxng

    async def search(query: str) -> "Found":
        finding: Awaitable[Found]
        if address:
            finding = (await import_in_thread("tuppence.workspace.web.searxng")).search(address, query)
        else:
            module = await import_in_thread("tuppence.app.runs.searching")
            finding = module.provider_search(services, run, payer, model, refused(), query)
        return await finding

    if address:
        return Searcher(f"The query goes to SearXNG at {address}, and on to its search engines.", search)
    return Searcher(f"{model.provider.name} runs the search, and charges a fee on top of its tokens.", search)
