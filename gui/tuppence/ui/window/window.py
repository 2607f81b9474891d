"""The main window: chats on the left, the current one in the middle, its figures on the right."""

import asyncio
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, Signal
from PySide6.QtGui import (
    QCloseEvent,
    QGuiApplication,
    QIcon,
    QKeyEvent,
    QKeySequence,
    QPaintEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QStackedWidget, QWidget

from tuppence.app.application import Application
from tuppence.app.chats.chat import Chat
from tuppence.app.chats.registry import LAST_CHAT
from tuppence.core.ids import ChatId, ModelRef
from tuppence.core.resources import resource
from tuppence.startup import import_in_thread
from tuppence.store.chat_info import ChatInfo
from tuppence.store.entries import LedgerEntry
from tuppence.ui.chat.page import ChatPage
from tuppence.ui.commands.starter import CommandStarter
from tuppence.ui.kit.icons import icon_button
from tuppence.ui.kit.layouts import Grow, column, row, zoom_margins
from tuppence.ui.kit.menus import MenuBar
from tuppence.ui.kit.pickers import Menu
from tuppence.ui.kit.tasks import spawn
from tuppence.ui.kit.theme import apply_theme
from tuppence.ui.live.bridge import Bridge
from tuppence.ui.pane.pane import CHANGES, FILES, METRICS, Pane
from tuppence.ui.sidebar.chat_search import ChatSearch
from tuppence.ui.sidebar.sidebar import Sidebar
from tuppence.ui.window.arrangement import Arrangement
from tuppence.ui.window.config_banner import ConfigBanner

if TYPE_CHECKING:
    from tuppence.core.line_comments import LineComment
    from tuppence.ui.changes.tab import ChangesTab
    from tuppence.ui.files.tab import FilesTab
    from tuppence.ui.metrics.panel import MetricsPanel
    from tuppence.ui.settings.dialog import SettingsDialog
    from tuppence.ui.usage.page import UsagePage
    from tuppence.ui.window.quitting import Quitting


class Window(QWidget):
    settings_closed = Signal()
    settings_changed = Signal()
    figures_stale = Signal()

    def __init__(self, app: Application, chat: Chat) -> None:
        super().__init__()
        self.app = app
        self.painted, self.closed = asyncio.Event(), asyncio.Event()
        self.usage: UsagePage | None = None
        self.settings: SettingsDialog | None = None
        self.menu_bar, self.config_banner = MenuBar(), ConfigBanner(app)
        self.bridge = Bridge(app.chats, app.batches, chat)
        self.sidebar = Sidebar(app, app.housekeeping, self.bridge)
        self.chat_page = ChatPage(
            app, self.bridge, self.sidebar.projects, lambda: app.copies, lambda: app.attempts
        )
        self.pane = Pane(
            app, {METRICS: lambda: self.metrics, CHANGES: lambda: self.changes, FILES: lambda: self.files}
        )
        self.starter = CommandStarter(app, self.bridge, self.chat_page)
        self.search = ChatSearch(app, self.bridge, self.sidebar, self.chat_page)
        self.pages = QStackedWidget()
        self.pages.addWidget(self.chat_page)
        panels = row(self.sidebar, Grow(self.pages), spacing=0)
        panels.addWidget(self.pane, stretch=1000)  # it gets its full width, unless the page cannot spare it
        layout = column(self.config_banner, Grow(panels), spacing=0)
        layout.setMenuBar(self.menu_bar)
        self.setLayout(layout)
        self.arrangement = Arrangement(app, self, self.sidebar, self.pane)
        toggle = icon_button("panel-right", "Right pane", self.arrangement.toggle_metrics)
        toggle.setToolTip("Show or hide Metrics, Changes and Files")
        self.chat_page.header.row.addWidget(toggle)
        self._connect()
        self._note_chat()
        self.chat_page.setFocus()

    def _connect(self) -> None:
        app = self.app
        self.pages.currentChanged.connect(
            lambda: self.arrangement.follow_page(self.pages.currentWidget() is self.chat_page)
        )
        self.config_banner.reloaded.connect(self._follow_config)
        self.sidebar.new_chat_wanted.connect(self.chat_page.new_chat)
        self.sidebar.new_chat_wanted_in.connect(self.chat_page.new_chat)
        self.sidebar.commands_wanted.connect(self.starter.launch)
        self.sidebar.chat_actions.changed.connect(self.starter.follow_title)
        self.sidebar.chat_wanted.connect(self.open_chat)
        self.chat_page.header.chat_wanted.connect(self.open_chat)
        self.chat_page.header.menu_opened.connect(self._add_chat_actions)
        self.starter.page_wanted.connect(self._show_page)
        self.chat_page.composer.agents_wanted.connect(lambda: self.open_settings(tab="Agents"))
        self.chat_page.composer.welcome_wanted.connect(self.welcome)
        self.sidebar.usage_wanted.connect(self.open_usage)
        app.settings.listeners.listen(self.settings_changed.emit)
        self.settings_changed.connect(app.chats.follow_settings)
        self.settings_changed.connect(self._figures_changed)
        self.settings_changed.connect(self.chat_page.composer.show_choices)
        self.sidebar.settings_wanted.connect(self.open_settings)
        self.chat_page.settings_wanted.connect(self.open_settings)
        self.chat_page.servers_wanted.connect(lambda: self.open_settings(tab="MCP servers"))
        self.chat_page.file_wanted.connect(self.open_file)
        self.chat_page.review_wanted.connect(self.review)
        self.chat_page.composer.tray.comment_chosen.connect(self._show_comment)
        self.settings_closed.connect(self.chat_page.composer.show_choices)
        self.settings_closed.connect(self.sidebar.chat_actions.moved)  # a chat's copy may have been removed
        self.bridge.switched.connect(self.show_chat_page)
        self.bridge.switched.connect(self._note_chat)
        self.bridge.message_added.connect(self._note_chat)
        self.bridge.chat_changed.connect(self._note_chat)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._follow_theme)

    @cached_property
    def _quitting(self) -> "Quitting":
        from tuppence.ui.window.quitting import Quitting

        return Quitting(self.app, self, self.chat_page.drafts.save, self.closed.set)

    @cached_property
    def metrics(self) -> "MetricsPanel":
        from tuppence.ui.metrics.panel import MetricsPanel

        metrics = MetricsPanel(self.app, self.bridge)
        metrics.run.price_wanted.connect(self._set_price)
        metrics.chat.message_wanted.connect(self.chat_page.show_message)
        metrics.caps.change_wanted.connect(lambda: self.open_settings(tab="Spending"))
        self.figures_stale.connect(metrics.refresh)
        self.chat_page.composer.choices_changed.connect(metrics.refresh)
        self.pane.adopt(metrics)
        metrics.refresh()
        return metrics

    @cached_property
    def changes(self) -> "ChangesTab":
        from tuppence.ui.pane.changes_page import changes_page

        comments = self.chat_page.composer.tray.comments
        changes = changes_page(self.app, self.bridge, comments, lambda: self.app.copies)
        changes.file_wanted.connect(self.open_file)
        changes.editor_failed.connect(self._complain_of_editor)
        self.pane.adopt(changes)
        return changes

    @cached_property
    def files(self) -> "FilesTab":
        from tuppence.ui.files.tab import FilesTab

        files = FilesTab(self.app, self.bridge)
        files.viewer.settings_wanted.connect(lambda: self.open_settings(tab="General"))
        self.pane.adopt(files)
        return files

    def review(self, span: range | None = None) -> None:
        self._show_tab(CHANGES, lambda: self.changes.review(span))

    def _show_comment(self, comment: "LineComment") -> None:
        self._show_tab(CHANGES, lambda: self.changes.show_comment(comment))

    def browse_files(self) -> None:
        self._show_tab(FILES, lambda: self.files.browse())

    def open_file(self, path: Path, line: int = 0) -> None:
        self._show_tab(FILES, lambda: self.files.open_file(path, line))

    def _show_tab(self, name: str, then: Callable[[], object]) -> None:
        def show() -> None:
            self.show_chat_page()
            self.arrangement.show_tab(name)
            then()

        self.pane.once_imported(name, show)

    def _complain_of_editor(self, error: Exception) -> None:
        self._show_tab(FILES, lambda: self.files.viewer.complain_of_editor(error))

    async def load(self) -> None:
        """Load everything that can wait until the first paint."""
        await self.painted.wait()
        await import_in_thread("tuppence.ui.window.actions")
        from tuppence.ui.kit.focus import FocusKeeper
        from tuppence.ui.pane.change_count import ChangeCount
        from tuppence.ui.window.actions import menu_contents

        FocusKeeper(self)
        ChangeCount(self.app, self.bridge, self).counted.connect(
            lambda count: self.pane.show_count(CHANGES, count)
        )
        self.menu_bar.fill(menu_contents(self))
        await asyncio.gather(self.sidebar.load(), self.chat_page.load())
        await import_in_thread("tuppence.ui.metrics.panel")
        self.figures_stale.emit()
        self.pane.load()
        self.sidebar.chat_actions.clear_traces()  # finish deletions that a crash interrupted
        self.setWindowIcon(QIcon(str(resource("icons/tuppence.svg"))))

    def open_settings(self, provider: str = "", tab: str = "Providers") -> None:
        from tuppence.ui.settings.dialog import SettingsDialog
        from tuppence.ui.settings.page import SettingsContext

        if self.settings:  # the last dialog was kept so that its saves could finish
            self.settings.deleteLater()
        chat = self.bridge.current.chat
        provider = provider or chat.info.model.partition("/")[0]
        self.settings = SettingsDialog(
            SettingsContext(self.app, chat, self.chat_page.library, provider, lambda: self.app.copies), self
        )
        self.settings.finished.connect(self.settings_closed)
        self.settings.show_tab(tab)
        self.settings.open()

    def open_usage(self) -> "UsagePage":
        from tuppence.ui.usage.page import UsagePage

        if self.usage is None:
            self.usage = UsagePage(self.app, lambda: self.bridge.current.chat.info.project)
            self.usage.table.price_wanted.connect(self._set_price)
            self.usage.why.chat_chosen.connect(self.open_chat)
            self.usage.table.call_chosen.connect(self._show_call)
        self.usage.refresh()
        self._show_page(self.usage)
        return self.usage

    def open_chat(self, info: ChatInfo) -> None:
        if info.is_batch:
            spawn(self, self.starter.open_batch(info), self.chat_page.complain)
        else:
            self.bridge.open_chat(info.id)

    def shown_id(self) -> ChatId:
        """The id of the chat or batch that is shown, or "" on another page."""
        page, batch = self.pages.currentWidget(), self.starter.batch_page
        if page is self.chat_page:
            return self.bridge.current.chat.info.id
        return batch.batch.info.id if batch and page is batch else ChatId("")

    def _add_chat_actions(self, menu: Menu) -> None:
        chat = self.bridge.current.chat
        if chat.messages and not chat.info.parent:
            menu.addSeparator()
            self.sidebar.fill_chat_menu(menu, chat.info)

    def _show_page(self, page: QWidget) -> None:
        if self.pages.indexOf(page) < 0:
            self.pages.addWidget(page)
        if focused := self.focusWidget():
            focused.clearFocus()  # or Qt would first walk the whole window for another to give it to
        self.pages.setCurrentWidget(page)
        page.setFocus()
        self.sidebar.select(self.shown_id())

    def _set_price(self, model: ModelRef) -> None:
        from tuppence.ui.usage.price_form import PriceDialog

        dialog = PriceDialog(self.app.spending, self.app.chats, model, self)
        dialog.accepted.connect(self._figures_changed)
        dialog.open()

    def _figures_changed(self) -> None:
        self.figures_stale.emit()
        spawn(self, self.sidebar.load(), self.chat_page.complain)
        if self.usage and self.usage.isVisible():
            self.usage.refresh()

    def _show_call(self, entry: LedgerEntry) -> None:
        if self.app.index.find(entry.chat):
            self.bridge.open_chat(entry.chat)
            self.chat_page.show_message(entry.call.position)

    def welcome(self) -> None:
        from tuppence.ui.window.welcome import Welcome

        if earlier := self.pages.findChild(Welcome):
            earlier.look_again()
            self._show_page(earlier)
            return
        welcome = Welcome(self.app)
        welcome.model_chosen.connect(self.chat_page.composer.choose_model)
        welcome.model_chosen.connect(self.show_chat_page)
        welcome.model_chosen.connect(welcome.deleteLater)
        welcome.settings_wanted.connect(self.open_settings)
        self.settings_closed.connect(welcome.look_again)
        self.pages.setCurrentIndex(self.pages.addWidget(welcome))
        welcome.setFocus()

    def show_chat_page(self) -> None:
        if self.pages.currentWidget() is not self.chat_page:
            self.pages.setCurrentWidget(self.chat_page)
            self.sidebar.select(self.bridge.current.chat.info.top)
            self.chat_page.setFocus()

    def _note_chat(self) -> None:
        chat = self.bridge.current.chat
        self.setWindowTitle(
            f"{chat.info.title.replace('[*]', '')} – Tuppence" if chat.info.title else "Tuppence"
        )
        if chat.messages and not chat.info.parent:
            self.app.state.set(LAST_CHAT, chat.info.id)

    def _follow_theme(self) -> None:
        apply_theme(self.app.settings.config.theme)

    def _follow_config(self) -> None:
        chat = self.bridge.current.chat
        if not chat.info.model:  # the chat began while config.toml could not be read
            chat.info.model = self.app.settings.config.default_model
        self._follow_theme()
        self.settings_changed.emit()

    def focusNextPrevChild(self, next: bool) -> bool:
        from tuppence.ui.kit.focus import move_focus

        focused, page = self.focusWidget(), self.pages.currentWidget()
        # Qt also asks when the focused widget is hidden or disabled.
        if page and focused and not (focused.isVisible() and focused.isEnabled()):
            page.setFocus()
            if self.focusWidget() is not focused:
                return True
        return move_focus(self, next)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_aside = self.pages.currentWidget() in (self.usage, self.starter.gallery)
        if is_aside and event.matches(QKeySequence.StandardKey.Cancel):
            self.show_chat_page()
        else:
            event.ignore()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.arrangement.fit()

    def paintEvent(self, event: QPaintEvent) -> None:
        self.painted.set()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.FontChange and self.painted.is_set():
            zoom_margins(self)
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow() and self.painted.is_set():
            self.config_banner.check()
            self.bridge.current.chat.sync()  # a terminal may have been at work
            self._figures_changed()
            spawn(self, self.chat_page.library.load())

    def closeEvent(self, event: QCloseEvent) -> None:
        """Ignore the event and set `closed` instead, since cleaning up needs the event loop."""
        event.ignore()
        self.bridge.draft_wanted.emit()
        self.chat_page.drafts.save()
        self.arrangement.save()
        self._quitting.begin()
