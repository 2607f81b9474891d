"""The card on which a run pauses. It never takes the focus, so typing cannot answer it."""

import math
from decimal import Decimal

from PySide6.QtWidgets import QFrame, QWidget

from tuppence.app.application import Application
from tuppence.app.chat import Chat
from tuppence.app.figures import cap_text, dollars
from tuppence.core.errors import SettingsError
from tuppence.core.questions import CapReached, PriceUnknown, Question
from tuppence.ui.bridge import Bridge
from tuppence.ui.tasks import spawn
from tuppence.ui.widgets import STRETCH, Remark, button, clear, column, field, frame, label, row, styled


class QuestionCard(QFrame):
    def __init__(self, app: Application, bridge: Bridge) -> None:
        super().__init__()
        self._app, self._bridge = app, bridge
        self._shown: Question | None = None
        self._content = column(margins=(14, 12, 14, 12))
        self.setLayout(self._content)
        styled(self, "question").hide()
        bridge.status_changed.connect(self._show)
        bridge.switched.connect(self._show)

    def _show(self) -> None:
        chat = self._bridge.current.chat
        if chat.question is self._shown:
            return
        self._shown = chat.question
        clear(self._content)
        match chat.question:
            case CapReached() as reached:
                self._ask_about_cap(chat, reached)
            case PriceUnknown(model):
                self._ask_about_price(chat, model)
        self.setVisible(bool(chat.question))

    def _fill(self, title: str, text: str, *controls: QWidget) -> None:
        for widget in (label(title, "strong", wrap=True), label(text, wrap=True), *controls):
            self._content.addWidget(widget)

    def _ask_about_cap(self, chat: Chat, reached: CapReached) -> None:
        from tuppence.ui.settings.forms import number_in

        cap, remark = reached.cap, Remark()
        enough = math.ceil((cap.spent + reached.needed) * 100) / 100
        amount = field("New cap in dollars", f"{max(float(cap.limit) * 2, enough):.2f}")
        amount.setFixedWidth(100)

        async def raise_it() -> None:
            limit = Decimal(str(number_in(amount, float) or 0))
            if limit <= cap.limit:
                raise SettingsError(f"Give an amount above {cap_text(cap.limit)}.")
            await chat.raise_cap(cap, limit)

        go_on = button(
            "Raise the cap and continue", lambda: spawn(self, raise_it(), remark.complain), "primary"
        )
        amount.returnPressed.connect(go_on.click)
        self._fill(
            f"Paused at the {cap_text(cap.limit)} cap for {cap.name}",
            f"{dollars(cap.spent)} is spent, and the next call could cost up to {dollars(reached.needed)}. "
            + (
                "A new cap is saved in your settings."
                if cap.setting
                else "A new cap holds for this run alone."
            ),
            frame(row(label("$"), amount, go_on, STRETCH, button("Stop", chat.stop))),
            remark,
        )

    def _ask_about_price(self, chat: Chat, model: str) -> None:
        from tuppence.ui.price_form import PriceForm

        def go_on_unpriced() -> None:
            self._app.spending.allow_unpriced(model)
            chat.go_on()

        others = button("Go on without a price", go_on_unpriced), button("Stop", chat.stop)
        form = PriceForm(self._app, model, "Save and continue", *others)
        form.saved.connect(chat.go_on)
        self._fill(
            f"{model} has no known price", "Without one, its cost is unknown and no cap can cover it.", form
        )
