"""What the user can see and decide about money, outside a run."""

from pathlib import Path

from tuppence.app.catalog import Catalog
from tuppence.app.spending.caps import shared_caps
from tuppence.core.errors import SettingsError
from tuppence.core.questions import Cap
from tuppence.llm.providers import Provider
from tuppence.settings.config_file import ConfigFile
from tuppence.settings.credentials import Credentials
from tuppence.store.ledger import Ledger
from tuppence.store.state import State


class SpendingService:
    def __init__(
        self, settings: ConfigFile, credentials: Credentials, catalog: Catalog, ledger: Ledger, state: State
    ) -> None:
        self._settings, self._credentials, self._catalog = settings, credentials, catalog
        self._ledger, self._state = ledger, state

    def key_of(self, provider: Provider, project: Path | None) -> str:
        """As the ledger and the caps name it."""
        key = self._credentials.chosen(provider, project)
        return key.entry if key else f"{provider.id}/"

    def shared_caps(self, model: str, project: Path | None) -> list[Cap]:
        try:
            key = self.key_of(self._catalog.model(model).provider, project)
        except SettingsError:
            key = ""
        return shared_caps(self._settings.config.budget, key, self._ledger.spending(key))

    def may_go_unpriced(self, model: str) -> bool:
        return self._state.get(f"unpriced/{model}", bool, False)

    def allow_unpriced(self, model: str) -> None:
        self._state.set(f"unpriced/{model}", True)
