"""Gives a model a price, wherever it turns out to lack one."""

from decimal import Decimal

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QLayout, QLineEdit, QWidget

from tuppence.app.chats.registry import ChatRegistry
from tuppence.app.spending.service import SpendingService
from tuppence.core.errors import SettingsError
from tuppence.core.ids import ModelRef
from tuppence.core.usage import Price
from tuppence.ui.kit.folding_row import FoldingRow
from tuppence.ui.kit.forms import number_in
from tuppence.ui.kit.layouts import STRETCH, column, row
from tuppence.ui.kit.tasks import spawned
from tuppence.ui.kit.theme import zoomed
from tuppence.ui.kit.widgets import Remark, button, checkbox, field, hint, label

RATES = {"input": "Input", "output": "Output", "cache_read": "Cache read", "cache_write": "Cache write"}


def captioned(boxes: dict[str, QLineEdit]) -> QLayout:
    """Put a caption over each box, since the four numbers look alike once filled in."""
    return row(*(column(label(RATES[name], "small", "muted"), box, spacing=2) for name, box in boxes.items()))


def rate_boxes() -> dict[str, QLineEdit]:
    return {it: field(title, placeholder="Optional" if "cache" in it else " ") for it, title in RATES.items()}


def price_in(boxes: dict[str, QLineEdit]) -> Price | None:
    rates = {
        name: Decimal(str(rate)) for name, box in boxes.items() if (rate := number_in(box, float)) is not None
    }
    try:
        return Price(**rates) if rates else None
    except TypeError:
        raise SettingsError("A price needs both its input and its output rate.") from None
    except ValueError as error:
        raise SettingsError(f"{error}.") from None


class PriceForm(QWidget):
    saved = Signal()

    def __init__(self, spending: SpendingService, chats: ChatRegistry, model: ModelRef, verb: str) -> None:
        """The owner places `save` and `remark`."""
        super().__init__()
        self._spending, self._chats, self._model = spending, chats, model
        self._rates = rate_boxes()
        self._past = checkbox("Also for earlier unpriced calls", True)
        self.remark = Remark()
        self.save = button(verb, self._save, "primary")
        unit = hint("US dollars per million tokens.", "small")
        self.setLayout(column(captioned(self._rates), unit, self._past))
        for box in self._rates.values():
            box.returnPressed.connect(self.save.click)

    @spawned
    async def _save(self) -> None:
        if not (price := price_in(self._rates)):
            raise SettingsError("Give the input and output rates. For a free model they are 0.")
        await self._spending.set_price(self._model, price)
        if self._past.isChecked():
            await self._chats.price_past_calls(self._model, price)
        self.saved.emit()


class PriceDialog(QDialog):
    def __init__(
        self, spending: SpendingService, chats: ChatRegistry, model: ModelRef, parent: QWidget
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Set a price")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        form = PriceForm(spending, chats, model, "Save price")
        form.saved.connect(self.accept)
        buttons = FoldingRow(row(form.save), row(button("Cancel", self.reject), STRETCH))
        title = label(model, "title", wrap=True)
        self.setLayout(column(title, form, form.remark, buttons, margins=(24, 20, 24, 20), spacing=12))
        self.setMinimumWidth(min(zoomed(520), self.screen().availableSize().width()))
