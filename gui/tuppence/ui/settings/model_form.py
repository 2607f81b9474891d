"""The user's own context length and price for one model."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from tuppence.app.application import Application
from tuppence.core.errors import SettingsError
from tuppence.llm.providers import Provider
from tuppence.settings.config_file import Changes
from tuppence.settings.schema import ModelSettings
from tuppence.ui.settings.forms import form, number_in, number_text
from tuppence.ui.tasks import spawn
from tuppence.ui.widgets import STRETCH, Menu, Picker, Remark, button, checkbox, column, field, label, row

_RATES = {"input": "Input", "output": "Output", "cache_read": "Cache read", "cache_write": "Cache write"}


class ModelForm(QWidget):
    saved = Signal()

    def __init__(self, app: Application, provider: Provider, current_ref: str) -> None:
        super().__init__()
        self._app, self._provider = app, provider
        self.model = field("Model", placeholder="A model's id")
        known = Picker("Known models", self._known, "")
        known.show_choice("Choose")
        self.context = field("Context length")
        self.rates = {name: field(title) for name, title in _RATES.items()}
        self.stream = checkbox("Stream this model")
        self.remark = Remark()
        lines = form(
            ("Model", row(self.model, known)),
            ("Context", row(self.context, self.stream)),
            ("Price", row(*self.rates.values())),
            (
                "",
                label(
                    "US dollars per million tokens. Leave empty for the listed price.", "small", "muted", True
                ),
            ),
            ("", row(button("Save model", lambda: spawn(self, self._save(), self.remark.complain)), STRETCH)),
        )
        self.setLayout(column(lines, self.remark))
        self.model.textChanged.connect(self._show)
        self.model.setText(current_ref.partition("/")[2] if current_ref.startswith(f"{provider.id}/") else "")
        self._show()

    def _known(self, menu: Menu) -> None:
        for model in self._app.catalog.models(self._provider):
            menu.add(model.id, partial(self.model.setText, model.id))
        if menu.isEmpty():
            menu.addAction("Test the provider to list its models").setEnabled(False)

    def _own(self) -> ModelSettings:
        models = self._app.settings.config.provider(self._provider.id).models
        return models.get(self.model.text().strip(), ModelSettings())

    def _show(self) -> None:
        id, own = self.model.text().strip(), self._own()
        window = self._app.catalog.model(f"{self._provider.id}/{id}").context_window if id else None
        self.context.setText(number_text(own.context_length))
        self.context.setPlaceholderText(f"{window:,} tokens" if window else "Tokens")
        self.stream.setChecked(self._provider.stream if own.stream is None else own.stream)
        for name, box in self.rates.items():
            box.setText(number_text(getattr(own.price, name, None)))
        self.remark.hide()

    async def _save(self) -> None:
        id = self.model.text().strip()
        rates = {
            name: rate for name, box in self.rates.items() if (rate := number_in(box, float)) is not None
        }
        if not id:
            raise SettingsError("Choose a model, or type its id.")
        if rates and not {"input", "output"} <= rates.keys():
            raise SettingsError("A price needs both its input and its output rate.")
        table = ("providers", self._app.settings.load().provider_table(self._provider.id), "models", id)
        streams = self.stream.isChecked()
        price: Changes = {(*table, "price", name): rates.get(name) for name in _RATES}  # any other rate stays
        await self._app.settings.change(
            {
                (*table, "context_length"): number_in(self.context, int),
                (*table, "stream"): None if streams == self._provider.stream else streams,
                **(price if rates and self._own().price else {(*table, "price"): rates or None}),
            }
        )
        self.remark.say("Saved. It holds from the next message.", "good")
        self.saved.emit()
