"""Shows the oldest open request. It never takes the focus, so typing cannot answer a card."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QFrame, QWidget

from tuppence.app.chats.chat import Chat
from tuppence.app.chats.registry import ChatRegistry
from tuppence.app.commands.batch import Batch
from tuppence.app.services.services import Services
from tuppence.core import requests
from tuppence.ui.kit.layouts import column
from tuppence.ui.kit.tasks import Timer

if TYPE_CHECKING:
    from tuppence.ui.chat.dock.card import Card

_HOLD_MS = 500  # longer than a double click, and shorter than it takes to read a card


class Dock(QFrame):
    def __init__(self, services: Services, chats: ChatRegistry, page: QWidget) -> None:
        """`page` gets the focus back from a card that goes."""
        super().__init__()
        self._services, self._chats, self._page = services, chats, page
        # By request, so that what was typed or ticked outlasts a look at another chat.
        self._cards: dict[int, tuple[Chat | Batch, Card]] = {}
        self._shown: Card | None = None
        # The name and the folder of the attempt that asks, if one does.
        self.asker: Callable[[requests.Request[Any]], tuple[str, Path | None] | None] = lambda _: None
        self._hold = Timer(self, _HOLD_MS, self._release)
        self._focus_wanted_from: QWidget | None = None
        self._column = column()
        self.setLayout(self._column)
        self.hide()

    @property
    def is_holding(self) -> bool:
        """Whether the card is too new to be answered: a click or key may be meant for what was there."""
        return self._hold.isActive()

    def show_requests(self, paused: Chat | Batch) -> None:
        waiting = paused.asked
        if isinstance(paused, Batch):  # an item's approval is answered in that item's chat
            waiting = [it for it in waiting if not isinstance(it.request, requests.ApprovalRequest)]
        if waiting and (id := waiting[0].id) not in self._cards:
            request = waiting[0].request
            name, folder = self.asker(request) or ("", paused.folder if isinstance(paused, Chat) else None)
            card = self._card(request, partial(paused.answer, id), paused, folder)
            if name:
                card.name_asker(name)
            self._cards[id] = paused, card
        self._show(self._cards[waiting[0].id][1] if waiting else None)
        if self._shown:
            self._shown.show_count(len(waiting))
        for id, (owner, card) in list(self._cards.items()):
            if all(it.id != id for it in owner.asked):
                del self._cards[id]
                card.deleteLater()

    def focus_card(self) -> None:
        if self.is_holding:
            self._focus_wanted_from = QApplication.focusWidget()
        elif self._shown:
            self._shown.setFocus(Qt.FocusReason.ShortcutFocusReason)

    def _show(self, card: "Card | None") -> None:
        if card is self._shown:
            return
        if before := self._shown:
            if (focused := self.window().focusWidget()) and before.isAncestorOf(focused):
                self._page.setFocus()  # left alone, Qt would pass it to the next button
            before.hide()
            self._column.removeWidget(before)
        self._shown, self._focus_wanted_from = card, None
        self._hold.stop()
        if card:
            card.hold(True)
            self._hold.start()
            self._column.addWidget(card)
            card.show()
        self.setVisible(card is not None)

    def _release(self) -> None:
        if self._shown:
            self._shown.hold(False)
            if self._focus_wanted_from and self._focus_wanted_from is QApplication.focusWidget():
                self.focus_card()

    def _card(
        self,
        request: requests.Request[Any],
        answer: Callable[[object], None],
        paused: Chat | Batch,
        folder: Path | None,
    ) -> "Card":
        from tuppence.ui.chat.dock import approval, hosts, project, question, spending

        match request:
            case requests.ApprovalRequest():
                return approval.ApprovalCard(request, answer, folder)
            case requests.HostRequest() if request.secret_files:
                return hosts.NewSecretCard(request, answer)
            case requests.HostRequest():
                return hosts.HostCard(request, answer)
            case requests.ModelQuestion():
                return question.QuestionCard(request, answer, paused.stop)
            case requests.ProjectAsks():
                return project.ProjectCard(request, answer, paused.stop)
            case requests.CapReached():
                return spending.CapCard(request, answer, paused.stop, self._services, self._chats)
            case requests.PriceUnknown(model):
                return spending.PriceCard(model, answer, paused.stop, self._services, self._chats)
        raise TypeError(f"{type(request).__name__} has no card.")
