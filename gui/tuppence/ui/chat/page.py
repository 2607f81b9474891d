"""One chat: its title, transcript, status line and composer."""

from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices, QKeyEvent, QShortcut
from PySide6.QtWidgets import QStackedWidget, QWidget

from tuppence.app.chats.chat import Chat
from tuppence.app.chats.drafts import joined
from tuppence.app.services.services import Services
from tuppence.core.errors import Remedy, TuppenceError
from tuppence.core.messages import Notice
from tuppence.startup import import_in_thread
from tuppence.ui.changes.set_aside_banner import SetAsideBanner
from tuppence.ui.chat.branches import Branches
from tuppence.ui.chat.greeting import Greeting
from tuppence.ui.chat.header import ChatHeader
from tuppence.ui.chat.queue_bar import QueueBar
from tuppence.ui.chat.starting import RunStarter
from tuppence.ui.composer import drafts
from tuppence.ui.composer.composer import Composer
from tuppence.ui.composer.editor import PAGE_KEYS
from tuppence.ui.composer.slash_menu import SlashMenu
from tuppence.ui.composer.status_line import StatusLine
from tuppence.ui.kit.layouts import Grow, centred, column, frame
from tuppence.ui.kit.pickers import Menu
from tuppence.ui.kit.tasks import spawn
from tuppence.ui.kit.theme import follow_zoom, zoomed
from tuppence.ui.kit.widgets import Remark
from tuppence.ui.live.bridge import Bridge
from tuppence.ui.live.live_library import LiveLibrary

if TYPE_CHECKING:
    from tuppence.app.attempts.service import AttemptService
    from tuppence.app.own_copies.service import OwnCopies
    from tuppence.ui.attempts.page import AttemptsPage
    from tuppence.ui.chat.dock.dock import Dock
    from tuppence.ui.own_copies.choice import CopyChoice
    from tuppence.ui.transcript.view import Transcript

_COLUMN_WIDTH, _BOARD_WIDTH = 760, 1136


