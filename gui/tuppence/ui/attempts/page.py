"""Shows the current chat's board, and carries out what the user decides on it."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QWidget

from tuppence.app.attempts.board import AttemptBoard
from tuppence.app.attempts.records import subagent_chat
from tuppence.app.attempts.service import AttemptService
from tuppence.app.chats.chat import Chat
from tuppence.app.chats.drafts import joined
from tuppence.app.runs.options import RunOptions
from tuppence.app.services.services import Services
from tuppence.core.attempts import AttemptPlan
from tuppence.core.errors import Remedy, TuppenceError
from tuppence.core.messages import Notice, UserMessage
from tuppence.core.own_copies import ConflictError
from tuppence.core.requests import Request
from tuppence.core.text import counted, some_of
from tuppence.ui.attempts.board import BoardView
from tuppence.ui.attempts.details import AttemptDetails
from tuppence.ui.attempts.plan_dialog import PlanDialog
from tuppence.ui.attempts.wording import name_of
from tuppence.ui.composer.composer import Composer
from tuppence.ui.composer.drafts import after
from tuppence.ui.kit.layouts import clear, column
from tuppence.ui.kit.tasks import Latest
from tuppence.ui.kit.widgets import Remark
from tuppence.ui.live.bridge import Bridge
from tuppence.ui.live.chat_tasks import SILENCE, ChatTasks, Saying


class AttemptsPage(QWidget):
    changed = Signal()  # a board was put up, or the chat goes on as an ordinary one
    settings_wanted = Signal()

    def __init__(
        self, services: Services, attempts: AttemptService, bridge: Bridge, composer: Composer, width: int
    ) -> None:
        """The owner places `remark` above the composer."""
        super().__init__()
        self._services, self._attempts, self._bridge, self._composer = services, attempts, bridge, composer
        self._width = width
        self.view: BoardView | None = None
        self.remark = Remark("card")
        self._tasks = ChatTasks(self, self.remark, dismissable=("bad",))
        self._tasks.changed.connect(self._show)
        self._tasks.ended.connect(self._task_ended)
        self._loading = Latest(self, lambda error: self._tasks.say(self._chat, str(error), "bad"))
        self._holder = column()
        self.setLayout(self._holder)
        for change in (bridge.switched, bridge.message_added):
            change.connect(self.follow_chat)
        bridge.chat_changed.connect(self._show)

    @property
    def _chat(self) -> Chat:
        return self._bridge.current.chat

    def choose_models(self) -> None:
        dialog = PlanDialog(self._services, chat := self._chat, self)
        dialog.chosen.connect(partial(self._composer.choose_plan, chat))
        dialog.open()

    def start(self, plan: AttemptPlan) -> None:
        chat, composer = self._chat, self._composer
        self._attempts.start(chat, plan, composer.editor.text, RunOptions(), composer.attachments)
        self._tasks.say(chat, "")
        composer.choose_plan(chat, None)  # it was for this prompt alone
        self.follow_chat()

    def asker(self, request: Request[Any]) -> tuple[str, Path | None] | None:
        """The attempt whose request this is, and its folder."""
        if not self.view or (index := self.view.board.asker(request)) is None:
            return None
        board = self.view.board
        return f"Attempt {index + 1}: {name_of(board.attempts[index])}", board.live[index].folder

    def follow_chat(self) -> None:
        chat = self._chat
        if self.view and not (self.view.board.chat is chat and chat.info.has_attempts):
            self.view = None
            clear(self._holder)
        if not chat.info.has_attempts:
            self._loading.cancel()
        elif not self._tasks.is_busy(chat):
            self._loading.start(self._load(chat))
        self._show()

    async def _load(self, chat: Chat) -> None:
        board = await self._attempts.of(chat)
        if board and not (self.view and self.view.board is board):
            # All at once, building a board and showing it would take several frames.
            details = AttemptDetails(bool(board.check))
            await asyncio.sleep(0)
            if chat is self._chat:
                self._put_up(BoardView(board, details, self._width, self))
        self._show()

    def _put_up(self, view: BoardView) -> None:
        clear(self._holder)
        self.view, board = view, view.board
        view.use_wanted.connect(lambda index: self._do(self._use, board, index))
        view.run_wanted.connect(partial(self._run, board))
        view.details.none_wanted.connect(lambda: self._do(self._dismiss, board))
        view.details.transcript.remedy_chosen.connect(partial(self._apply, view))
        view.details.transcript.subagent_chosen.connect(partial(self._open_subagent, view))
        view.hide()
        self._holder.addWidget(view)
        QTimer.singleShot(1, view, view.show)
        self.changed.emit()

    def _show(self) -> None:
        chat = self._chat
        self._composer.show_attempts(self.view.board.plan if self.view else None)
        if self.view:
            self.view.set_busy(self._tasks.is_busy(chat))
        self._tasks.show(chat, self._standing(self.view.board) if self.view else SILENCE)

    def _standing(self, board: AttemptBoard) -> Saying:
        chat = board.chat
        if chat.run:
            return SILENCE
        if chat.info.running:
            return "These attempts are running in another window or terminal.", "", {}
        if not (left := board.unfinished()):
            return SILENCE
        why = last.text if isinstance(last := chat.messages[-1], Notice) and last.is_error else ""
        text = f"{counted(len(left), 'attempt')} did not finish. Finished ones are not paid for again. {why}"
        return text.strip(), "", {"Continue": partial(self._run, board)}

    def _run(self, board: AttemptBoard, index: int | None = None) -> None:
        try:
            if index is None:
                self._attempts.resume(board, RunOptions())
            else:
                self._attempts.run_too(board, index, RunOptions())
        except TuppenceError as error:
            self._tasks.say(board.chat, str(error), "bad")
        else:
            self._tasks.say(board.chat, "")

    def _apply(self, view: BoardView, remedy: Remedy) -> None:
        if remedy in (Remedy.RETRY, Remedy.CONTINUE):
            self._run(view.board, view.selected)
        elif remedy in (Remedy.OPEN_SETTINGS, Remedy.DOWNLOAD_MODEL, Remedy.OPEN_BILLING):
            self.settings_wanted.emit()
        else:
            text = "An attempt keeps its model and its chat. Choose Use none, and send the prompt again."
            self._tasks.say(view.board.chat, text, "bad")

    def _open_subagent(self, view: BoardView, position: int) -> None:
        info = self._bridge.chats.info_of(view.board.attempts[view.selected].id)
        if info and (id := subagent_chat(self._services, info, position)):
            self._bridge.open_chat(id)

    def _do(self, work: Callable[..., Coroutine[Any, Any, None]], board: AttemptBoard, *rest: object) -> None:
        self._tasks.start(board.chat, partial(work, board, *rest))

    def _task_ended(self) -> None:
        self.follow_chat()
        self._composer.choices_changed.emit()  # the chat takes on the model of the attempt that was used
        self.changed.emit()

    async def _use(self, board: AttemptBoard, index: int) -> None:
        chat = board.chat
        self._tasks.say(chat, f"Bringing in attempt {index + 1}…", "muted")
        try:
            result = await self._attempts.use(board, index)
        except ConflictError as conflict:
            text = f"Nothing was brought in. These files conflict with yours: {some_of(conflict.files, 8)}."
            resolve = partial(self._do, self._resolve, board, index)
            self._tasks.say(chat, text, "bad", {"Ask its model to resolve it": resolve})
            return
        held = "".join(f"{name} stayed in its copy: {why}\n" for name, why in list(result.held.items())[:8])
        await self._ask_about_copies(board, held)

    async def _resolve(self, board: AttemptBoard, index: int) -> None:
        await self._attempts.resolve(board, index, RunOptions())
        self._tasks.say(board.chat, "")

    async def _dismiss(self, board: AttemptBoard) -> None:
        chat, composer = board.chat, self._composer
        if run := chat.run:
            run.stop()
            await asyncio.wait([run.task])
        await self._attempts.dismiss(board)
        if chat is self._chat and isinstance(prompt := chat.messages[board.record.start - 1], UserMessage):
            composer.editor.text = joined(prompt.text, after(prompt, composer.editor.text))
            composer.set_attachments(tuple(dict.fromkeys((*prompt.attachments, *composer.attachments))))
        await self._ask_about_copies(board)

    async def _ask_about_copies(self, board: AttemptBoard, held: str = "") -> None:
        chat = board.chat
        if not (left := await self._attempts.leftovers(chat.info)):
            self._tasks.say(chat, "")
            return
        text = (
            f"{held}Work that you did not use is still in {counted(len(left), 'copy', 'copies')}. "
            "What you keep is listed in Settings › Copies."
        )
        choices = {
            "Discard that work": partial(self._do, self._discard, board),
            "Keep it": partial(self._tasks.say, chat, ""),
        }
        self._tasks.say(chat, text, "", choices)

    async def _discard(self, board: AttemptBoard) -> None:
        await self._attempts.discard(board.chat.info)
        self._tasks.say(board.chat, "")
