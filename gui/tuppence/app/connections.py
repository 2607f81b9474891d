"""Gives each provider a client with the right address and key."""

import asyncio
import os
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tuppence.core.errors import Remedy, SettingsError
from tuppence.llm.providers import Provider
from tuppence.settings.config_file import ConfigFile
from tuppence.settings.credentials import Credentials, Key, Source

if TYPE_CHECKING:
    import httpx

    from tuppence.llm.clients.base import Client


class Connections:
    def __init__(self, settings: ConfigFile, credentials: Credentials) -> None:
        self._settings = settings
        self._credentials = credentials
        self._pool: httpx.AsyncClient | None = None

    async def client_for(self, provider: Provider, project: Path | None = None) -> "Client":
        if key := self._credentials.chosen(provider, project):
            return await self.client_with(provider, key, await self._credentials.secret(key))
        if provider.needs_key:
            raise SettingsError(
                f"{provider.name} needs a key. Add one in Settings, or set {provider.key_variables[0]}.",
                Remedy.OPEN_SETTINGS,
                Remedy.RETRY,
            )
        return await self.client_with(provider, None, "")

    async def client_with(self, provider: Provider, key: Key | None, secret: str) -> "Client":
        pool = await self.pool()
        from tuppence.llm.clients.connect import CLIENTS

        provider = replace(provider, base_url=self.address(provider, key))
        return CLIENTS[provider.protocol](pool, provider, secret, key.name if key else "")

    def address(self, provider: Provider, key: Key | None) -> str:
        """The environment can redirect its own key, and never a saved one."""
        from_environment = key and key.source is Source.ENVIRONMENT
        if from_environment and not self._settings.config.provider(provider.id).base_url:
            return os.environ.get(provider.address_variable, "").strip().rstrip("/") or provider.base_url
        return provider.base_url

    async def pool(self) -> "httpx.AsyncClient":
        if self._pool is None:
            pool = await asyncio.to_thread(_open_pool)
            self._pool = self._pool or pool
        return self._pool

    async def close(self) -> None:
        if self._pool:
            await self._pool.aclose()


def _open_pool() -> "httpx.AsyncClient":
    """Importing httpx takes several frames, so it happens here, in a thread."""
    from tuppence.llm.clients.connect import open_pool

    return open_pool()
