"""The providers and their models, from the settings and from each provider's own list."""

import time
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from tuppence.core.errors import Remedy, SettingsError
from tuppence.llm.models.families import with_known_traits
from tuppence.llm.models.model import Model, Traits
from tuppence.llm.models.providers import Provider
from tuppence.llm.prices.price_table import PriceTable
from tuppence.settings.config_file import ConfigFile
from tuppence.settings.credentials import Credentials
from tuppence.settings.providers import configured_provider, configured_providers
from tuppence.settings.schema import ModelSettings
from tuppence.store.keys import StateKey
from tuppence.store.state import StateStore

if TYPE_CHECKING:
    from tuppence.llm.clients.base import Client

_HOSTED_LIST_SECONDS = 24 * 3600
_SMALLEST_CONTEXT = 2048


class ModelList(Struct, frozen=True):
    address: str = ""
    fetched: float = 0
    models: dict[str, Traits] = {}


MODEL_LIST = StateKey("models", ModelList, ModelList())  # by provider


class Catalog:
    def __init__(
        self, settings: ConfigFile, credentials: Credentials, state: StateStore, prices: PriceTable
    ) -> None:
        self._settings = settings
        self._credentials = credentials
        self._state = state
        self._prices = prices

    def providers(self) -> dict[str, Provider]:
        return configured_providers(self._settings.config)

    def usable_providers(self) -> list[Provider]:
        return [p for p in self.providers().values() if not p.needs_key or self._credentials.keys(p)]

    def model(self, ref: str) -> Model:
        """The model that PROVIDER/MODEL names. The provider need not list it."""
        provider_id, _, model_id = ref.strip().partition("/")
        if not ref:
            problem = "No model is chosen. Pick one, or give --model PROVIDER/MODEL."
        elif not model_id:
            problem = f"“{ref}” does not name a model. Write it as PROVIDER/MODEL, such as ollama/qwen3."
        elif provider := configured_provider(self._settings.config, provider_id.lower()):
            return self._model(provider, model_id)
        else:
            known = ", ".join(self.providers())
            problem = f"There is no provider “{provider_id}”. Add it in Settings, or use {known}."
        raise SettingsError(problem, Remedy.CHOOSE_MODEL, Remedy.OPEN_SETTINGS)

    def models(self, provider: Provider) -> list[Model]:
        """The models that the provider last listed, and those in the settings. This makes no request."""
        ids = {*self._listing(provider).models, *self._settings.config.provider(provider.id).models}
        return [self._model(provider, id) for id in sorted(ids, key=str.lower)]

    def suggested(self, provider: Provider) -> Model | None:
        """A good first model for coding."""
        offered = [model for model in self.models(provider) if not model.traits.remote]
        models = [model for model in offered if model.traits.tools] or offered
        liked = (m for start in provider.suggested for m in reversed(models) if m.id.startswith(start))
        return next(liked, models[0] if models else None)

    def free_model(self, provider: Provider) -> Model | None:
        """Of OpenRouter's free models that can call tools, the one with the largest context."""
        free = [model for model in self.models(provider) if model.id.endswith(":free") and model.traits.tools]
        return max(free, key=lambda model: model.traits.context_length or 0, default=None)

    def is_stale(self, provider: Provider) -> bool:
        age = time.time() - self._listing(provider).fetched
        return not provider.needs_key or age > _HOSTED_LIST_SECONDS

    def remember(self, provider: Provider, models: dict[str, Traits]) -> None:
        self._state.set(MODEL_LIST.of(provider.id), ModelList(provider.base_url, time.time(), models))

    async def refresh(self, provider: Provider, client: "Client") -> None:
        self.remember(provider, await client.list_models())

    async def halve_context(self, ref: str) -> None:
        model = self.model(ref)
        smaller = (model.context_window or 0) // 2
        if smaller < _SMALLEST_CONTEXT:
            raise SettingsError("A context any smaller is of no use to an agent. Choose a smaller model.")
        setting = ("providers", model.provider.id, "models", model.id, "context_length")
        await self._settings.change({setting: smaller})

    def _listing(self, provider: Provider) -> ModelList:
        listing = self._state.get(MODEL_LIST.of(provider.id))
        return listing if listing.address == provider.base_url else ModelList()

    def _model(self, provider: Provider, id: str) -> Model:
        own = self._settings.config.provider(provider.id).models.get(id, ModelSettings())
        listed = self._listing(provider).models.get(id, Traits())
        stream = provider.stream if own.stream is None else own.stream
        model = Model(provider, id, self._prices, listed, own.context_length, own.price, stream)
        if provider.cloud:
            from tuppence.llm.models.cloud_models import on_its_cloud

            return on_its_cloud(model, own.model, own.deployment)
        return replace(model, traits=with_known_traits(provider, id, listed))
