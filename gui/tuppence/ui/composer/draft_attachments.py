"""Keeps what is attached but not sent, for each chat and across restarts."""

from PySide6.QtCore import QObject, Signal

from tuppence.app.chats.chat import Chat
from tuppence.core.messages import Attachment
from tuppence.store.state import StateStore
from tuppence.ui.live.bridge import Bridge

Attachments = tuple[Attachment, ...]


def draft_name(chat: Chat) -> str:
    """A chat is stored with its first message, and until then its draft belongs to the project."""
    return f"draft/{chat.info.id if chat.messages else chat.info.project}"


class DraftAttachments(QObject):
    changed = Signal()

    def __init__(self, state: StateStore, bridge: Bridge, parent: QObject) -> None:
        super().__init__(parent)
        self._state, self._bridge = state, bridge
        # For each chat: the key of its stored attachments, and the ones that this window knows.
        self._own: dict[str, tuple[str, Attachments]] = {}
        self.chat = bridge.current.chat
        self.current = self.of(self.chat)
        bridge.switched.connect(self._switch)

    def of(self, chat: Chat) -> Attachments:
        if chat.info.id not in self._own:
            self._own[chat.info.id] = _name(chat), self._stored(_name(chat))
        return self._own[chat.info.id][1]

    def keep(self, chat: Chat, attachments: Attachments) -> None:
        """Store this window's attachments, and keep any that another window added."""
        before, old_name, name = self.of(chat), self._own[chat.info.id][0], _name(chat)
        self._own[chat.info.id] = name, attachments
        if old_name != name:
            self._swap(old_name, before, ())
            before = ()
        if not chat.is_deleted:
            self._swap(name, before, attachments)
        if chat is self.chat and attachments != self.current:
            self.current = attachments
            self.changed.emit()

    def _swap(self, name: str, old: Attachments, new: Attachments) -> None:
        if old != new:
            others = (it for it in self._stored(name) if it not in old and it not in new)
            self._state.set(name, (*others, *new))

    def _stored(self, name: str) -> Attachments:
        self._state.reread(name)
        return self._state.get(name, Attachments, ())

    def _switch(self) -> None:
        self.keep(self.chat, self.current)
        self._own.clear()
        self.chat = self._bridge.current.chat
        self.current = self.of(self.chat)
        self.changed.emit()


def _name(chat: Chat) -> str:
    return f"attached/{draft_name(chat)}"
