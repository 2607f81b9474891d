"""The chats, by project."""

import asyncio
import os
from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QFrame

from tuppence.app.commands.batch import Batch
from tuppence.app.display.figures import cost_text, dollars
from tuppence.app.housekeeping import Housekeeping
from tuppence.app.services.services import Services
from tuppence.core.events import Outcome
from tuppence.core.ids import ChatId
from tuppence.store.chat_info import ChatInfo
from tuppence.store.keys import StateKey
from tuppence.store.totals import Totals
from tuppence.ui.kit.icons import icon_text_button
from tuppence.ui.kit.labels import day_text
from tuppence.ui.kit.layouts import STRETCH, column, row
from tuppence.ui.kit.menus import key_text
from tuppence.ui.kit.pickers import Menu
from tuppence.ui.kit.row_list import ListRow, RowList
from tuppence.ui.kit.tasks import Timer, spawn
from tuppence.ui.kit.theme import styled
from tuppence.ui.kit.widgets import label
from tuppence.ui.live.bridge import Bridge
from tuppence.ui.sidebar.chat_actions import ChatActions
from tuppence.ui.sidebar.marks import IN_A_COPY, Mark, Marks
from tuppence.ui.sidebar.notifier import Notifier

_SHOWN_PER_PROJECT = 8
_MORE_AT_ONCE = 200  # every listed row is made anew at each change
_MORE, _LOCATE, _PROJECT = "more:", "locate:", "project:"
_FOLDED = StateKey("folded-projects", dict[str, bool | None], {})  # merging None removes an entry


