"""Up and Down go through earlier prompts, while the draft waits."""

from PySide6.QtCore import QObject

from tuppence.app.chats.drafts import joined
from tuppence.ui.composer.editor import Editor
from tuppence.ui.kit.tasks import Latest
from tuppence.ui.live.bridge import Bridge


class Recall(QObject):
    def __init__(self, bridge: Bridge, editor: Editor) -> None:
        super().__init__(editor)
        self._bridge, self._editor = bridge, editor
        self._prompts: list[str] = []
        self._edits: dict[str, str] = {}  # by prompt, so that passing over an edited one loses nothing
        self._draft = ""
        self._back = 0  # how many prompts back the box is; 0 is the draft
        self._wanted = 0  # the same, for keys pressed while the prompts load
        self._loading = Latest(self)
        editor.recall_wanted.connect(self._step)
        editor.textChanged.connect(self._loading.cancel)

    @property
    def unsent(self) -> str:
        """What to store as the draft. A prompt that was only looked at is not part of it."""
        if not self._back:
            return self._editor.text
        return self._draft if self._editor.is_recalled else joined(self._editor.text, self._draft)

    def end(self) -> str:
        """Returns the draft that was waiting, if any."""
        self._loading.cancel()
        waiting = self._draft if self._back else ""
        self._prompts, self._edits, self._draft, self._back = [], {}, "", 0
        return waiting

    def _step(self, back: int) -> None:
        if self._back:
            self._show(self._back + back)
        elif self._loading.is_running:
            self._wanted += back
        elif back > 0:
            self._wanted = back
            self._loading.start(self._begin())

    async def _begin(self) -> None:
        """Read the prompts afresh each time, since chats come and go."""
        self._prompts = await self._bridge.current.chat.earlier_prompts()
        self._show(self._wanted)

    def _show(self, back: int) -> None:
        back = min(max(back, 0), len(self._prompts))
        if back == self._back:
            return
        if not self._back:
            self._draft = self._editor.text
        elif not self._editor.is_recalled:
            self._edits[self._prompts[self._back - 1]] = self._editor.text
        self._back, prompt = back, self._prompts[back - 1]
        if not back:
            self._editor.text = self._draft
        elif self._edits.get(prompt):
            self._editor.text = self._edits[prompt]
        else:
            self._editor.show_recalled(prompt)
