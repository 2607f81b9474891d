"""Shows the settings that a command made, for the user to accept or delete."""

import asyncio
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QApplication, QPlainTextEdit, QWidget

from tuppence.app.changes.set_aside import SetAside, original_name
from tuppence.core.secrets import masked
from tuppence.core.text import well_formed
from tuppence.ui.kit.file_dialogs import open_folder
from tuppence.ui.kit.layouts import STRETCH, column, row
from tuppence.ui.kit.list_dialog import ListDialog
from tuppence.ui.kit.row_list import ListRow
from tuppence.ui.kit.tasks import Latest
from tuppence.ui.kit.theme import code_font
from tuppence.ui.kit.widgets import Remark, button, label, named

_LONGEST_TEXT = 100_000
_LONGEST_LINE = 1_000
_ADVICE = "Git or an agent would obey this outside the sandbox. Accept it only if you expected it."
_TOO_MUCH = "This is too much to show here. Read it in its folder, and to accept it, give it its name back."


class SetAsideDialog(ListDialog):
    def __init__(self, set_aside: SetAside, folder: Path, parent: QWidget) -> None:
        super().__init__("Settings that a command made", "Set aside", parent)
        self._set_aside, self._folder = set_aside, folder
        self._paths: list[Path] = []
        self._chosen, self._seen = folder, dict[str, bytes]()
        self._remark, self._heading = Remark(), label(kind="title", wrap=True)
        self._work = Latest(self, self._remark.complain)
        self._text = named(QPlainTextEdit(readOnly=True), "Contents")
        self._text.setFont(code_font())
        self._accept = button("Accept", lambda: self._decide(self._accept_seen), "primary")
        self._delete = button("Delete", lambda: self._decide(set_aside.discard))
        reveal = button("Open its folder", lambda: open_folder(self._chosen.parent), "link")
        buttons = row(reveal, STRETCH, button("Close", self.reject), self._delete, self._accept)
        self.lay_out(column(self._heading, self._remark, self._text, spacing=12), buttons, QSize(860, 540))
        self.choices.chosen.connect(lambda key: self._start(self._show(self._paths[int(key)])))
        self._start(self._load())

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        for each in (self._accept, self._delete):
            each.setEnabled(False)
        self._work.start(work)

    def _decide(self, act: Callable[[Path], Coroutine[Any, Any, None]]) -> None:
        async def work() -> None:
            await act(self._chosen)
            await self._load(pause=QApplication.doubleClickInterval() / 1000)

        self._start(work())

    async def _accept_seen(self, path: Path) -> None:
        await self._set_aside.accept(path, self._seen)

    async def _load(self, pause: float = 0) -> None:
        self._paths = await self._set_aside.waiting_in(self._folder)
        if not self._paths:
            self.accept()
            return
        names = [self._name(path).rpartition("/") for path in self._paths]
        self.choices.show_rows([ListRow(str(at), it[2], subtitle=it[0]) for at, it in enumerate(names)], "0")
        await asyncio.sleep(pause)  # the second half of a double click must not reach the next file
        await self._show(self._paths[0])

    async def _show(self, path: Path) -> None:
        self._chosen = path
        self._heading.setText(self._name(path))
        self._text.clear()
        contents = await self._set_aside.contents(path)
        text = await asyncio.to_thread(_as_text, contents) if contents is not None else None
        self._seen = contents or {}
        self._text.setPlainText(text or "")
        self._remark.say(_TOO_MUCH if text is None else _ADVICE)
        self._accept.setEnabled(text is not None)
        self._delete.setEnabled(True)

    def _name(self, path: Path) -> str:
        return original_name(path, self._folder)


def _as_text(contents: dict[str, bytes]) -> str | None:
    """None if it is too long to show. Control characters are replaced, since they could hide text."""
    parts = (f"── {name} ──\n" * (name != ".") + it.decode(errors="replace") for name, it in contents.items())
    text = masked(well_formed("\n".join(parts)), ()).replace("\r\n", "\n")
    if len(text) > _LONGEST_TEXT or max(map(len, text.split("\n"))) > _LONGEST_LINE:
        return None
    return "".join(it if it.isprintable() or it in "\n\t" else "\ufffd" for it in text)
