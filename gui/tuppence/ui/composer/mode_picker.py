"""The permission mode of a chat, a command or a batch."""

from functools import partial

from PySide6.QtCore import Signal

from tuppence.core.actions import Mode
from tuppence.ui.kit.labels import MODES
from tuppence.ui.kit.pickers import Menu, Picker


class ModePicker(Picker):
    chosen = Signal(object)  # a Mode, which Qt would turn into its text

    def __init__(self, mode: Mode, kind: str = "") -> None:
        super().__init__("Mode", self._offer, kind)
        self.show_mode(mode)

    def show_mode(self, mode: Mode) -> None:
        self.mode = mode
        self.show_choice(*MODES[mode])

    def _offer(self, menu: Menu) -> None:
        for mode, (name, meaning) in MODES.items():
            menu.add(f"{name}: {meaning}", partial(self._choose, mode), mode is self.mode)

    def _choose(self, mode: Mode) -> None:
        self.show_mode(mode)
        self.chosen.emit(mode)
