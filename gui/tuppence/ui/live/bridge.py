"""Turns the events of every open chat into Qt signals."""

import gc
from functools import cached_property, partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from tuppence.app.chats.chat import Chat
from tuppence.app.chats.registry import ChatRegistry
from tuppence.app.commands.batch import Batch
from tuppence.app.commands.registry import BatchRegistry
from tuppence.app.display.spinner import Spinner
from tuppence.core import events
from tuppence.core.ids import ChatId
from tuppence.core.messages import AssistantMessage, Message, ToolResult, UserMessage, checklist_in
from tuppence.ui.kit.tasks import Timer

if TYPE_CHECKING:
    from tuppence.ui.transcript.model import TranscriptModel

_IDLE_CHATS_KEPT = 6


class OpenChat:
    """A chat with its state in the window: its spinner and transcript."""

    def __init__(self, chat: Chat) -> None:
        self.chat = chat
        self.spinner = Spinner()
        for event in chat.live:
            self.spinner.follow(event)
        if chat.run:
            self.spinner.started = chat.run.started

    @cached_property
    def transcript(self) -> "TranscriptModel":
        from tuppence.ui.transcript.model import TranscriptModel

        model = TranscriptModel(self.chat.messages)
        for event in self.chat.live:
            model.apply(event)
        self.chat.listeners.listen(model.apply, first=True)
        return model

    @property
    def is_waiting(self) -> bool:
        return bool(self.chat.asked)  # a job can ask after its run has ended


def _is_a_step(message: Message) -> bool:
    """A call or its result, which only the transcript shows."""
    if isinstance(message, AssistantMessage):
        return bool(message.tool_calls)
    return isinstance(message, ToolResult) and not checklist_in(message)


class Bridge(QObject):
    switched = Signal()
    draft_wanted = Signal()  # it is about to be sent or left, so half-typed comments must join it
    # For the current chat:
    status_changed = Signal()
    requests_changed = Signal()
    metrics_changed = Signal()
    message_added = Signal()  # once for several, if they are only steps of a run
    # For any chat:
    chat_changed = Signal(OpenChat)
    run_ended = Signal(OpenChat, object)
    spending_changed = Signal()
    batch_changed = Signal(Batch)

    def __init__(self, chats: ChatRegistry, batches: BatchRegistry, first: Chat) -> None:
        super().__init__()
        self.chats, self.batches = chats, batches
        self.open: dict[str, OpenChat] = {}  # the least recently shown first
        self.current = self._opened(first)
        self._followed: set[Batch] = set()
        self._steps_added = Timer(self, 100, self._tell_of_messages)
        # A closed chat is old and refers to itself, and the collector's next full pass can be 1,000 runs away.
        self._collecting = Timer(self, 200, lambda: gc.collect())

    def switch_to(self, chat: Chat) -> None:
        self.draft_wanted.emit()
        self._steps_added.stop()
        self.current = self._opened(chat)
        chat.sync()
        idle = [other for other in self.open.values() if not (other.chat.run or other.chat.shell.jobs)]
        for other in idle[:-_IDLE_CHATS_KEPT]:
            self.close(other)
        self.switched.emit()

    def open_chat(self, id: ChatId) -> None:
        self.switch_to(self.chats.open(id))

    def follow_batch(self, batch: Batch) -> None:
        if batch not in self._followed:
            self._followed.add(batch)
            # Its items change many times a frame.
            soon = Timer(self, 250, lambda: self.batch_changed.emit(batch))

            def follow(index: int) -> None:
                if index < 0:
                    soon.stop()
                    self.batch_changed.emit(batch)
                else:
                    soon.schedule()

            batch.listeners.listen(follow)
        self.batch_changed.emit(batch)

    def close(self, opened: OpenChat) -> None:
        del self.open[opened.chat.info.id]
        opened.chat.is_shown = False
        self.chats.release(opened.chat)
        self._collecting.schedule()

    def _opened(self, chat: Chat) -> OpenChat:
        opened = self.open.pop(chat.info.id, None)
        if opened is None:
            opened, chat.is_shown = OpenChat(chat), True
            chat.listeners.listen(partial(self._relay, opened))
        return self.open.setdefault(chat.info.id, opened)

    def _tell_of_messages(self) -> None:
        self._steps_added.stop()
        self.message_added.emit()

    def _relay(self, source: OpenChat, event: events.Event) -> None:
        is_current = source is self.current
        if source.spinner.follow(event) and is_current:
            self.status_changed.emit()
        match event:
            case events.MessageAdded(message):
                if is_current and _is_a_step(message):
                    self._steps_added.schedule()
                elif is_current:
                    self._tell_of_messages()
                if isinstance(message, UserMessage):
                    self.chat_changed.emit(source)
            case events.MetricsChanged() if is_current:
                self.metrics_changed.emit()
            case events.ModelCallEnded() | events.InSubagent(events.ModelCallEnded()):
                self.spending_changed.emit()
            case events.Asked() | events.Answered():
                if is_current:
                    self.requests_changed.emit()
                    self.status_changed.emit()
                self.chat_changed.emit(source)
            case events.RunStarted():
                self.chat_changed.emit(source)
            case events.RunEnded():
                if self._steps_added.isActive():
                    self._tell_of_messages()
                self.chat_changed.emit(source)
                self.metrics_changed.emit()
                self.run_ended.emit(source, event)
