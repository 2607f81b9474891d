"""The chats, by project."""

from datetime import date, timedelta
from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QFrame

from tuppence.app.application import Application
from tuppence.app.batch import Batch
from tuppence.app.figures import cost_text, dollars
from tuppence.core.events import Outcome
from tuppence.store.chats import ChatInfo
from tuppence.store.reports import Totals
from tuppence.ui.bridge import Bridge, OpenChat
from tuppence.ui.row_list import Row, RowList
from tuppence.ui.tasks import spawn
from tuppence.ui.widgets import STRETCH, button, column, label, row, styled

_SHOWN_PER_PROJECT = 8
_MORE = "more:"


class Sidebar(QFrame):
    new_chat_wanted = Signal()
    batch_wanted = Signal(ChatInfo)
    commands_wanted = Signal()
    usage_wanted = Signal()
    settings_wanted = Signal()

    def __init__(self, app: Application, bridge: Bridge) -> None:
        super().__init__()
        self._app, self._bridge = app, bridge
        self._chats: dict[str, ChatInfo] = {}
        self._costs: dict[str, Totals] = {}
        self._expanded: set[str] = set()
        self._selected = _top(bridge.current.chat.info)
        self.list = RowList("Chats")
        self.list.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        new = button("+ New chat", self.new_chat_wanted.emit, "wide")
        keys = QKeySequence("Ctrl+N").toString(QKeySequence.SequenceFormat.NativeText)
        new.setLayout(row(STRETCH, label(keys, tone="muted"), margins=(0, 0, 12, 0)))
        self._today = label(tone="muted")
        usage = button("Usage", self.usage_wanted.emit, "flat")
        usage.setLayout(row(STRETCH, self._today, margins=(0, 0, 8, 0)))
        self.footer = column(
            button("Commands", self.commands_wanted.emit, "flat"),
            usage,
            button("Settings", self.settings_wanted.emit, "flat"),
            spacing=4,
        )
        self.header = column()
        self.setLayout(column(new, self.header, self.list, self.footer, margins=(12, 14, 12, 14)))
        self.setFixedWidth(240)
        styled(self, "sidebar")
        # A fast run changes its row many times a frame.
        self._redraw = QTimer(self, singleShot=True, interval=30)
        self._redraw.timeout.connect(self._show)
        self._recount = QTimer(self, singleShot=True, interval=250)
        self._recount.timeout.connect(
            lambda: spawn(self, self._count(date.today() - timedelta(1)), lambda _: None)
        )
        bridge.spending_changed.connect(lambda: self._recount.isActive() or self._recount.start())
        self.list.chosen.connect(self._choose)
        bridge.switched.connect(lambda: self.select(_top(bridge.current.chat.info)))
        bridge.chat_changed.connect(lambda source: self._changed(source.chat.info))
        bridge.batch_changed.connect(self._batch_changed)

    async def load(self) -> None:
        stored = {info.id: info for info in await self._app.index.all()}
        opened = [it.chat.info for it in self._bridge.open.values() if it.chat.messages]
        opened += [batch.info for batch in self._app.batches.values()]
        self._chats = stored | {info.id: info for info in opened if not info.parent}
        await self._app.ledger.settle_the_dead()
        await self._count(date.min)

    async def _count(self, since: date) -> None:
        """Renew the costs of the chats that have had a call since then."""
        self._costs |= await self._app.reports.chat_totals(since)
        today = self._app.ledger.spending().today
        self._today.setText(f"{dollars(today, 2)} today" if today else "")
        self._show()

    def projects(self) -> dict[str, list[ChatInfo]]:
        """The most recently used first."""
        projects: dict[str, list[ChatInfo]] = {}
        for info in sorted(self._chats.values(), key=lambda info: -info.updated):
            projects.setdefault(info.project, []).append(info)
        return projects

    def select(self, id: str) -> None:
        self._selected = id
        self._show()

    def _batch_changed(self, batch: Batch) -> None:
        self._changed(batch.info)
        self._bridge.spending_changed.emit()

    def _changed(self, info: ChatInfo) -> None:
        if not info.parent:
            self._chats[info.id] = info
        if not self._redraw.isActive():
            self._redraw.start()

    def _choose(self, key: str) -> None:
        if key.startswith(_MORE):
            self._expanded.add(key.removeprefix(_MORE))
            self._show()
        elif self._chats[key].is_batch:
            self.batch_wanted.emit(self._chats[key])
        else:
            self._bridge.switch_to(self._app.open_chat(key))

    def _show(self) -> None:
        rows = []
        for project, chats in self.projects().items():
            everything = project in self._expanded
            shown = [
                info
                for rank, info in enumerate(chats)
                if everything or rank < _SHOWN_PER_PROJECT or info.id in self._bridge.open
            ]
            rows += [Row("", Path(project).name or project, tip=project), *map(self._row, shown)]
            if len(shown) < len(chats):
                rows.append(Row(_MORE + project, f"Show {len(chats) - len(shown):,} more", quiet=True))
        self.list.show_rows(rows, self._selected)

    def _row(self, info: ChatInfo) -> Row:
        batch = self._app.batches.get(info.id)
        dot, state = (
            _working(batch.is_waiting) if batch and batch.run else _state(self._bridge.open.get(info.id))
        )
        tip = f"{info.title}\n{state}" if state else info.title
        return Row(
            info.id,
            info.title,
            cost_text(self._costs.get(info.id, Totals()).cost, 2).replace("price unknown", "$?"),
            dot=dot,
            tip=tip,
        )


def _top(info: ChatInfo) -> str:
    return info.id.partition(".")[0]


def _working(is_waiting: bool) -> tuple[str, str]:
    return ("accent", "Waiting for you") if is_waiting else ("good", "Working")


def _state(opened: OpenChat | None) -> tuple[str, str]:
    if opened and opened.chat.run:
        return _working(opened.is_waiting)
    if opened and opened.unseen_outcome:
        return ("bad", "Failed") if opened.unseen_outcome is Outcome.FAILED else ("blue", "Ended")
    return "", ""
