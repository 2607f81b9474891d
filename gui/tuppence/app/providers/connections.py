"""Gives each provider a client with the right address and key."""

import asyncio
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tuppence.core.errors import Remedy, SettingsError
from tuppence.llm.calls.failures import ModelError
from tuppence.llm.models.destination import Destination, public_address
from tuppence.llm.models.model import Model
from tuppence.llm.models.providers import Provider
from tuppence.settings.api_keys import Key, KeySource, sign_in_of
from tuppence.settings.config_file import ConfigFile
from tuppence.settings.credentials import Credentials
from tuppence.settings.destinations import destination_of
from tuppence.settings.providers import configured_provider, exported_address, whole_address
from tuppence.store.chats import ChatIndex

if TYPE_CHECKING:
    import httpx

    from tuppence.app.providers.clouds import CloudConnections
    from tuppence.app.providers.key_uses import KeyUses
    from tuppence.llm.clients.base import Client


class Connections:
    def __init__(
        self, settings: ConfigFile, credentials: Credentials, index: ChatIndex, uses: Callable[[], "KeyUses"]
    ) -> None:
        self._uses = uses
        self._index = index
        self._settings = settings
        self._credentials = credentials
        self._pool: httpx.AsyncClient | None = None
        self._destinations: dict[tuple[str, str], Destination] = {}  # the latest, by provider and address

    async def client_for(self, provider: Provider, project: Path | None = None) -> "Client":
        if key := self._credentials.chosen(provider, project):
            return await self.client_with(provider, key, await self._credentials.secret(key))
        if provider.cloud:
            return await self.client_with(provider, sign_in_of(provider), "")
        if provider.needs_key:
            raise SettingsError(
                f"{provider.name} needs a key. Add one in Settings, or set {provider.key_variables[0]}.",
                Remedy.OPEN_SETTINGS,
                Remedy.RETRY,
            )
        return await self.client_with(provider, None, "")

    async def described(self, model: Model, project: Path) -> Model:
        """The model with the traits that its server reports."""
        client = await self.client_for(model.provider, project)
        return replace(model, traits=await client.describe(model.id) or model.traits)

    async def client_with(self, provider: Provider, key: Key | None, secret: str) -> "Client":
        pool = await self.pool()
        from tuppence.llm.clients.connect import client_with_key

        place = provider.id, self.address(provider, key)
        # A run keeps its address when the settings change, and the new one's headers must not go there.
        current = configured_provider(self._settings.config, provider.id)
        if current and current.base_url == provider.base_url:
            self._destinations[place] = await self._destination(provider, key)
        provider, destination = replace(provider, base_url=place[1]), self._destinations.get(place)
        if provider.cloud and key:
            try:
                client = await self._clouds.client(pool, provider, destination, key, secret)
            except ModelError as error:  # an expired sign-in fails before any call
                self._uses().note_error(key, secret, error)
                raise
        else:
            client = client_with_key(pool, provider, destination, secret, key.name if key else "")
        if key:
            client.around_call = partial(self._uses().noting, key, secret)
        return client

    @cached_property
    def _clouds(self) -> "CloudConnections":
        from tuppence.app.providers.clouds import CloudConnections  # not at launch

        return CloudConnections(self._credentials, self._index)

    def address(self, provider: Provider, key: Key | None) -> str:
        """The address that this key is sent to, without secrets."""
        return public_address(self._redirection(provider, key)) or provider.base_url

    def _redirection(self, provider: Provider, key: Key | None) -> str:
        """An address in the environment applies only to a key from the environment, never to a saved one."""
        from_environment = key and key.source is KeySource.ENVIRONMENT
        own = self._settings.config.provider(provider.id)
        if from_environment and not (own.base_url or own.resource):
            return exported_address(provider)
        return ""

    async def _destination(self, provider: Provider, key: Key | None) -> Destination:
        own = self._settings.config.provider(provider.id)
        if own.secrets and self.address(provider, key) != provider.base_url:
            raise SettingsError(
                f"{provider.name} has a header in the keyring, which goes only to the address in Settings, "
                f"not to the one in {provider.address_variable}. Save that address in Settings, or unset it.",
                Remedy.OPEN_SETTINGS,
            )
        address = self._redirection(provider, key) or whole_address(provider.id, own)
        stored = await self._credentials.values.read(provider.id, own.secrets)
        return destination_of(provider.name, address, own.headers, stored)

    async def pool(self) -> "httpx.AsyncClient":
        if self._pool is None:
            pool = await asyncio.to_thread(_open_pool)
            self._pool = self._pool or pool
        return self._pool

    async def close(self) -> None:
        if "_clouds" in vars(self):
            await self._clouds.close()
        if self._pool:
            await self._pool.aclose()


def _open_pool() -> "httpx.AsyncClient":
    """Importing httpx takes several frames, so it happens here, in a thread."""
    from tuppence.llm.clients.connect import open_pool

    return open_pool()
