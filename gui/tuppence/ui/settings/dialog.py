"""The dialog's frame and tabs."""

from collections.abc import Callable

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QDialog, QStackedWidget, QTabBar, QWidget

from tuppence.app.chats.chat import Chat
from tuppence.app.services.services import Services
from tuppence.core.actions import DEFAULT_AGENT
from tuppence.core.errors import SettingsError
from tuppence.ui.kit.focus import move_focus
from tuppence.ui.kit.forms import footer, scrolled
from tuppence.ui.kit.layouts import STRETCH, TITLE_BAR, column, frame, row
from tuppence.ui.kit.tasks import spawn
from tuppence.ui.kit.theme import zoomed
from tuppence.ui.kit.widgets import Remark, button
from tuppence.ui.live.live_library import LiveLibrary
from tuppence.ui.settings.agents.tab import AgentsTab
from tuppence.ui.settings.general_page import GeneralPage
from tuppence.ui.settings.mcp.tab import McpTab
from tuppence.ui.settings.permissions_page import PermissionsPage
from tuppence.ui.settings.providers.tab import ProvidersTab
from tuppence.ui.settings.spending_page import SpendingPage
from tuppence.ui.settings.undo_storage import StorageSection


class SettingsDialog(QDialog):
    def __init__(
        self, services: Services, chat: Chat, library: LiveLibrary, provider: str, parent: QWidget
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Tuppence settings")
        mistake = Remark("banner")
        try:
            services.settings.load()
        except SettingsError as error:
            mistake.complain(error)
        self._makers: dict[str, Callable[[], QWidget]] = {
            "Providers": lambda: ProvidersTab(services, chat, provider, self._footer()),
            "Agents": lambda: self._agents_tab(services, library, chat),
            "Permissions": lambda: self._with_footer(PermissionsPage(services, chat.project)),
            "Spending": lambda: self._with_footer(SpendingPage(services)),
            "MCP servers": lambda: McpTab(services, chat.project, self._footer()),
            "Undo": lambda: self._with_footer(StorageSection(services)),
            "General": lambda: self._with_footer(GeneralPage(services)),
        }
        self._made: dict[str, QWidget] = {}
        self.tabs = QTabBar(drawBase=False, expanding=False)
        for name in self._makers:
            self.tabs.addTab(name)
        self._stack = QStackedWidget()
        header = frame(row(self.tabs, STRETCH, margins=(12, 0, 12, 0)), "header")
        self.setLayout(column(header, mistake, self._stack, spacing=0))
        self.resize(QSize(zoomed(900), zoomed(620)).boundedTo(self.screen().availableSize() - TITLE_BAR))
        self.tabs.currentChanged.connect(self._show_tab)
        self._show_tab(0)

    def done(self, result: int) -> None:
        if (agents := self.findChild(AgentsTab)) and not agents.may_close(self.accept):
            self.show_tab("Agents")
            return
        if editing := self.focusWidget():
            editing.clearFocus()  # so that it is saved
        super().done(result)

    def focusNextPrevChild(self, next: bool) -> bool:
        return move_focus(self, next)

    def show_tab(self, name: str) -> None:
        self.tabs.setCurrentIndex(list(self._makers).index(name))

    def _show_tab(self, index: int) -> None:
        name = self.tabs.tabText(index)
        if name not in self._made:
            self._made[name] = self._makers[name]()
            self._stack.addWidget(self._made[name])
        self._stack.setCurrentWidget(self._made[name])

    def _agents_tab(self, services: Services, library: LiveLibrary, chat: Chat) -> QWidget:
        holder = frame(layout := column())

        async def fill() -> None:
            await library.load()
            layout.addWidget(
                tab := AgentsTab(services, library, chat.project, chat.info.agent or DEFAULT_AGENT)
            )
            tab.buttons.addWidget(button("Close", self.accept))

        spawn(self, fill())
        return holder

    def _with_footer(self, page: QWidget) -> QWidget:
        return frame(column(scrolled(page), self._footer(), spacing=0))

    def _footer(self) -> QWidget:
        return footer(STRETCH, button("Close", self.accept))
