"""Spending caps, and the price table."""

import math
import time
from decimal import Decimal
from functools import partial

from PySide6.QtWidgets import QLayout, QLineEdit

from tuppence.app.display.figures import cap_text, dollars
from tuppence.app.spending.caps import THIS_MONTH, TODAY, Allowance
from tuppence.ui.kit.forms import form, number_in, on_edited
from tuppence.ui.kit.layouts import STRETCH, row
from tuppence.ui.kit.tasks import spawn, spawned
from tuppence.ui.kit.theme import zoomed
from tuppence.ui.kit.widgets import Remark, button, field, hint, label
from tuppence.ui.settings.page import SettingsContext, SettingsPage

_ABOUT = (
    "In US dollars, by your local time. Before each call Tuppence reserves the most that it can cost, "
    "across all chats and terminals. Leave a box empty for no cap."
)


class SpendingPage(SettingsPage):
    def __init__(self, context: SettingsContext) -> None:
        super().__init__()
        self._services = services = context.services
        budget, spent = services.settings.config.budget, services.ledger.spending()
        providers = services.catalog.providers().values()
        keys = [key.entry for provider in providers for key in services.credentials.keys(provider)]
        self.remark, self._prices = Remark(), Remark()
        lines = form(
            self._cap("Each run", ("run",), Allowance.of(budget.run).limit, None),
            self._cap("Each day", ("day",), budget.day, spent.today),
            self._cap("Each month", ("month",), budget.month, spent.month),
            *(
                self._cap(
                    f"Each month on {key}",
                    ("keys", key),
                    budget.keys.get(key),
                    services.ledger.spending(key).key_month,
                )
                for key in dict.fromkeys([*keys, *budget.keys])
            ),
        )
        update = button("Update prices", lambda: spawn(self, self._update_prices(), self._prices.complain))
        self.lay_out(
            label("Spending caps", "title"),
            hint(_ABOUT),
            lines,
            self.remark,
            12,
            label("Prices", "title"),
            self._prices,
            row(update, STRETCH),
            spacing=12,
        )
        self._show_prices("muted")

    def _cap(
        self, name: str, setting: tuple[str, ...], limit: Decimal | None, spent: Decimal | None
    ) -> tuple[str, QLayout]:
        text = f"{limit.normalize():f}" if limit is not None and limit.is_finite() else ""
        box = field(name, text, "No cap")
        box.setFixedWidth(zoomed(120))
        on_edited(box, partial(self._edited, box, setting))
        raised = self._services.spending.raised_to(*setting)
        notes = [] if spent is None else [f"{dollars(spent, 2)} so far"]
        if raised:
            notes.append(f"raised to {cap_text(raised)} for {TODAY if setting == ('day',) else THIS_MONTH}")
        return name, row(label("$", tone="muted"), box, label(", ".join(notes), tone="muted"), STRETCH)

    @spawned
    async def _edited(self, box: QLineEdit, setting: tuple[str, ...]) -> None:
        limit = number_in(box, float)
        await self._services.settings.change(
            {("budget", *setting): math.inf if limit is None and setting == ("run",) else limit}
        )
        self.remark.say("Saved.", "good")

    async def _update_prices(self) -> None:
        self._prices.say("Downloading prices…")
        await self._services.prices.update(await self._services.connections.pool())
        self._show_prices("good")

    def _show_prices(self, tone: str) -> None:
        updated = self._services.prices.updated()
        age = "came with Tuppence"
        if updated:
            age = time.strftime("were updated on %d %B %Y", time.localtime(updated))
        text = f"Prices are from the genai-prices project, and {age}. An update never changes past spend."
        self._prices.say(text, tone)