class ChatPage(QWidget):
    settings_wanted = Signal()
    servers_wanted = Signal()
    file_wanted = Signal(object, int)  # a path, and a line or 0
    review_wanted = Signal(object)  # the positions of a run's messages

    def __init__(
        self,
        services: Services,
        bridge: Bridge,
        recent_projects: Callable[[], Iterable[str]],
        copies: Callable[[], "OwnCopies"],
        attempts: Callable[[], "AttemptService"],
    ) -> None:
        super().__init__()
        self._services, self._bridge, self._copies = services, bridge, copies
        self._attempt_service = attempts
        self.attempts: AttemptsPage | None = None  # until they are first used
        self._is_warm = False
        self._prepared: object = None
        self.header = ChatHeader(services, bridge)
        self.library = LiveLibrary(services, bridge, self)
        self.transcript: Transcript | None = None
        self._greeting = Greeting()
        self._body = QStackedWidget()
        self._blank = QWidget()  # until the transcript has loaded
        self._body.addWidget(self._blank)
        self._body.addWidget(self._greeting)
        self.banner = Remark("banner")
        self.status_line = StatusLine(bridge)
        self.composer = Composer(services, bridge, self.library, recent_projects)
        self._slash = SlashMenu(self.composer.editor, self.library)
        self._dock: Dock | None = None  # until the first request
        self.drafts = drafts.Drafts(services, bridge, self.composer.editor, self.composer.tray.draft)
        self.composer.tray.take_drops_on(self)
        self._queue, choice = QueueBar(bridge, self.composer, self.drafts), Remark("question")
        self.runs = RunStarter(
            services,
            bridge,
            self.library,
            self.composer,
            self.drafts,
            lambda: self.copy_choice,
            lambda: self.attempts,
            self,
        )
        self.branches = Branches(services, bridge, self.composer, choice)
        set_aside = SetAsideBanner(services.set_aside, services.undo, bridge)
        self._build: QWidget | None = None
        above = self.banner, set_aside, choice, self._queue, self.status_line, self._slash
        self._bottom = column(*above, self.composer, spacing=4)
        self._foot = frame(self._bottom)
        bottom = centred(self._foot, _COLUMN_WIDTH, (24, 0, 24, 18))
        follow_zoom(self._foot, self._fit_foot)
        self.setLayout(column(self.header, Grow(self._body), bottom, spacing=0))
        self._connect()
        self._show_chat()

    def _connect(self) -> None:
        bridge, runs = self._bridge, self.runs
        runs.starting.connect(self._make_way)
        runs.sent.connect(self._queue.refresh)
        runs.failed.connect(self.complain)
        self.branches.resume_wanted.connect(runs.resume)
        self.composer.submitted.connect(runs.send)
        self.composer.project_chosen.connect(self._move_to)
        self.composer.several_wanted.connect(self.try_several)
        self.composer.failed.connect(self.complain)
        self.composer.editor.textChanged.connect(self._warm_up)
        self.status_line.retry_wanted.connect(lambda: spawn(self, runs.stop_and_retry()))
        QShortcut(Qt.Key.Key_Escape, self, lambda: self._chat.stop())
        self.status_line.answer_wanted.connect(self.focus_card)
        QShortcut("Ctrl+R", self, self.focus_card)
        self._greeting.command_wanted.connect(lambda key: runs.command_wanted.emit(key, "", True))
        self._slash.built_in_chosen.connect(runs.send)
        self._slash.command_chosen.connect(lambda key: runs.command_wanted.emit(key, "", True))
        for change in (bridge.requests_changed, bridge.switched):
            change.connect(self._show_requests)
        bridge.switched.connect(self._switch)
        bridge.message_added.connect(self._show_chat)
        self.header.menu_opened.connect(self._fill_menu)
        self.header.failed.connect(self.complain)

    @property
    def _chat(self) -> Chat:
        return self._bridge.current.chat

    @cached_property
    def copy_choice(self) -> "CopyChoice":
        from tuppence.ui.own_copies.banner import CopyBanner
        from tuppence.ui.own_copies.choice import CopyChoice

        choice, banner = (
            CopyChoice(self._services, self._copies, self._bridge),
            CopyBanner(self._copies, self._bridge),
        )
        choice.busy_changed.connect(self.composer.setDisabled)
        for change in (self.composer.choices_changed, self._bridge.switched):
            change.connect(lambda: choice.setDisabled(bool(self.composer.plan)))  # attempts have their own
        self._bottom.insertWidget(self._bottom.indexOf(self.banner), banner)
        self._bottom.insertWidget(self._bottom.indexOf(self._slash), choice)
        banner.follow_chat()
        return choice

    async def load(self) -> None:
        """Markdown and highlighting take a while to import, so they follow the first paint."""
        from tuppence.ui.composer.shell_hint import ShellHint

        self._bottom.insertWidget(self._bottom.indexOf(self.composer), ShellHint(self._bridge, self.composer))
        await import_in_thread("tuppence.ui.changes.endings")  # and with it the transcript
        self._show_transcript()
        self._queue.refresh()
        self.copy_choice.refresh()
        await self.library.load()
        await self._add_branch_chip()

    async def _add_branch_chip(self) -> None:
        await import_in_thread("tuppence.ui.git.branch_chip")
        from tuppence.ui.git.branch_chip import BranchChip

        chip = BranchChip(self._services, self._bridge)
        chip.failed.connect(self.complain)
        chip.panel_made.connect(lambda panel: self._bottom.insertWidget(0, panel))
        self.header.row.insertWidget(self.header.row.indexOf(self.header.title) + 1, chip)

    def new_chat(self, project: Path | None = None) -> None:
        """Reuse the project's unsent chat if it has one, with its draft and its choices."""
        if not project and self._chat.project and self._chat.project.is_dir():
            project = self._chat.project
        unsent = (
            it.chat
            for it in self._bridge.open.values()
            if not (it.chat.messages or it.chat.info.parent or it.chat.info.folder)
            and it.chat.project == project
        )
        try:
            self._bridge.switch_to(next(unsent, None) or self._bridge.chats.new(project))
        except TuppenceError as error:
            self.complain(error)

    def try_several(self) -> None:
        async def choose() -> None:
            (await self._load_attempts()).choose_models()

        if self._chat.project:
            spawn(self, choose())
        else:
            self.composer.pick_project(self.try_several)

    async def _load_attempts(self) -> "AttemptsPage":
        await import_in_thread("tuppence.ui.attempts.page")
        from tuppence.ui.attempts.page import AttemptsPage

        if self.attempts is None:
            self.attempts = page = AttemptsPage(
                self._services, self._attempt_service(), self._bridge, self.composer, _BOARD_WIDTH
            )
            self._body.addWidget(page)
            self._bottom.insertWidget(self._bottom.indexOf(self.banner), page.remark)
            page.settings_wanted.connect(self.settings_wanted)
            page.changed.connect(self._show_chat)
            page.changed.connect(self._show_requests)
            page.follow_chat()
        return self.attempts

    def show_message(self, position: int) -> None:
        if self.transcript:
            self.transcript.show_message(position)

    def focus_card(self) -> None:
        if self._dock and self._dock.isVisible():
            self._dock.focus_card()
        elif self._build and self._build.isVisible():
            self._build.setFocus(Qt.FocusReason.ShortcutFocusReason)

    def show_dropped_work(self) -> None:
        from tuppence.ui.changes.dropped_dialog import DroppedDialog

        if folder := self._chat.folder:
            DroppedDialog(self._services.undo, folder, self).open()

    def complain(self, error: TuppenceError) -> None:
        self.banner.say(str(error), "bad", {"Dismiss": self.banner.hide})

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.transcript and event.key() in PAGE_KEYS:
            self.transcript.keyPressEvent(event)
        else:
            event.ignore()

    def _fill_menu(self, menu: Menu) -> None:
        chat = self._chat
        menu.add("Summarise earlier messages", self.runs.compact).setEnabled(
            bool(chat.messages) and not chat.run
        )
        self.branches.fill(menu, len(chat.messages) - 1)

    def _show_requests(self) -> None:
        if self._chat.asked and self._chat.info.has_attempts and not (self.attempts and self.attempts.view):
            return  # until the board can say whose request it is
        if self._chat.asked and not self._dock:
            from tuppence.ui.chat.dock.dock import Dock

            self._dock = Dock(self._services, self._bridge.chats, self)
            self._dock.asker = lambda request: self.attempts.asker(request) if self.attempts else None
            self._bottom.insertWidget(self._bottom.indexOf(self.status_line), self._dock)
        if self._dock:
            self._dock.show_requests(self._chat)

    def _make_way(self) -> None:
        self.banner.hide()
        if self.transcript is None:
            self._show_transcript()

    def _switch(self) -> None:
        self.banner.hide()
        self._show_transcript()
        self.setFocus()

    def _show_transcript(self) -> None:
        if self.transcript is None:
            from tuppence.ui.changes.endings import Endings
            from tuppence.ui.transcript.view import Transcript

            self.transcript = Transcript()
            Endings(self._services, self._bridge, self.transcript).review_wanted.connect(self.review_wanted)
            self.transcript.choices_for = self.branches.buttons
            self._bridge.chat_changed.connect(self.transcript.renew_message_bar)
            self.transcript.file_chosen.connect(self.file_wanted)
            self.transcript.remedy_chosen.connect(self._apply)
            self.transcript.subagent_chosen.connect(self.header.open_subagent)
            self.transcript.menu_opened.connect(self.branches.fill)
            self._body.addWidget(self.transcript)
            self._add_planning()
            self.header.add_job_chips()
        self.transcript.set_model(self._bridge.current.transcript)
        self._show_chat()

    def _add_planning(self) -> None:
        from tuppence.ui.chat.build_bar import BuildBar
        from tuppence.ui.chat.todo_panel import TodoPanel

        self._bottom.insertWidget(0, todo := TodoPanel(self._bridge))
        self._build = build = BuildBar(self._services, self._bridge, self.composer, self.runs.start)
        self._bottom.insertWidget(self._bottom.indexOf(self._queue) + 1, build)
        todo.load()
        build.refresh()

    def _show_chat(self) -> None:
        project, is_empty = self._chat.project, not self._chat.messages
        is_read_only = self._chat.info.is_subagent or self._chat.info.is_attempt
        self.setFocusProxy(self.transcript if is_read_only and self.transcript else self.composer)
        self.composer.setVisible(not is_read_only)
        self._greeting.show_project(project)
        if self.transcript:
            self.transcript.set_folder(self._chat.folder)
        has_board = self._chat.info.has_attempts
        if has_board and self.transcript and not self.attempts:
            spawn(self, self._load_attempts())
        shown = self.attempts if has_board else self._greeting if is_empty else self.transcript
        self._body.setCurrentWidget(shown or self._blank)
        self._fit_foot()

    def _fit_foot(self) -> None:
        self._foot.setMaximumWidth(zoomed(_BOARD_WIDTH if self._chat.info.has_attempts else _COLUMN_WIDTH))

    def _warm_up(self) -> None:
        if self.composer.editor.document().isEmpty():
            return
        if not self._is_warm:
            self._is_warm = True
            spawn(self, self._chat.warm_up())
            spawn(self, self._add_cold_cache_bar())
        if (subject := (self._chat.info.id, len(self._chat.messages))) != self._prepared:
            self._prepared = subject
            spawn(self, self._chat.prepare())

    async def _add_cold_cache_bar(self) -> None:
        await import_in_thread("tuppence.ui.composer.cold_cache_bar")
        from tuppence.ui.composer.cold_cache_bar import ColdCacheBar

        bar = ColdCacheBar(self._services, self._bridge, self.composer, self.runs.compact)
        self._bottom.insertWidget(self._bottom.indexOf(self._slash), bar)

    def _move_to(self, project: Path) -> None:
        if project != self._chat.project:  # a chat keeps its project
            self.carry_over(project)

    def carry_over(self, project: Path | None, with_draft: bool = True) -> None:
        """Move the draft to a new chat with the same model, mode, effort and agent."""
        before, draft = self._chat.info, self.composer.editor.text if with_draft else ""
        attached = self.composer.attachments if with_draft else ()
        if with_draft:
            self.composer.editor.clear()
            self.composer.clear_attachments()
        self.new_chat(project)
        self.composer.set_attachments(tuple(dict.fromkeys((*self.composer.attachments, *attached))))
        self._chat.choose(before.model, before.mode, before.effort, before.agent)
        self._chat.info.model_is_chosen = before.model_is_chosen
        self.composer.show_choices()
        self.composer.editor.text = joined(*dict.fromkeys((self.composer.editor.text, draft)))

    async def _halve_context(self) -> None:
        chat = self._chat
        await self._services.catalog.halve_context(self.composer.model_ref)
        if chat is self._chat:
            self.runs.resume()

    def _apply(self, remedy: Remedy) -> None:
        match remedy:
            case Remedy.RETRY | Remedy.CONTINUE:
                self.runs.resume()
            case Remedy.OPEN_SETTINGS | Remedy.DOWNLOAD_MODEL:
                self.settings_wanted.emit()
            case Remedy.SIGN_IN_TO_THE_SERVER:
                self.servers_wanted.emit()
            case Remedy.HALVE_THE_CONTEXT:
                spawn(self, self._halve_context(), self.complain)
            case Remedy.OPEN_BILLING:
                provider = self._services.catalog.providers().get(self.composer.model_ref.partition("/")[0])
                QDesktopServices.openUrl(QUrl(provider.billing_page if provider else ""))
            case Remedy.CHOOSE_MODEL:
                self.composer.pick_model()
            case Remedy.DROP_THE_IMAGES:
                self.runs.resume(Notice("The images above are no longer sent.", drops_images=True))
            case Remedy.SHOW_DROPPED_WORK:
                self.show_dropped_work()
            case Remedy.NEW_CHAT:
                self.carry_over(None)
