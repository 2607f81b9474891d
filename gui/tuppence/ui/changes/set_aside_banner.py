"""The banner that shows while settings files made by a command wait for review."""

from pathlib import Path

from tuppence.app.changes.set_aside import SetAside, original_name
from tuppence.app.changes.undo import UndoService
from tuppence.core.text import some_of
from tuppence.ui.kit.tasks import Latest, Timer, on_destroyed
from tuppence.ui.kit.widgets import Remark
from tuppence.ui.live.bridge import Bridge


class SetAsideBanner(Remark):
    def __init__(self, set_aside: SetAside, undo: UndoService, bridge: Bridge) -> None:
        super().__init__("banner")
        self._set_aside, self._bridge = set_aside, bridge
        self._loading = Latest(self)
        on_destroyed(self, set_aside.listeners.listen(self.refresh))
        soon = Timer(self, 100, self.refresh)  # undo records every edit
        on_destroyed(self, undo.listeners.listen(lambda _: soon.schedule()))
        bridge.switched.connect(self.refresh)
        bridge.chat_changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        if folder := self._bridge.current.chat.folder:
            self._loading.start(self._load(folder))
        else:
            self.hide()

    async def _load(self, folder: Path) -> None:
        paths = await self._set_aside.waiting_in(folder)
        names = some_of([original_name(it, folder) for it in paths], 3)
        them = "it" if len(paths) == 1 else "them"
        text = f"A command made {names}. Nothing obeys {them} until you accept {them}."
        self.say(text if paths else "", "", {"Review…": lambda: self._review(folder)} if paths else None)

    def _review(self, folder: Path) -> None:
        from tuppence.ui.changes.set_aside_dialog import SetAsideDialog

        SetAsideDialog(self._set_aside, folder, self).open()
