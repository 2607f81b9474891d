"""The card on which a run pauses. It never takes the focus, so typing cannot answer it."""

import math
from decimal import Decimal

from PySide6.QtWidgets import QFrame, QLineEdit, QPushButton, QWidget

from tuppence.app.chats.registry import ChatRegistry
from tuppence.app.commands.batch import Batch
from tuppence.app.display.figures import cap_text
from tuppence.app.runs.run import Run
from tuppence.app.services.services import Services
from tuppence.app.spending import wording
from tuppence.core.errors import SettingsError
from tuppence.core.questions import CapReached, PriceUnknown, ProjectAsks, Question
from tuppence.ui.kit.layouts import STRETCH, clear, column, row
from tuppence.ui.kit.tasks import spawn
from tuppence.ui.kit.theme import styled, zoomed
from tuppence.ui.kit.widgets import Remark, button, field, label


class QuestionCard(QFrame):
    def __init__(self, services: Services, chats: ChatRegistry) -> None:
        super().__init__()
        self._services, self._chats = services, chats
        self._shown: Question | None = None
        self._content = column(margins=(14, 12, 14, 12))
        self.setLayout(self._content)
        styled(self, "question").hide()

    def show_question(self, paused: Run | Batch | None) -> None:
        question = paused.question if paused else None
        if question is self._shown:
            return
        self._shown = question
        self.hide()  # or the focus would pass from one vanishing control to the next
        clear(self._content)
        match paused and question:
            case CapReached() as reached if paused:
                self._ask_about_cap(paused, reached)
            case PriceUnknown(model) if paused:
                self._ask_about_price(paused, model)
            case ProjectAsks() as asked if paused:
                self._ask_about_project(paused, asked)
        self.setVisible(bool(question))

    def _fill(self, title: str, text: str, *controls: QWidget) -> None:
        for widget in (label(title, "strong", wrap=True), label(text, wrap=True), *controls):
            self._content.addWidget(widget)

    def _ask_about_project(self, paused: Run | Batch, asked: ProjectAsks) -> None:
        from tuppence.ui.chat.wish_form import WishForm

        form = WishForm(self._services.approvals, paused, asked)
        self.setFocusProxy(form)
        self._fill("This project asks for more than your settings give", "\n".join(asked.wishes), form)

    def _ask_about_cap(self, paused: Run | Batch, reached: CapReached) -> None:
        from tuppence.ui.kit.folding_row import FoldingRow
        from tuppence.ui.kit.forms import number_in

        cap, remark = reached.cap, Remark()
        enough = math.ceil((cap.limit - cap.left + reached.needed) * 100) / 100
        amount = field("New cap in dollars", f"{max(float(cap.limit) * 2, enough):.2f}")
        amount.setFixedWidth(zoomed(100))

        async def raise_it(for_period: bool) -> None:
            limit = Decimal(str(number_in(amount, float) or 0))
            if limit <= cap.limit:
                raise SettingsError(f"Give an amount above {cap_text(cap.limit)}.")
            if for_period:
                self._services.spending.raise_for_period(cap, limit)
                self._chats.follow_settings()  # other chats may wait at the same cap
            else:
                await paused.raise_cap(cap, limit)

        def offer(text: str, for_period: bool, kind: str) -> QPushButton:
            return button(text, lambda: spawn(self, raise_it(for_period), remark.complain), kind)

        choices = [offer("Raise and continue", False, "" if cap.period else "primary")]
        outcome = f"A new cap holds for {cap.name} alone, and for a Retry of it."
        if cap.period:
            choices.insert(0, offer(f"Raise for {cap.period} only", True, "primary"))
            outcome = "“Raise and continue” saves the new cap in your settings."
        if cap.stuck:
            choices.append(button("Try again", paused.go_on))
        stop = button("Stop", paused.stop)
        amount.returnPressed.connect(choices[0].click)
        self.setFocusProxy(amount)
        self._fill(
            f"Paused at the {cap_text(cap.limit)} cap for {cap.name}",
            f"{wording.situation(reached)} {outcome}",
            FoldingRow(row(label("$"), amount), *map(row, choices), row(STRETCH, stop)),
            remark,
        )

    def _ask_about_price(self, paused: Run | Batch, model: str) -> None:
        from tuppence.ui.usage.price_form import PriceForm

        def go_on_unpriced() -> None:
            self._services.spending.allow_unpriced(model)
            paused.go_on()

        others = button("Go on without a price", go_on_unpriced), button("Stop", paused.stop)
        form = PriceForm(self._services.spending, self._chats, model, "Save and continue", *others)
        form.saved.connect(paused.go_on)
        self.setFocusProxy(form.findChild(QLineEdit) or form)
        self._fill(
            f"{model} has no known price",
            f"Without one, its cost is unknown, and your caps count it at {wording.STAND_IN_PRICE}.",
            form,
        )
