"""The card on which a run pauses. It never takes the focus, so typing cannot answer it."""

import math
from collections.abc import Callable
from decimal import Decimal
from functools import partial

from PySide6.QtWidgets import QFrame, QLineEdit, QPushButton, QWidget

from tuppence.app.chats.chat import Chat
from tuppence.app.chats.registry import ChatRegistry
from tuppence.app.commands.batch import Batch
from tuppence.app.display.figures import cap_text
from tuppence.app.services.services import Services
from tuppence.app.spending import wording
from tuppence.core.errors import SettingsError
from tuppence.core.events import Asked
from tuppence.core.ids import ModelRef
from tuppence.core.requests import (
    ApprovalRequest,
    CapReached,
    GoOnUnpriced,
    HostRequest,
    ModelQuestion,
    NewRunCap,
    PriceUnknown,
    ProjectAsks,
    WishReply,
)
from tuppence.ui.kit.layouts import STRETCH, clear, column, row
from tuppence.ui.kit.tasks import spawn
from tuppence.ui.kit.theme import styled, zoomed
from tuppence.ui.kit.widgets import Remark, button, field, hint, label


class QuestionCard(QFrame):
    def __init__(self, services: Services, chats: ChatRegistry) -> None:
        super().__init__()
        self._services, self._chats = services, chats
        self._shown: Asked | None = None
        self._typed: dict[int, str] = {}  # unsent answers by request, which outlast a look at another chat
        self._content = column(margins=(14, 12, 14, 12))
        self.setLayout(self._content)
        styled(self, "question").hide()

    def show_request(self, paused: Chat | Batch) -> None:
        """Show the oldest open request. Approvals have their own card, in the transcript."""
        asked = next((it for it in paused.asked if not isinstance(it.request, ApprovalRequest)), None)
        if asked is self._shown:
            return
        self._shown = asked
        self.hide()  # or the focus would pass from one vanishing control to the next
        clear(self._content)
        if not asked:
            return
        answer, stop = partial(paused.answer, asked.id), button("Stop", paused.stop)
        match asked.request:
            case CapReached() as request:
                self._ask_about_cap(request, answer, stop)
            case PriceUnknown(model):
                self._ask_about_price(model, answer, stop)
            case ProjectAsks() as request:
                self._ask_about_project(request, answer, stop)
            case HostRequest() as request:
                from tuppence.ui.chat.host_form import HostForm

                self._content.addWidget(form := HostForm(request, answer))
                self.setFocusProxy(form)
            case ModelQuestion() as request:
                self._pass_on(request, asked.id, answer, stop)
        self.show()

    def _fill(self, title: str, text: str, *controls: QWidget) -> None:
        for widget in (label(title, "strong", wrap=True), label(text, wrap=True), *controls):
            self._content.addWidget(widget)

    def _pass_on(
        self, question: ModelQuestion, id: int, answer: Callable[[str], None], stop: QWidget
    ) -> None:
        from tuppence.ui.chat.answer_form import AnswerForm

        def reply(text: str) -> None:
            self._typed.pop(id, None)
            answer(text)

        form = AnswerForm(question, reply, stop)
        form.typed.setText(self._typed.get(id, ""))
        form.typed.textChanged.connect(lambda text: self._typed.update({id: text}))
        self._content.addWidget(form)
        self.setFocusProxy(form)

    def _ask_about_project(
        self, request: ProjectAsks, answer: Callable[[WishReply], None], stop: QWidget
    ) -> None:
        from tuppence.ui.kit.folding_row import FoldingRow

        keep = button("Keep my settings", lambda: answer(WishReply.KEEP_MY_SETTINGS), "primary")
        allow = button("Allow in this chat", lambda: answer(WishReply.ALLOW_IN_CHAT))
        trust = button("Trust this project", lambda: answer(WishReply.TRUST_FOLDER))
        rules = f", such as {request.allows}" if request.allows else ""
        trusting = f"If you trust the project, its files are obeyed from now on, with what they allow{rules}."
        self.setFocusProxy(keep)
        self._fill(
            "This project asks for more than your settings give",
            "\n".join(request.wishes),
            hint(trusting, "small"),
            FoldingRow(row(keep, allow), row(trust, STRETCH, stop)),
        )

    def _ask_about_cap(
        self, reached: CapReached, answer: Callable[[NewRunCap | None], None], stop: QWidget
    ) -> None:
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
            elif cap.setting:
                await self._services.settings.change({cap.setting: float(limit)})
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
        self.setFocusProxy(amount)
        self._fill(
            f"Paused at the {cap_text(cap.limit)} cap for {cap.name}",
            f"{wording.situation(reached)} {outcome}",
            FoldingRow(row(label("$"), amount), *map(row, choices), row(STRETCH, stop)),
            remark,
        )

    def _ask_about_price(
        self, model: ModelRef, answer: Callable[[GoOnUnpriced | None], None], stop: QWidget
    ) -> None:
        from tuppence.ui.usage.price_form import PriceForm

        others = button("Go on without a price", lambda: answer(GoOnUnpriced())), stop
        form = PriceForm(self._services.spending, self._chats, model, "Save and continue", *others)
        form.saved.connect(lambda: answer(None))
        self.setFocusProxy(form.findChild(QLineEdit) or form)
        self._fill(
            f"{model} has no known price",
            f"Without one, its cost is unknown, and your caps count it at {wording.STAND_IN_PRICE}.",
            form,
        )
