"""The cards that ask about a cap that is reached, and about a price that is unknown."""

import math
from collections.abc import Callable
from decimal import Decimal

from PySide6.QtWidgets import QLineEdit, QPushButton

from tuppence.app.chats.registry import ChatRegistry
from tuppence.app.display.figures import cap_text
from tuppence.app.services.services import Services
from tuppence.app.spending import wording
from tuppence.core.errors import SettingsError
from tuppence.core.ids import ModelRef
from tuppence.core.requests import CapReached, GoOnUnpriced, NewRunCap
from tuppence.ui.chat.dock.card import Card, words
from tuppence.ui.kit.forms import number_in
from tuppence.ui.kit.layouts import STRETCH, frame, row
from tuppence.ui.kit.tasks import spawn
from tuppence.ui.kit.theme import follow_zoom, zoomed
from tuppence.ui.kit.widgets import Remark, button, field, label
from tuppence.ui.usage.price_form import PriceForm


class CapCard(Card):
    def __init__(
        self,
        reached: CapReached,
        answer: Callable[[NewRunCap | None], None],
        stop: Callable[[], object],
        services: Services,
        chats: ChatRegistry,
    ) -> None:
        cap, remark = reached.cap, Remark()
        super().__init__("gauge", f"Paused at the {cap_text(cap.limit)} cap for {cap.name}")
        enough = math.ceil((cap.limit - cap.left + reached.needed) * 100) / 100
        amount = field("New cap in dollars", f"{max(float(cap.limit) * 2, enough):.2f}")
        follow_zoom(amount, lambda: amount.setFixedWidth(zoomed(100)))

        async def raise_it(for_period: bool) -> None:
            limit = Decimal(str(number_in(amount, float) or 0))
            if limit <= cap.limit:
                raise SettingsError(f"Give an amount above {cap_text(cap.limit)}.")
            if for_period:
                services.spending.raise_for_period(cap, limit)
                chats.follow_settings()  # other chats may wait at the same cap
            elif cap.setting:
                await services.settings.change({cap.setting: float(limit)})
            answer(None if cap.setting else NewRunCap(limit))

        def offer(text: str, for_period: bool, kind: str) -> QPushButton:
            return button(text, lambda: spawn(self, raise_it(for_period), remark.complain), kind)

        choices = [offer("Raise and continue", False, "" if cap.period else "primary")]
        outcome = f"A new cap holds for {cap.name} alone, and for a Retry of it."
        if cap.period:
            choices.insert(0, offer(f"Raise for {cap.period} only", True, "primary"))
            outcome = "“Raise and continue” saves the new cap in your settings."
        if cap.stuck:
            choices.append(button("Try again", lambda: answer(None)))
        amount.returnPressed.connect(choices[0].click)
        self.add(words(f"{wording.situation(reached)} {outcome}"))
        self.add_above_answers(frame(row(label("New cap: $"), amount, STRETCH, spacing=4)))
        self.add_above_answers(remark)
        self.answers.offer(*choices, button("Stop", stop))
        self.setFocusProxy(amount)


class PriceCard(Card):
    def __init__(
        self,
        model: ModelRef,
        answer: Callable[[GoOnUnpriced | None], None],
        stop: Callable[[], object],
        services: Services,
        chats: ChatRegistry,
    ) -> None:
        super().__init__("tag", f"{model} has no known price")
        form = PriceForm(services.spending, chats, model, "Save and continue")
        form.saved.connect(lambda: answer(None))
        self.add(
            words(f"Without one, its cost is unknown, and your caps count it at {wording.STAND_IN_PRICE}.")
        )
        self.add_controls(form)
        self.add_above_answers(form.remark)
        go_on = button("Go on without a price", lambda: answer(GoOnUnpriced()))
        self.answers.offer(form.save, go_on, button("Stop", stop))
        self.setFocusProxy(form.findChild(QLineEdit) or form)
