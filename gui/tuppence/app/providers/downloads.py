"""Models that Ollama is downloading. They go on while the settings are closed."""

import asyncio

from tuppence.app.providers.catalog import Catalog
from tuppence.app.providers.connections import Connections
from tuppence.core.errors import TuppenceError
from tuppence.llm.calls.failures import ModelError
from tuppence.llm.models.providers import Provider

MOST_HOURS = 24.0


class Download:
    def __init__(self, connections: Connections, catalog: Catalog, provider: Provider, name: str) -> None:
        self.name = name
        self.done = self.total = 0
        self.problem = ""
        self.task = asyncio.create_task(self._run(connections, catalog, provider))

    async def _run(self, connections: Connections, catalog: Catalog, provider: Provider) -> None:
        try:
            client = await connections.client_for(provider)
            from tuppence.llm.clients.ollama import OllamaClient

            assert isinstance(client, OllamaClient)
            async with asyncio.timeout(MOST_HOURS * 3600):
                async for done, total in client.pull(self.name):
                    self.done, self.total = done, total
            await catalog.refresh(provider, client)
        except TimeoutError:
            self.problem = f"{self.name} did not arrive in {MOST_HOURS:g} hours. Download it again to go on."
        except TuppenceError as error:
            cause = error.detail if isinstance(error, ModelError) and error.detail else str(error)
            self.problem = (
                f"Could not download {self.name}: {cause.rstrip('.')}. "
                "Check the name, that Ollama is running, and your network."
            )


class Downloads:
    def __init__(self, connections: Connections, catalog: Catalog) -> None:
        self._connections, self._catalog = connections, catalog
        self.latest: dict[str, Download] = {}  # by provider

    def start(self, provider: Provider, name: str) -> None:
        self.latest[provider.id] = Download(self._connections, self._catalog, provider, name)

    def cancel_all(self) -> None:
        for download in self.latest.values():
            download.task.cancel()
