"""The commands that fit what has been typed after a slash."""

import re

from PySide6.QtCore import Signal

from tuppence.ui.composer.editor import Editor
from tuppence.ui.composer.suggestions import Suggestions
from tuppence.ui.kit.labels import row_for
from tuppence.ui.live.live_library import LiveLibrary


class SlashMenu(Suggestions):
    command_chosen = Signal(str)

    def __init__(self, editor: Editor, library: LiveLibrary) -> None:
        super().__init__("Matching commands", editor)
        self._editor, self._library = editor, library
        editor.textChanged.connect(self._follow)
        library.changed.connect(self._follow)
        self.chosen.connect(self._complete)

    def _follow(self) -> None:
        is_short = self._editor.document().characterCount() < 100 and self._library.loaded.is_set()
        typed = re.fullmatch(r"/(\S*)", self._editor.text.lower()) if is_short else None
        if not typed:
            self.offer([])
            return
        found = [(key, it) for key, it in self._library.current.commands.items() if typed[1] in key]
        found.sort(
            key=lambda item: (item[0] != typed[1], bool(item[1].problem), not item[0].startswith(typed[1]))
        )
        self.offer([row_for(key, command, "/") for key, command in found])

    def _complete(self, key: str) -> None:
        command = self._library.current.commands[key]
        if command.options or command.problem:
            self._editor.clear()
            self.command_chosen.emit(key)
        else:
            self._editor.text = f"/{command.id} "
