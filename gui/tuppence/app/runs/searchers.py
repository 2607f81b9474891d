"""Chooses who searches the web for a run. The code that searches loads with the first query."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from tuppence.app.runs.run import Run
from tuppence.app.services.services import Services
from tuppence.llm.models.model import Model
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

    async def through_searxng(query: str) -> "Found":
        from tuppence.workspace.web import searxng

        return await searxng.search(address, query)

    async def through_provider(query: str) -> "Found":
        from tuppence.app.runs.searching import provider_search

        return await provider_search(services, run, payer, model, refused(), query)

    if address:
        return Searcher(f"The query goes to SearXNG at {address}, and on to its engines.", through_searxng)
    return Searcher(f"{model.provider.name} runs the search, and charges a fee for it.", through_provider)
