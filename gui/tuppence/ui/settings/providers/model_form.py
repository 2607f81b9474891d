"""The user's own context length and price for one model, and the service tier of its provider."""

from functools import partial
from typing import get_args

from msgspec.structs import replace
from PySide6.QtWidgets import QWidget

from tuppence.app.services.services import Services
from tuppence.core.errors import SettingsError
from tuppence.core.ids import ModelRef
from tuppence.llm.models.providers import Provider, ServiceTier
from tuppence.settings.schema import Changes, ModelSettings
from tuppence.ui.kit.forms import form, number_in, number_text, on_edited
from tuppence.ui.kit.layouts import STRETCH, column, row
from tuppence.ui.kit.pickers import Menu, Picker
from tuppence.ui.kit.tasks import spawn, spawned
from tuppence.ui.kit.widgets import Remark, checkbox, field, hint, label
from tuppence.ui.usage.price_form import RATES, captioned, price_in, rate_boxes

_NOT_SENT = "not sent"
_SAVED = "Saved. It holds from the next message."


class ModelForm(QWidget):
    def __init__(self, services: Services, provider: Provider, current_ref: str) -> None:
        super().__init__()
        self._services, self._provider = services, provider
        self.model = field("Model", placeholder="A model's id")
        known = Picker("Known models", self._known, "", "Choose")
        self.context = field("Context length")
        self.rates = rate_boxes()
        self.stream = checkbox("Stream this model")
        self.remark = Remark()
        lines = form(
            ("Model", row(self.model, known)),
            ("Context", row(self.context, self.stream)),
            ("Price", captioned(self.rates)),
            ("", hint("US dollars per million tokens. Leave empty for the listed price.", "small")),
        )
        if provider.takes_tiers:
            unset = provider.dialect.service_tier or _NOT_SENT
            tiers = dict.fromkeys([unset, *get_args(ServiceTier)])
            tier = Picker.among("Service tier", tiers, provider.service_tier or unset, self._choose_tier)
            about = hint("For all its models. Flex costs less; priority and ultrafast more.", "small")
            lines.addRow(label("Service tier", "caption"), column(row(tier, STRETCH), about))
        self.setLayout(column(lines, self.remark))
        for box in (self.context, *self.rates.values()):
            on_edited(box, self._edited)
        self.stream.clicked.connect(self._edited)
        self.model.textChanged.connect(self._show)
        self.model.setText(current_ref.partition("/")[2] if current_ref.startswith(f"{provider.id}/") else "")
        self._show()

    @spawned
    async def _choose_tier(self, tier: str) -> None:
        is_usual = tier in (_NOT_SENT, self._provider.dialect.service_tier)
        await self._services.settings.change(
            {("providers", self._provider.id, "service_tier"): None if is_usual else tier}
        )
        self.remark.say(_SAVED, "good")

    def _known(self, menu: Menu) -> None:
        for model in self._services.catalog.models(self._provider):
            menu.add(model.id, partial(self.model.setText, model.id))
        if menu.isEmpty():
            menu.addAction("Test the provider to list its models").setEnabled(False)

    def _own(self) -> ModelSettings:
        models = self._services.settings.config.provider(self._provider.id).models
        return models.get(self.model.text().strip(), ModelSettings())

    def _show(self) -> None:
        id, own = self.model.text().strip(), self._own()
        window = self._services.catalog.model(f"{self._provider.id}/{id}").context_window if id else None
        self.context.setText(number_text(own.context_length))
        self.context.setPlaceholderText(f"{window:,} tokens" if window else "Tokens")
        self.stream.setChecked(self._provider.stream if own.stream is None else own.stream)
        for name, box in self.rates.items():
            box.setText(number_text(getattr(own.price, name, None)))
        self.remark.hide()

    def _edited(self) -> None:
        spawn(self, self._save(self.model.text().strip()), self.remark.complain)

    async def _save(self, id: str) -> None:
        if not id:
            raise SettingsError("Choose a model first, or type its id.")
        self._services.settings.load()
        table = ("providers", self._provider.id, "models", id)
        streams, before, price = self.stream.isChecked(), self._own().price, price_in(self.rates)
        changes: Changes = {
            (*table, "context_length"): number_in(self.context, int),
            (*table, "stream"): None if streams == self._provider.stream else streams,
        }
        await self._services.settings.change(changes if price else {**changes, (*table, "price"): None})
        if price:  # a rate that this form does not show stays
            price = replace(before or price, **{name: getattr(price, name) for name in RATES})
            await self._services.spending.set_price(ModelRef(f"{self._provider.id}/{id}"), price)
        self.remark.say(_SAVED, "good")
