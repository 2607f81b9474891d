"""Saves a provider's address and headers, with each secret in the keyring and none in config.toml."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from msgspec import Struct

from tuppence.app.providers.masking import Masking
from tuppence.core.errors import SettingsError
from tuppence.core.references import names_in
from tuppence.llm.models.providers import Provider
from tuppence.settings.addresses import is_for_the_address, with_secrets_lifted
from tuppence.settings.config_file import ConfigFile
from tuppence.settings.credentials import Credentials
from tuppence.settings.headers import check_names, check_value, needs_keyring, token_in
from tuppence.settings.schema import ProviderSettings


class HeaderLine(Struct, frozen=True):
    name: str
    value: str | None  # None keeps the value that is in the keyring
    is_secret: bool = False  # use the keyring even if the value does not look secret


class ProviderEditor:
    def __init__(self, settings: ConfigFile, credentials: Credentials, masking: Masking, id: str) -> None:
        self._settings, self._credentials, self._masking, self._id = settings, credentials, masking, id

    def headers(self) -> list[HeaderLine]:
        own = self._settings.config.provider(self._id)
        plain = [HeaderLine(name, value) for name, value in own.headers.items()]
        return plain + [HeaderLine(name, None, True) for name in own.secret_headers]

    async def save_headers(self, lines: Sequence[HeaderLine]) -> None:
        plain: dict[str, str] = {}
        secret: dict[str, str] = {}
        try:
            check_names(line.name for line in lines)
            for line in lines:
                if line.value == "":
                    raise ValueError(f"The header {line.name} has no value. Give it one, or remove it")
                if line.value:
                    check_value(line.name, line.value)
                    is_secret = line.is_secret or needs_keyring(line.name, line.value)
                    (secret if is_secret else plain)[line.name] = line.value
        except ValueError as problem:
            raise SettingsError(f"{problem}.") from None
        kept = [line.name for line in lines if line.value is None]
        kept += filter(is_for_the_address, self._own().secrets)
        await self._save({"headers": plain or None}, secret, kept)

    async def save_address(self, address: str, others: Mapping[str, Any]) -> None:
        """Save the address and the `others` settings. An empty address restores a built-in provider's default."""
        try:
            ProviderSettings(base_url=address or None)
        except ValueError as problem:
            raise SettingsError(f"{problem}.") from None
        own = self._own()
        address, lifted = with_secrets_lifted(address, own.secrets)
        kept = [*own.secret_headers, *(name for name in own.secrets if name in names_in(address))]
        await self._save({**others, "base_url": address or None}, lifted, kept)

    async def remove(self, provider: Provider) -> None:
        """Remove the provider, and its keys and secrets in the keyring."""
        for key in self._credentials.keys(provider):
            await self._credentials.remove(key)
        await self._credentials.values.delete(provider.id, self._own().secrets)
        default = self._settings.config.default_model
        is_gone = default.lower().startswith(f"{provider.id}/")
        await self._settings.change(
            {("providers", provider.id): None, ("default_model",): None if is_gone else default}
        )

    def _own(self) -> ProviderSettings:
        return self._settings.load().provider(self._id)

    async def _save(
        self, settings: Mapping[str, Any], secret: Mapping[str, str], kept: Collection[str]
    ) -> None:
        owner = self._id.lower()
        names, old = sorted({*kept, *secret}), self._own().secrets

        async def save() -> None:
            await self._credentials.values.write(owner, secret)
            for token in map(token_in, secret.values()):
                self._masking.recognise_value("providers", token)
            changes = {**settings, "secrets": names or None}
            await self._settings.change({("providers", self._id, name): it for name, it in changes.items()})
            await self._credentials.values.delete(owner, set(old) - set(names))

        await asyncio.shield(save())  # its dialog may close while the keyring asks for a password