class Sidebar(QFrame):
    new_chat_wanted = Signal()
    new_chat_wanted_in = Signal(Path)
    chat_wanted = Signal(ChatInfo)
    commands_wanted = Signal()
    usage_wanted = Signal()
    settings_wanted = Signal()

    def __init__(self, services: Services, housekeeping: Housekeeping, bridge: Bridge) -> None:
        super().__init__()
        self._services, self._bridge = services, bridge
        self._chats: dict[str, ChatInfo] = {}
        self._costs: dict[str, Totals] = {}
        self._limits: dict[str, int] = {}  # for projects that show more chats than usual
        self._folded = {project for project, is_folded in services.state.get(_FOLDED).items() if is_folded}
        self._missing: set[str] = set()  # projects whose folder is gone
        self._marks = Marks(services, bridge)
        self._edits = 0
        self._selected = bridge.current.chat.info.top
        self.chat_actions = ChatActions(services, housekeeping, bridge, self)
        self.list = RowList("Chats", backdrop="panel")
        self.list.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        new = icon_text_button("square-pen", "New chat", self.new_chat_wanted.emit, "flat")
        new.setLayout(row(STRETCH, label(key_text("Ctrl+N"), tone="muted"), margins=(0, 0, 8, 0)))
        self._today = label(tone="muted")
        usage = icon_text_button("chart-column", "Usage", self.usage_wanted.emit, "flat")
        usage.setLayout(row(STRETCH, self._today, margins=(0, 0, 8, 0)))
        self.footer = column(
            icon_text_button("square-slash", "Commands", self.commands_wanted.emit, "flat"),
            usage,
            icon_text_button("settings", "Settings", self.settings_wanted.emit, "flat"),
            spacing=3,
        )
        self.header = column()
        parts = column(new, self.header, spacing=3), self.list, self.chat_actions.remark, self.footer
        self.setLayout(column(*parts, margins=(10, 12, 10, 12)))
        styled(self, "sidebar")
        # A fast run changes its row many times a frame.
        self._redraw = Timer(self, 30, self._show)
        self._recount = Timer(
            self, 250, lambda: spawn(self, self._count(date.today() - timedelta(1)), lambda _: None)
        )
        bridge.spending_changed.connect(self._recount.schedule)
        self.list.chosen.connect(self._choose)
        bridge.switched.connect(lambda: self.select(bridge.current.chat.info.top))
        bridge.chat_changed.connect(lambda source: self._changed(source.chat.info))
        bridge.batch_changed.connect(self._batch_changed)
        bridge.run_ended.connect(lambda source, ended: self._ended(source.chat.info, ended.outcome))
        self.list.add_wanted.connect(self._add_chat)
        self.list.menu_wanted.connect(self._open_menu)
        self.chat_actions.changed.connect(self._edited)
        self.chat_actions.removed.connect(partial(self._edited, is_gone=True))
        self.chat_actions.moved.connect(lambda: spawn(self, self.load()))
        self._add_keys(["F2"], self.chat_actions.rename)
        self._add_keys(["Del", "Ctrl+Backspace"], self.chat_actions.delete)
        Notifier(bridge, self, self._is_shown).clicked.connect(self._come_forward)

    def fill_chat_menu(self, menu: Menu, info: ChatInfo) -> None:
        self.chat_actions.fill_menu(menu, info)
        if info.project in self._missing:
            menu.add("Locate folder…", partial(self.chat_actions.locate, info.project))

    async def load(self) -> None:
        edits = None
        while edits != self._edits:  # or a chat deleted meanwhile would come back
            edits, stored = self._edits, {info.id: info for info in await self._services.index.all()}
        opened = [it.chat.info for it in self._bridge.open.values() if it.chat.messages]
        opened += [batch.info for batch in self._bridge.batches]
        for info in opened:
            if latest := stored.get(info.id):  # another window may have changed these
                info.title, info.pinned = latest.title or info.title, latest.pinned
        self._chats = stored | {info.id: info for info in opened if not info.parent}
        self._marks.load()
        self._marks.note_read(self._selected)
        await self._services.ledger.record_crashed_calls()
        await self._count(date.min)
        projects = {info.project for info in self._chats.values()}
        self._missing = await asyncio.to_thread(lambda: {it for it in projects if not os.path.isdir(it)})
        self._show()

    async def _count(self, since: date) -> None:
        """Renew the costs of the chats that have had a call since then."""
        self._costs |= await self._services.reports.chat_totals(since)
        today = self._services.ledger.spending().today
        self._today.setText(f"{dollars(today, 2)} today" if today else "")
        self._show()

    def projects(self) -> dict[str, list[ChatInfo]]:
        """Each project's chats, the most recently used first."""
        projects: dict[str, list[ChatInfo]] = {}
        for info in sorted(self._chats.values(), key=lambda info: -info.updated):
            projects.setdefault(info.project, []).append(info)
        return projects

    def select(self, id: ChatId) -> None:
        self._selected = id
        self._marks.note_read(id)
        self.list.show_rows(self._rows(), id)

    def _add_keys(self, keys: list[str], act: Callable[[ChatInfo], object]) -> None:
        shortcut = QShortcut(self.list)
        shortcut.setKeys([QKeySequence(it) for it in keys])
        shortcut.setContext(Qt.ShortcutContext.WidgetShortcut)
        shortcut.setAutoRepeat(False)
        shortcut.activated.connect(lambda: (info := self._chats.get(self.list.current_key)) and act(info))

    def _open_menu(self, id: str, point: QPoint) -> None:
        menu = Menu(self)
        if info := self._chats.get(id):
            self.fill_chat_menu(menu, info)
        else:
            menu.add("New chat in this project", partial(self._add_chat, id))
        menu.popup(point)

    def _add_chat(self, key: str) -> None:
        project = key.removeprefix(_PROJECT)
        self._fold(project, False)
        if project not in self._missing:  # or else unfolding has shown what to do
            self.new_chat_wanted_in.emit(Path(project))

    def _fold(self, project: str, folded: bool) -> None:
        (self._folded.add if folded else self._folded.discard)(project)
        change: dict[str, bool | None] = {project: folded or None}
        self._services.state.merge(_FOLDED, change)
        self._limits.pop(project, None)
        self._show()

    def _is_shown(self, info: ChatInfo) -> bool:
        return info.top == self._selected and (info.is_batch or info.id == self._bridge.current.chat.info.id)

    def _come_forward(self, id: str) -> None:
        window = self.window()
        window.setWindowState(window.windowState() & ~Qt.WindowState.WindowMinimized)
        window.raise_()
        window.activateWindow()
        self._choose(id)

    def _edited(self, info: ChatInfo, is_gone: bool = False) -> None:
        self._edits += 1
        if is_gone:
            keys = [it.key for it in self.list.rows if it.has_menu]
            if info.id == self.list.current_key:  # or a second Delete would hit the chat on show
                at = keys.index(info.id)
                neighbours = keys[at + 1 :] or keys[:at][::-1] or [""]
                self.list.setCurrentIndex(self.list.index_of(neighbours[0]))
            self._chats.pop(info.id, None)
            self._marks.note_read(info.id)
        else:
            self._chats[info.id] = info
        self._show()

    def _ended(self, info: ChatInfo, outcome: Outcome) -> None:
        if not info.parent and info.id != self._selected:
            self._marks.note_unread(info.id, outcome)

    def _batch_changed(self, batch: Batch) -> None:
        if not batch.run:
            failed = Outcome.FAILED in map(batch.outcome, batch.unfinished())
            self._ended(batch.info, Outcome.FAILED if failed else Outcome.DONE)
        self._changed(batch.info)
        self._bridge.spending_changed.emit()

    def _changed(self, info: ChatInfo) -> None:
        if not info.parent:
            self._chats[info.id] = info
        self._redraw.schedule()

    def _choose(self, key: str) -> None:
        if key.startswith(_MORE):
            project = key.removeprefix(_MORE)
            self._limits[project] = self._limits.get(project, _SHOWN_PER_PROJECT) + _MORE_AT_ONCE
            self._show()
        elif key.startswith(_PROJECT):
            project = key.removeprefix(_PROJECT)
            self._fold(project, project not in self._folded)
        elif key.startswith(_LOCATE):
            self.chat_actions.locate(key.removeprefix(_LOCATE))
        elif not (info := self._bridge.batches.info_of(ChatId(key))):  # another window deleted it
            spawn(self, self.load())
        else:
            self.chat_wanted.emit(info)

    def _show(self) -> None:
        """Keep the keyboard's row selected, so that a key never acts on the wrong chat."""
        rows, key = self._rows(), self.list.current_key
        stays = key and self.list.hasFocus() and any(it.key == key for it in rows)
        self.list.show_rows(rows, key if stays else self._selected)

    def _rows(self) -> list[ListRow]:
        marks = self._marks.current()
        pinned = sorted((info for info in self._chats.values() if info.pinned), key=lambda info: info.pinned)
        rows = [ListRow("", "Pinned"), *(self._row(it, marks) for it in pinned)] if pinned else []
        for project, chats in self.projects().items():
            rows += self._project_rows(project, [info for info in chats if not info.pinned], marks)
        return rows

    def _project_rows(self, project: str, chats: list[ChatInfo], marks: dict[str, Mark]) -> list[ListRow]:
        if not chats and project not in self._missing:
            return []
        heading = ListRow(_PROJECT + project, Path(project).name or project, tip=project, folded=False)
        if project in self._folded:
            _, icon, tone, words = max((marks[it.id] for it in chats if it.id in marks), default=Mark())
            return [replace(heading, detail=f"{len(chats):,}", folded=True, icon=icon, dot=tone, state=words)]
        rows = [heading]
        if project in self._missing:
            tip = f"{project} was moved, renamed or deleted."
            rows.append(
                ListRow(_LOCATE + project, "Locate folder…", "missing", dot="bad", icon="folder-x", tip=tip)
            )
        limit = self._limits.get(project, _SHOWN_PER_PROJECT)
        shown = chats[:limit] + [it for it in chats[limit:] if it.id in self._bridge.open or it.id in marks]
        rows += (self._row(it, marks) for it in shown)
        if hidden := len(chats) - len(shown):
            rows.append(ListRow(_MORE + project, f"Show {min(hidden, _MORE_AT_ONCE):,} more", quiet=True))
        return rows

    def _row(self, info: ChatInfo, marks: dict[str, Mark]) -> ListRow:
        _, icon, tone, words = marks.get(info.id, IN_A_COPY if info.folder else Mark())
        used = f"Last used {day_text(info.updated)}" if info.updated else ""
        cost = cost_text(self._costs.get(info.id, Totals()).cost, 2).replace("price unknown", "$?")
        tip = "\n".join(filter(None, (info.title, info.project if info.pinned else "", words or used)))
        return ListRow(info.id, info.title, cost, dot=tone, icon=icon, state=words, tip=tip, has_menu=True)
