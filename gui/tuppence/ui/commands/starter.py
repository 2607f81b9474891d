"""Takes a command from its name to its run: directly, through its form, or as a batch."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from tuppence.app.chats.chat import Chat
from tuppence.app.commands.batch import Batch, BatchPlan
from tuppence.app.runs.options import RunOptions
from tuppence.app.services.services import Services
from tuppence.core.actions import Mode
from tuppence.core.messages import Invocation
from tuppence.startup import import_in_thread
from tuppence.store.chat_info import ChatInfo
from tuppence.ui.chat.page import ChatPage
from tuppence.ui.kit.tasks import Latest, spawn
from tuppence.ui.live.bridge import Bridge, OpenChat

if TYPE_CHECKING:
    from tuppence.app.mcp.prompts import PromptCommand
    from tuppence.ui.commands.batch_page import BatchPage
    from tuppence.ui.commands.gallery import Gallery


class CommandStarter(QObject):
    page_wanted = Signal(QWidget)

    def __init__(self, services: Services, bridge: Bridge, page: ChatPage) -> None:
        super().__init__(page)
        self._services, self._bridge, self._page = services, bridge, page
        self.gallery: Gallery | None = None
        self.batch_page: BatchPage | None = None
        self._asking = Latest(self, page.complain)
        bridge.switched.connect(self._asking.cancel)  # the command stays in the draft
        page.runs.command_wanted.connect(self.launch)
        bridge.chat_changed.connect(self._follow_item)

    def launch(self, key: str = "", arguments: str = "", shows_form: bool = False) -> None:
        """Without a key, the gallery opens."""
        if not self._page.composer.model_ref:
            self.page_wanted.emit(self._page)  # the list of models opens from its composer
        if self._page.runs.is_ready(then=lambda: self.launch(key, arguments, shows_form)):
            spawn(self, self._launch(key, arguments, shows_form), self._page.complain)

    async def open_batch(self, info: ChatInfo) -> None:
        self._show(await self._bridge.batches.open(info))

    def follow_title(self, info: ChatInfo) -> None:
        if self.batch_page and self.batch_page.batch.info.id == info.id:
            self.batch_page.title.setText(info.title)

    def _follow_item(self, opened: OpenChat) -> None:
        if batch := self._bridge.batches.get(opened.chat.info.parent):
            batch.update_item(opened.chat.info)

    async def _launch(self, key: str, arguments: str, shows_form: bool) -> None:
        from tuppence.app.commands.commands import invocations
        from tuppence.app.mcp.prompts import PromptCommand

        chat = self._bridge.current.chat
        await self._page.library.load()
        command = self._page.library.current.commands.get(key)
        if isinstance(command, PromptCommand):
            if not (shows_form or command.lacks(command.values_from(arguments)[0])):
                self._asking.start_if_idle(partial(self._run_prompt, chat, command, arguments))
                return
        elif command and chat.project and not (shows_form or command.options or command.problem):
            [run] = await asyncio.to_thread(invocations, command, {}, arguments, chat.info.path)
            self._invoke(chat, run)
            return
        from tuppence.ui.commands.gallery import Gallery

        if self.gallery is None:
            # Import the batch page while the user fills in the form.
            spawn(self, import_in_thread("tuppence.ui.commands.batch_page"))
            self.gallery = Gallery(self._services, self._bridge, self._page.library, self._run)
        self.page_wanted.emit(self.gallery)
        self.gallery.attachments = self._page.runs.command_attachments
        self.gallery.choose(key, arguments)
        await chat.warm_up()

    async def _run_prompt(self, chat: Chat, command: "PromptCommand", typed: str) -> None:
        from tuppence.app.mcp.prompts import invocation_of

        self._page.banner.say(f"Asking {command.server} for the prompt…", "", {"Cancel": self._stop_asking})
        run = await invocation_of(self._services.mcp, chat.info, command, *command.values_from(typed))
        self._page.banner.hide()
        self._invoke(chat, run)

    def _stop_asking(self) -> None:
        self._asking.cancel()
        self._page.banner.hide()

    async def _run(self, plan: BatchPlan, mode: Mode) -> None:
        chat = self._bridge.current.chat
        if len(plan.items) > 1:
            start, name = partial(self._start_batch, chat, plan, mode), plan.items[0].command
            if self._page.copy_choice.holds(chat, name, lambda: spawn(self, start(), self._page.complain)):
                self.page_wanted.emit(self._page)  # which shows the progress
            else:
                await start()
            return
        if chat.run or chat.info.parent:
            self._page.carry_over(None, with_draft=not self._page.runs.has_other_draft)
            chat = self._bridge.current.chat
        chat.choose(mode=mode)
        self._bridge.switch_to(chat)
        self._invoke(chat, plan.items[0])

    async def _start_batch(self, chat: Chat, plan: BatchPlan, mode: Mode) -> None:
        batch = await self._bridge.batches.new(chat.info, plan)
        library = self._page.library.current
        command = library.commands.get(plan.items[0].command.lower())
        batch.info.mode = Mode.PLAN if command and library.means_plan(command.agent) else mode
        batch.start(RunOptions())
        if chat is self._bridge.current.chat:
            self._page.runs.command_sent()
        self._show(batch)

    def _invoke(self, chat: Chat, run: Invocation) -> None:
        from tuppence.app.chats import planning

        if not chat.run:
            library = self._page.library.current
            planning.follow_names(chat, library, library.commands.get(run.command.lower()))
            self._page.composer.choices_changed.emit()
        self._page.runs.invoke(chat, run)

    def _show(self, batch: Batch) -> None:
        from tuppence.ui.commands.batch_page import BatchPage

        if self.batch_page:
            self.batch_page.deleteLater()
        self.batch_page = BatchPage(self._services, self._bridge.chats, batch)
        self.batch_page.item_chosen.connect(self._bridge.open_chat)
        self._bridge.follow_batch(batch)
        self.page_wanted.emit(self.batch_page)
        self.batch_page.setFocus()
