"""The current chat's title and menu, and navigation to its parent and its sub-agents."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame

from tuppence.app.services.services import Services
from tuppence.core.errors import TuppenceError
from tuppence.store.chat_info import ChatInfo
from tuppence.ui.kit.icons import icon_button, icon_text_button
from tuppence.ui.kit.labels import home_relative
from tuppence.ui.kit.layouts import STRETCH, row
from tuppence.ui.kit.pickers import Menu, open_menu
from tuppence.ui.kit.theme import follow_zoom, styled, zoomed
from tuppence.ui.kit.widgets import ElidedLabel
from tuppence.ui.live.bridge import Bridge

if TYPE_CHECKING:
    from tuppence.ui.chat.job_chips import JobChips

_ROOM_KEPT, _ROOM_FOR_WHOLE_CHIP = 96, 720


class ChatHeader(QFrame):
    menu_opened = Signal(Menu)
    chat_wanted = Signal(ChatInfo)
    failed = Signal(TuppenceError)

    def __init__(self, services: Services, bridge: Bridge) -> None:
        super().__init__()
        self._services, self._bridge = services, bridge
        self._chips: JobChips | None = None
        self.title, self._folder = ElidedLabel(kind="strong"), ElidedLabel(tone="muted")
        self._folder.elision = Qt.TextElideMode.ElideLeft  # a path's end names the project
        self._back = icon_text_button("chevron-left", "Back", self.go_back, "flat", "muted")
        self._more = icon_button("ellipsis", "More actions", lambda: open_menu(self._more, self._fill_menu))
        self.row = row(self._back, self.title, self._folder, STRETCH, self._more, margins=(18, 0, 12, 0))
        self.setLayout(self.row)
        styled(self, "header").setMinimumHeight(45)
        for change in (bridge.switched, bridge.message_added, bridge.chat_changed):
            change.connect(self._show)
        follow_zoom(self, self._show)

    def add_job_chips(self) -> None:
        from tuppence.ui.chat.job_chips import JobChips

        self._chips = chips = JobChips(self._bridge)
        chips.jobs.failed.connect(self.failed)
        self.row.insertWidget(self.row.indexOf(self._folder) + 1, chips)
        follow_zoom(chips, self._fit_chips)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_chips()

    def _fit_chips(self) -> None:
        if self._chips:
            self._chips.set_brief(self.width() < zoomed(_ROOM_FOR_WHOLE_CHIP))

    def open_subagent(self, position: int) -> None:
        from tuppence.app.attempts.records import subagent_chat

        if id := subagent_chat(self._services, self._bridge.current.chat.info, position):
            self._bridge.open_chat(id)
        else:
            self.failed.emit(
                TuppenceError("That sub-agent has no transcript here. In a fork, look in the original chat.")
            )

    def _show(self) -> None:
        chat = self._bridge.current.chat
        self.title.setText(chat.info.title or "New chat")
        self._folder.setText(home_relative(chat.project) if chat.project else "")
        self._folder.setVisible(not chat.info.folder)  # the chip says that it works elsewhere
        # The label next to the branch chip keeps a least width.
        kept, other = (self.title, self._folder) if chat.info.folder else (self._folder, self.title)
        kept.setMinimumWidth(min(kept.sizeHint().width(), zoomed(_ROOM_KEPT)))
        other.setMinimumWidth(0)
        self._back.setVisible(bool(chat.info.parent))

    def _fill_menu(self, menu: Menu) -> None:
        has_project = bool(self._bridge.current.chat.project)
        menu.add("What this chat sends…", self.show_prompt).setEnabled(has_project)
        self.menu_opened.emit(menu)

    def show_prompt(self) -> None:
        from tuppence.ui.chat.prompt_dialog import PromptDialog

        PromptDialog(self._services.catalog, self._bridge.current.chat, self).open()

    def go_back(self) -> None:
        if parent := self._services.index.find(self._bridge.current.chat.info.parent):
            self.chat_wanted.emit(parent)
