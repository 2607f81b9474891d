"""Shows what undoing or redoing a run would do, and does it."""

import asyncio
from collections.abc import Coroutine
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QApplication, QWidget

from tuppence.app.changes.undo import UndoService, describe, files_and_folders, summary
from tuppence.app.chats.chat import Chat
from tuppence.ui.kit.layouts import STRETCH, column, row
from tuppence.ui.kit.list_dialog import MOST_ROWS, ListDialog, with_rest
from tuppence.ui.kit.row_list import ListRow, RowList
from tuppence.ui.kit.tasks import Latest
from tuppence.ui.kit.theme import styled
from tuppence.ui.kit.widgets import Remark, button, label
from tuppence.workspace.undo.reports import Item, RecordedRun

_ASKED_FOR = "asked for"


class UndoDialog(ListDialog):
    def __init__(self, undo: UndoService, chat: Chat, parent: QWidget, span: range = range(0)) -> None:
        """It begins with the run of the messages in `span`. A run that was steered has several records."""
        super().__init__("Undo a run", "Runs", parent)
        self._undo, self._chat, self._span = undo, chat, span
        self._runs: dict[str, list[RecordedRun]] = {}
        self._chosen, self._redo = _ASKED_FOR, False
        self._items: list[Item] = []  # the files and folders that can be ticked
        self._left: list[Item] = []
        self._unticked: set[str] = set()
        self._work = Latest(self, self._complain)
        self._heading, self._files = label(kind="title", wrap=True), RowList("Files", two_lines=True)
        self._notes, self._outcome = Remark(), Remark()
        self._go = button("Undo", lambda: self._start(self._restore()), "primary")
        self._other_way = button("", lambda: self._start(self._preview(not self._redo)), "link")
        self._all = button("", self._tick_all, "link")
        buttons = row(
            row(self._all, self._other_way, spacing=24), STRETCH, button("Close", self.reject), self._go
        )
        detail = column(self._heading, self._outcome, styled(self._files, "sheet"), self._notes, spacing=12)
        self.lay_out(detail, buttons, QSize(860, 540))
        self.choices.chosen.connect(self._choose)
        self._files.chosen.connect(self._tick)
        self._start(self._load())

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        self._go.setEnabled(False)
        self._files.setEnabled(False)
        self._all.hide()
        self._other_way.hide()
        self._outcome.hide()
        self._work.start(work)

    def _choose(self, key: str) -> None:
        self._chosen = key
        self._start(self._load())

    def _complain(self, error: Exception) -> None:
        self._heading.setText("Nothing was changed")
        self._outcome.complain(error)

    async def _load(self) -> None:
        if under_way := self._chat.run:
            self._heading.setText("Waiting for the run to end…")
            self._notes.say(
                "Files cannot be restored while it works. To undo sooner, close this and stop it."
            )
            await asyncio.wait([under_way.task])
        self._notes.hide()
        self._runs = {}
        for run in await self._undo.runs(self._chat.info.id):
            self._runs.setdefault(_ASKED_FOR if run.position in self._span else str(run.id), []).append(run)
        rows = [
            ListRow(key, run.title, subtitle=describe(run), tip=run.title, quiet=run.undone or run.expired)
            for key, (run, *_) in reversed(self._runs.items())
        ]
        if not rows:
            self._heading.setText("This chat has changed no files")
            return
        if self._chosen not in self._runs:
            self._chosen = next((it for it in rows if not it.quiet), rows[0]).key
        self.choices.show_rows(rows, self._chosen)
        await self._preview(all(run.undone for run in self._runs[self._chosen]))

    async def _preview(self, redo: bool) -> None:
        self._redo = redo
        self._heading.setText("Comparing files…")
        self._go.setText("Redo" if redo else "Undo")
        self._files.show_rows([])
        self._notes.hide()
        preview = partial(self._undo.preview, self._runs[self._chosen])
        report = await preview(redo=redo)
        on_request = [it for it in report.left if it.on_request]
        self._items, self._left = on_request + report.changed, [it for it in report.left if not it.on_request]
        self._unticked = {it.name for it in on_request}
        self._show_files()
        self._files.setEnabled(True)
        self._notes.say("\n".join(report.git_notes + report.notes))
        # A run that was undone in part can go either way.
        self._other_way.setText("Undo the rest" if redo else "Redo the rest")
        self._other_way.setVisible(bool((await preview(redo=not redo)).changed))

    def _tick(self, name: str) -> None:
        """Ticking or unticking a folder does the same to everything in it."""
        if any(it.name == name for it in self._items):
            names = {
                it.name
                for it in self._items
                if it.name == name or (name[-1] == "/" and it.name.startswith(name))
            }
            above = {f"{parent}/" for parent in PurePosixPath(name).parents}
            self._unticked = (
                self._unticked - names - above if names & self._unticked else self._unticked | names
            )
            self._show_files(name)

    def _tick_all(self) -> None:
        self._unticked = set() if self._unticked else {it.name for it in self._items}
        self._show_files()

    def _ticked(self) -> list[Item]:
        """A folder counts only if all its contents are ticked. Undo adds the folders that files need."""
        split = {parent for name in self._unticked for parent in PurePosixPath(name).parents}
        ticked = (it for it in self._items if it.name not in self._unticked)
        return [it for it in ticked if not (split and PurePosixPath(it.name) in split)]

    def _paths(self) -> list[str]:
        """The paths to restore. An empty list means the whole run."""
        is_whole = self._unticked == {it.name for it in self._items if it.on_request}
        return [] if is_whole else [it.name for it in self._ticked()]

    def _show_files(self, current: str = "") -> None:
        ticked, verb = self._ticked(), self._go.text()
        heading = (
            f"{verb} will change {files_and_folders(ticked)}" if ticked else f"Nothing to {verb.lower()}"
        )
        left = len(self._left) + len(self._items) - len(ticked)
        self._heading.setText(f"{heading}. {left:,} will be left" if left else heading)
        rows = [
            ListRow(it.name, it.name, "Left", f"It {it.words}", tip=it.name, quiet=True)
            for it in self._left[:MOST_ROWS]
        ]
        names = {it.name for it in ticked}
        for it in self._items[: MOST_ROWS - len(rows)]:
            words = f"It {it.words}" if it.on_request else it.words[0].upper() + it.words[1:]
            rows.append(ListRow(it.name, it.name, subtitle=words, tip=it.name, ticked=it.name in names))
        self._files.show_rows(with_rest(rows, len(self._left) + len(self._items)), current)
        self._all.setText("Tick all" if self._unticked else "Untick all")
        self._all.setVisible(len(self._items) > 1)
        self._go.setEnabled(bool(ticked))

    async def _restore(self) -> None:
        self._heading.setText("Restoring files…")
        report = await self._chat.restore(self._runs[self._chosen], redo=self._redo, paths=self._paths())
        left = "".join(f"\n{item.name} {item.words}" for item in report.left[:5])
        self._outcome.say(summary(report) + left, "bad" if left else "good")
        # The button is about to switch between Undo and Redo, so wait out a double click.
        await asyncio.sleep(QApplication.doubleClickInterval() / 1000)
        await self._load()
