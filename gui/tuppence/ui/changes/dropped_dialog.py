"""Lists the commits, branches, tags and stashes that commands dropped, and brings them back."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QApplication, QWidget

from tuppence.app.changes.dropped_work import DroppedWork, dropped_work
from tuppence.app.changes.undo import UndoService
from tuppence.core.text import shortened, well_formed
from tuppence.ui.kit.layouts import STRETCH, column, row
from tuppence.ui.kit.list_dialog import MOST_ROWS, ListDialog, with_rest
from tuppence.ui.kit.row_list import ListRow
from tuppence.ui.kit.tasks import Latest
from tuppence.ui.kit.widgets import Remark, button, label

_ADVICE = (
    "Bringing it back changes no file and replaces nothing. Once you forget it, git may delete it for good."
)


class DroppedDialog(ListDialog):
    def __init__(self, undo: UndoService, folder: Path, parent: QWidget) -> None:
        super().__init__("Dropped work", "Dropped", parent)
        self._undo, self._folder = undo, folder
        self._found: dict[str, DroppedWork] = {}
        self._chosen = ""
        self._heading, self._facts = label("Asking git…", "title", wrap=True), label(wrap=True)
        self._advice, self._outcome = Remark(), Remark()
        self._work = Latest(self, self._complain)
        self._bring = button("Bring back", lambda: self._start(self._bring_back), "primary")
        self._forget = button("Forget", lambda: self._start(self._forget_it))
        detail = column(self._outcome, self._heading, self._facts, self._advice, STRETCH, spacing=12)
        self.lay_out(
            detail, row(STRETCH, button("Close", self.reject), self._forget, self._bring), QSize(860, 440)
        )
        self.choices.chosen.connect(self._show)
        self._start()

    def _start(self, act: Callable[[DroppedWork], Coroutine[Any, Any, None]] | None = None) -> None:
        async def work() -> None:
            if act:
                await act(self._found[self._chosen])
            await self._load()
            # The second half of a double click must not reach the next item.
            await asyncio.sleep(QApplication.doubleClickInterval() / 1000 if act else 0)
            self._enable(True)

        self._enable(False)
        self._work.start(work())

    def _enable(self, is_idle: bool) -> None:
        self.choices.setEnabled(is_idle)
        for each in (self._bring, self._forget):
            each.setEnabled(is_idle and bool(self._found))

    def _complain(self, error: Exception) -> None:
        self._outcome.complain(error)
        self._enable(True)

    async def _bring_back(self, work: DroppedWork) -> None:
        self._outcome.say(f"{_title(work)} is back, as {await work.bring_back()}.", "good")

    async def _forget_it(self, work: DroppedWork) -> None:
        await work.forget()
        self._outcome.say(
            f"{_title(work)} is forgotten. Until git cleans up, it still has the id {work.item.id[:12]}."
        )

    async def _load(self) -> None:
        found = await dropped_work(self._folder, self._undo)
        self._found = {it.item.ref: it for it in found[:MOST_ROWS]}
        rows = [
            ListRow(key, _title(it), subtitle=f"{_time(it)} · {_subject(it)}")
            for key, it in self._found.items()
        ]
        self.choices.show_rows(with_rest(rows, len(found)), first := next(iter(self._found), ""))
        self._advice.say(_ADVICE if found else "")
        self._heading.setText("No dropped work is kept here")
        self._facts.clear()
        self._show(first)

    def _show(self, key: str) -> None:
        if work := self._found.get(key):
            self._chosen = key
            self._heading.setText(_title(work))
            place = well_formed(work.top.name)
            self._facts.setText(f"{_subject(work)}\n\n{work.item.id[:12]} in {place}, dropped {_time(work)}")


def _title(work: DroppedWork) -> str:
    return well_formed(f"{work.item.kind.capitalize()} {work.item.name}")


def _subject(work: DroppedWork) -> str:
    return shortened(well_formed(work.item.subject), 300)


def _time(work: DroppedWork) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(work.item.when))
