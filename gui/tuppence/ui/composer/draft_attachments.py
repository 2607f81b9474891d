"""Keeps what is attached but not sent, for each chat and across restarts."""

from PySide6.QtCore import QObject, Signal

from tuppence.app.chat import Chat
from tuppence.core.messages import Attachment
from tuppence.store.state import State
from tuppence.ui.bridge import Bridge

Attachments = tuple[Attachment, ...]


def draft_name(chat: Chat) -> str:
    """A chat is stored with its first message, and until then its draft belongs to the project."""
    return f"draft/{chat.info.id if chat.messages else chat.info.project}"


class DraftAttachments(QObject):
    changed = Signal()

    def __init__(self, state: State, bridge: Bridge, parent: QObject) -> None:
        super().__init__(parent)
        self._state, self._bridge = state, bridge
        self._names: dict[str, str] = {}  # under which each chat's are stored now
        self.chat = bridge.current.chat
        self.current = self.of(self.chat)
        bridge.switched.connect(self._switch)

    def of(self, chat: Chat) -> Attachments:
        return self._state.get(self._names.setdefault(chat.info.id, _name(chat)), Attachments, ())

    def keep(self, chat: Chat, attachments: Attachments) -> None:
        if self.of(chat) and not (attachments and self._names[chat.info.id] == _name(chat)):
            self._state.set(self._names[chat.info.id], ())
        self._names[chat.info.id] = _name(chat)
        if attachments:
            self._state.set(_name(chat), attachments)
        if chat is self.chat and attachments != self.current:
            self.current = attachments
            self.changed.emit()

    def _switch(self) -> None:
        self.keep(self.chat, self.current)
        self.chat = self._bridge.current.chat
        self.current = self.of(self.chat)
        self.changed.emit()


def _name(chat: Chat) -> str:
    return f"attached/{draft_name(chat)}"
