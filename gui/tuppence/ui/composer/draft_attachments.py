"""Keeps what is attached but not sent, for each chat and across restarts."""

from PySide6.QtCore import QObject, Signal

from tuppence.app.chats.chat import Chat
from tuppence.app.chats.drafts import DRAFT_ATTACHMENTS
from tuppence.app.services.services import Services
from tuppence.core.messages import Attachment
from tuppence.ui.live.bridge import Bridge

Attachments = tuple[Attachment, ...]


class DraftAttachments(QObject):
    changed = Signal()

    def __init__(self, services: Services, bridge: Bridge, parent: QObject) -> None:
        super().__init__(parent)
        self._state, self._bridge = services.state, bridge
        # For each chat: its draft's owner, and the attachments that this window knows.
        self._own: dict[str, tuple[str, Attachments]] = {}
        self.chat = bridge.current.chat
        self.current = self.of(self.chat)
        bridge.switched.connect(self._switch)

    def of(self, chat: Chat) -> Attachments:
        if chat.info.id not in self._own:
            self._own[chat.info.id] = chat.draft_owner, self._stored(chat.draft_owner)
        return self._own[chat.info.id][1]

    def keep(self, chat: Chat, attachments: Attachments) -> None:
        """Store this window's attachments, and keep any that another window added."""
        before, old_owner, owner = self.of(chat), self._own[chat.info.id][0], chat.draft_owner
        self._own[chat.info.id] = owner, attachments
        if old_owner != owner:
            self._swap(old_owner, before, ())
            before = ()
        if not chat.is_deleted:
            self._swap(owner, before, attachments)
        if chat is self.chat and attachments != self.current:
            self.current = attachments
            self.changed.emit()

    def _swap(self, owner: str, old: Attachments, new: Attachments) -> None:
        if old != new:
            others = (it for it in self._stored(owner) if it not in old and it not in new)
            self._state.set(DRAFT_ATTACHMENTS.of(owner), (*others, *new))

    def _stored(self, owner: str) -> Attachments:
        return self._state.reread(DRAFT_ATTACHMENTS.of(owner))

    def _switch(self) -> None:
        self.keep(self.chat, self.current)
        self._own.clear()
        self.chat = self._bridge.current.chat
        self.current = self.of(self.chat)
        self.changed.emit()
