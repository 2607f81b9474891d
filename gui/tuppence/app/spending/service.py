"""What the user can see and decide about money, outside a run."""

from datetime import date
from decimal import Decimal
from pathlib import Path

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from tuppence.app.providers.catalog import Catalog
from tuppence.app.spending.caps import TODAY, shared_caps
from tuppence.core.errors import SettingsError
from tuppence.core.ids import ModelRef
from tuppence.core.requests import Cap
from tuppence.core.usage import Price
from tuppence.llm.models.providers import Provider
from tuppence.settings.config_file import ConfigFile
from tuppence.settings.credentials import Credentials
from tuppence.settings.schema import Budget
from tuppence.store.keys import StateKey
from tuppence.store.ledger import Ledger, SharedSpend
from tuppence.store.state import StateStore


class _Raise(Struct, frozen=True):
    """A raised cap. It ends with its day or month, or when the cap in the settings changes."""

    dates: str = ""  # YYYY-MM-DD or YYYY-MM
    usual: Decimal | None = None
    limit: Decimal = Decimal(0)


_RAISED_BUDGET = StateKey("raised_budget", _Raise, _Raise())  # by the cap's place under [budget]


class SpendingService:
    def __init__(
        self,
        settings: ConfigFile,
        credentials: Credentials,
        catalog: Catalog,
        ledger: Ledger,
        state: StateStore,
    ) -> None:
        self._settings, self._credentials, self._catalog = settings, credentials, catalog
        self._ledger, self._state = ledger, state

    def key_of(self, provider: Provider, project: Path | None) -> str:
        """The name that the ledger and the caps use for the project's API key."""
        key = self._credentials.chosen(provider, project)
        return key.entry if key else f"{provider.id}/"

    def shared_caps(self, model: ModelRef, project: Path | None) -> list[Cap]:
        try:
            key = self.key_of(self._catalog.model(model).provider, project)
        except SettingsError:
            key = ""
        return shared_caps(self.budget(), key, SharedSpend(self._ledger.spending(key)))

    def budget(self) -> Budget:
        """The caps in the settings, with those that are raised for today or this month."""
        usual = self._settings.config.budget
        return replace(
            usual,
            day=self.raised_to("day") or usual.day,
            month=self.raised_to("month") or usual.month,
            keys={key: self.raised_to("keys", key) or limit for key, limit in usual.keys.items()},
        )

    def raised_to(self, *setting: str) -> Decimal | None:
        """`setting` is a cap's place under [budget]."""
        if (usual := self._usual(setting)) is None:
            return None
        raised = self._state.reread(_RAISED_BUDGET.of(*setting))  # another process may have raised it
        still_holds = raised.usual == usual and date.today().isoformat().startswith(raised.dates)
        return raised.limit if still_holds else None

    def raise_for_period(self, cap: Cap, limit: Decimal) -> None:
        dates = date.today().strftime("%Y-%m-%d" if cap.period == TODAY else "%Y-%m")
        setting = cap.setting[1:]
        self._state.set(_RAISED_BUDGET.of(*setting), _Raise(dates, self._usual(setting), limit))

    async def set_price(self, model: ModelRef, price: Price) -> None:
        """For future calls. Nothing is saved if the model's provider has been removed."""
        provider, _, id = model.partition("/")
        self._settings.load()
        if provider in self._catalog.providers():
            rates = {name: float(rate) for name, rate in to_builtins(price).items()}
            await self._settings.change({("providers", provider, "models", id, "price"): rates})

    def _usual(self, setting: tuple[str, ...]) -> Decimal | None:
        budget = self._settings.config.budget
        if setting[0] == "keys":
            return budget.keys.get(setting[1])
        return {"day": budget.day, "month": budget.month}.get(setting[0])
