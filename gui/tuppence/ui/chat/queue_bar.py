"""The messages that wait for the run's next step."""

from functools import partial

from PySide6.QtWidgets import QWidget

from tuppence.app.chats.drafts import joined
from tuppence.core.messages import UserMessage
from tuppence.core.text import shortened
from tuppence.ui.composer.composer import Composer
from tuppence.ui.composer.drafts import Drafts, after
from tuppence.ui.kit.layouts import Grow, clear, column, frame, row
from tuppence.ui.kit.widgets import ElidedLabel, button, label
from tuppence.ui.live.bridge import Bridge

_OWN_ROWS = 2  # the latest messages get a row each; all earlier ones share a row


class QueueBar(QWidget):
    def __init__(self, bridge: Bridge, composer: Composer, drafts: Drafts) -> None:
        super().__init__()
        self._bridge, self._composer, self._drafts = bridge, composer, drafts
        self._shown: list[UserMessage] = []
        self._rows = column(spacing=4)
        self.setLayout(self._rows)
        self.hide()
        for change in (bridge.switched, bridge.message_added, bridge.run_ended):
            change.connect(lambda *_: self.refresh())

    def refresh(self) -> None:
        chat = self._bridge.current.chat
        is_elsewhere = chat.info.running and not chat.run  # another process runs the chat, and owns its queue
        messages = [] if is_elsewhere else chat.queue.messages
        if messages and not chat.run:
            self._edit(*messages)
        elif messages != self._shown:
            self._shown = messages
            clear(self._rows)
            if earlier := messages[:-_OWN_ROWS]:
                self._rows.addWidget(self._row(*earlier))
            for message in messages[-_OWN_ROWS:]:
                self._rows.addWidget(self._row(message))
            self.setVisible(bool(messages))

    def _row(self, *messages: UserMessage) -> QWidget:
        first = shortened(messages[0].text or messages[0].attachments[0].name, 200)
        words = ElidedLabel(f"{len(messages)} earlier messages" if messages[1:] else first)
        edit = button("Edit", partial(self._edit, *messages), "flat")
        withdraw = button("Withdraw", partial(self._withdraw, *messages), "flat")
        line = row(label("Next step:", tone="muted"), Grow(words), edit, withdraw, margins=(12, 2, 6, 2))
        return frame(line, "card")

    def _edit(self, *messages: UserMessage) -> None:
        """Move queued messages back to the composer. This also happens when a run ends without them."""
        composer, chat = self._composer, self._bridge.current.chat
        taken = [message for message in messages if chat.queue.take(message)]
        draft = after(chat.unanswered, composer.editor.text)
        given_back = composer.editor.text.removesuffix(draft).removesuffix("\n\n")
        composer.editor.text = joined(given_back, *(it.text for it in taken), draft)
        composer.set_attachments(
            (*(it for message in taken for it in message.attachments), *composer.attachments)
        )
        self._drafts.save()  # the window may be closing
        composer.setFocus()
        self.refresh()

    def _withdraw(self, *messages: UserMessage) -> None:
        for message in messages:
            self._bridge.current.chat.queue.take(message)
        self.refresh()
