"""The main window: chats on the left, the current one in the middle, its figures on the right."""

import asyncio
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QSize, Signal
from PySide6.QtGui import QCloseEvent, QGuiApplication, QIcon, QPaintEvent, QResizeEvent, QShortcut
from PySide6.QtWidgets import QStackedWidget, QWidget

from tuppence.app.application import Application
from tuppence.app.chat import Chat
from tuppence.core.resources import resource
from tuppence.store.chats import ChatInfo
from tuppence.store.entries import Entry
from tuppence.ui.bridge import Bridge
from tuppence.ui.chat_page import ChatPage
from tuppence.ui.commands.launcher import Launcher
from tuppence.ui.metrics.panel import MetricsPanel
from tuppence.ui.sidebar import Sidebar
from tuppence.ui.tasks import spawn
from tuppence.ui.theme import apply_theme
from tuppence.ui.widgets import TITLE_BAR, button, row

if TYPE_CHECKING:
    from tuppence.ui.settings.dialog import SettingsDialog
    from tuppence.ui.usage.page import UsagePage

_ROOM_FOR_BOTH_PANELS = 1040


class Window(QWidget):
    settings_closed = Signal()
    settings_changed = Signal()

    def __init__(self, app: Application, chat: Chat) -> None:
        super().__init__()
        self.app = app
        self.painted, self.closed = asyncio.Event(), asyncio.Event()
        self.usage: UsagePage | None = None
        self.settings: SettingsDialog | None = None
        self.bridge = Bridge(app, chat)
        self.sidebar = Sidebar(app, self.bridge)
        self.chat_page = ChatPage(app, self.bridge, self.sidebar.projects)
        self.metrics = MetricsPanel(app, self.bridge)
        self.launcher = Launcher(app, self.bridge, self.chat_page)
        self.pages = QStackedWidget()
        self.pages.addWidget(self.chat_page)
        self.chat_page.header.addWidget(button("Metrics", self._toggle_metrics, "flat", "muted"))
        self.setLayout(row(self.sidebar, self.pages, self.metrics, spacing=0))
        self.setMinimumSize(760, 520)
        self.resize(QSize(1360, 860).boundedTo(self.screen().availableSize() - TITLE_BAR))
        self.sidebar.new_chat_wanted.connect(self.chat_page.new_chat)
        self.sidebar.commands_wanted.connect(self.launcher.launch)
        self.sidebar.batch_wanted.connect(self._open_batch)
        self.chat_page.batch_wanted.connect(self._open_batch)
        self.launcher.page_wanted.connect(self._show_page)
        self.chat_page.composer.agents_wanted.connect(lambda: self.open_settings(tab="Agents"))
        self.sidebar.usage_wanted.connect(self.open_usage)
        self.metrics.run.price_wanted.connect(self._set_price)
        self.metrics.chat.message_wanted.connect(self.chat_page.show_message)
        self.metrics.caps.change_wanted.connect(lambda: self.open_settings(tab="Spending"))
        app.settings.listeners.append(self.settings_changed.emit)
        self.settings_changed.connect(app.follow_settings)
        self.settings_changed.connect(self._figures_changed)
        self.settings_changed.connect(self.chat_page.composer.show_choices)
        self.sidebar.settings_wanted.connect(self.open_settings)
        self.chat_page.settings_wanted.connect(self.open_settings)
        self.settings_closed.connect(self.chat_page.composer.show_choices)
        QShortcut("Ctrl+N", self, self.chat_page.new_chat)
        QShortcut("Ctrl+,", self, self.open_settings)
        QShortcut("Ctrl+Q", self, self.close)
        self.bridge.switched.connect(self._show_chat_page)
        self.bridge.switched.connect(self._note_chat)
        self.bridge.message_added.connect(self._note_chat)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._follow_theme)
        self._note_chat()
        self.chat_page.setFocus()

    async def load(self) -> None:
        """All that can wait until the window is on screen."""
        await self.painted.wait()
        await asyncio.gather(self.sidebar.load(), self.chat_page.load())
        self.metrics.refresh()
        self.setWindowIcon(QIcon(str(resource("icons/tuppence.svg"))))

    def open_settings(self, provider: str = "", tab: str = "Providers") -> None:
        from tuppence.ui.settings.dialog import SettingsDialog

        if self.settings:  # it outlived its closing, so that what it began could finish
            self.settings.deleteLater()
        chat = self.bridge.current.chat
        self.settings = SettingsDialog(
            self.app, chat, self.chat_page.library, provider or chat.info.model.partition("/")[0], self
        )
        self.settings.finished.connect(self.settings_closed)
        self.settings.show_tab(tab)
        self.settings.open()

    def open_usage(self) -> None:
        from tuppence.ui.usage.page import UsagePage

        if self.usage is None:
            self.usage = UsagePage(self.app)
            self.usage.table.price_wanted.connect(self._set_price)
            self.usage.table.call_chosen.connect(self._show_call)
        self.usage.refresh()
        self._show_page(self.usage)

    def _open_batch(self, info: ChatInfo) -> None:
        spawn(self, self.launcher.open_batch(info), self.chat_page.complain)

    def _show_page(self, page: QWidget) -> None:
        if self.pages.indexOf(page) < 0:
            self.pages.addWidget(page)
        self.pages.setCurrentWidget(page)
        batch = self.launcher.batch_page
        self.sidebar.select(batch.batch.info.id if batch and page is batch else "")
        self._fit_panels()

    def _set_price(self, model: str) -> None:
        from tuppence.ui.price_form import PriceDialog

        dialog = PriceDialog(self.app, model, self)
        dialog.accepted.connect(self._figures_changed)
        dialog.open()

    def _figures_changed(self) -> None:
        self.metrics.refresh()
        spawn(self, self.sidebar.load(), self.chat_page.complain)
        if self.usage and self.usage.isVisible():
            self.usage.refresh()

    def _show_call(self, entry: Entry) -> None:
        if self.app.index.find(entry.chat):
            self.bridge.switch_to(self.app.open_chat(entry.chat))
            self.chat_page.show_message(entry.call.position)

    def welcome(self) -> None:
        from tuppence.ui.welcome import Welcome

        welcome = Welcome(self.app)
        welcome.model_chosen.connect(self.chat_page.composer.choose_model)
        welcome.model_chosen.connect(self._show_chat_page)
        welcome.model_chosen.connect(welcome.deleteLater)
        welcome.settings_wanted.connect(self.open_settings)
        self.settings_closed.connect(welcome.look_again)
        self.pages.setCurrentIndex(self.pages.addWidget(welcome))
        self.metrics.hide()
        welcome.setFocus()

    def _show_chat_page(self) -> None:
        if self.pages.currentWidget() is not self.chat_page:
            self.pages.setCurrentWidget(self.chat_page)
            self._fit_panels()
            self.chat_page.setFocus()

    def _note_chat(self) -> None:
        chat = self.bridge.current.chat
        self.setWindowTitle(
            f"{chat.info.title.replace('[*]', '')} – Tuppence" if chat.info.title else "Tuppence"
        )
        if chat.messages and not chat.info.parent:
            self.app.state.set("last_chat", chat.info.id)

    def _follow_theme(self) -> None:
        apply_theme(self.app.settings.config.theme)

    def _toggle_metrics(self) -> None:
        self.metrics.setVisible(self.metrics.isHidden())
        self.sidebar.setVisible(self.metrics.isHidden() or self.width() >= _ROOM_FOR_BOTH_PANELS)

    def _fit_panels(self) -> None:
        self.metrics.setVisible(
            self.width() >= _ROOM_FOR_BOTH_PANELS and self.pages.currentWidget() is self.chat_page
        )
        self.sidebar.show()

    def resizeEvent(self, event: QResizeEvent) -> None:
        was_wide = event.oldSize().width() >= _ROOM_FOR_BOTH_PANELS
        if was_wide != (self.width() >= _ROOM_FOR_BOTH_PANELS) or not event.oldSize().isValid():
            self._fit_panels()

    def paintEvent(self, event: QPaintEvent) -> None:
        self.painted.set()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow() and self.painted.is_set():
            self.bridge.current.chat.sync()  # a terminal may have been at work
            self._figures_changed()
            spawn(self, self.chat_page.library.load())

    def closeEvent(self, event: QCloseEvent) -> None:
        """Cleaning up needs the event loop, so whoever awaits `closed` ends it."""
        event.ignore()
        self.chat_page.drafts.save()
        self.closed.set()
