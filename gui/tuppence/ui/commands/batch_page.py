"""A batch: its progress, and each item's state, cost and transcript."""

import asyncio
from collections import Counter
from decimal import Decimal
from functools import reduce

from PySide6.QtCore import QPoint, Signal
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QProgressBar, QWidget

from tuppence.app.changes.undo import files_and_folders, summary
from tuppence.app.chats.registry import ChatRegistry
from tuppence.app.commands.batch import Batch
from tuppence.app.display.figures import cap_text, cost_text
from tuppence.app.runs.options import RunOptions
from tuppence.app.services.services import Services
from tuppence.core.events import Outcome, Status
from tuppence.core.ids import ChatId
from tuppence.core.text import shortened
from tuppence.core.usage import Cost, added
from tuppence.store.totals import Totals
from tuppence.ui.chat.dock.dock import Dock
from tuppence.ui.composer.mode_picker import ModePicker
from tuppence.ui.kit.icons import icon_text_button
from tuppence.ui.kit.layouts import STRETCH, column, page_header
from tuppence.ui.kit.pickers import Menu
from tuppence.ui.kit.row_list import ListRow, RowList
from tuppence.ui.kit.tasks import Timer, on_destroyed, spawn, spawned
from tuppence.ui.kit.theme import styled
from tuppence.ui.kit.widgets import ElidedLabel, Remark, hint, label
from tuppence.workspace.undo.reports import RecordedRun, RestoreReport

_STATES = {
    Outcome.DONE: ("done", "blue"),
    Outcome.FAILED: ("failed", "bad"),
    Outcome.STOPPED: ("stopped", "muted"),
    Outcome.ITERATION_LIMIT: ("paused at its limit", "accent"),
    Outcome.BUDGET: ("stopped at a cap", "accent"),
}
_WAITING, _WORKING, _QUEUED = ("waiting for you", "accent"), ("working", "good"), ("queued", "border")
_UNFINISHED, _UNDONE = ("not finished", "border"), ("undone", "muted")
_SETBACKS = {Status.STALLED: "no data: stalled", Status.RETRYING: "retrying"}
_ROWS_AT_ONCE = 500  # more would stall the window


class BatchPage(QWidget):
    item_chosen = Signal(str)  # its chat's id

    def __init__(self, services: Services, chats: ChatRegistry, batch: Batch) -> None:
        super().__init__()
        self._services, self._chats, self.batch = services, chats, batch
        self._costs: dict[str, Totals] = {}
        items = batch.plan.items
        self._varying = [
            name
            for it in items[:1]
            for name in it.values
            if any(other.values[name] != it.values[name] for other in items)
        ]
        self._rows = [ListRow(str(index), "") for index in range(len(items))]
        self._states = [_QUEUED] * len(items)
        self._stale = set(range(len(items)))
        self._undone: set[int] = set()
        self.bar, self.summary = QProgressBar(textVisible=False, maximum=len(self._rows)), label(wrap=True)
        self.bar.setAccessibleName("Progress")
        self.list = styled(RowList("Items"), "sheet")
        self.remark, self._dock = Remark("card"), Dock(services, chats, self)
        self._stop = icon_text_button("circle-stop", "Stop", batch.stop)
        self._retry = icon_text_button("rotate-cw", "Retry unfinished", self._retry_all)
        self._undo = icon_text_button("undo-2", "Undo all…", lambda: self._offer_undo(sorted(batch.items)))
        modes = ModePicker(batch.info.mode, "flat")
        modes.chosen.connect(batch.choose_mode)
        self.title = ElidedLabel(batch.info.title, "strong")
        header = page_header(self.title, STRETCH, modes, self._undo, self._retry, self._stop)
        advice = hint("Click an item to read or answer it. Its menu undoes it.", "small")
        parts = self.bar, self.summary, self.remark, self.list, advice, self._dock
        body = column(*parts, margins=(24, 20, 24, 16), spacing=12)
        self.setLayout(column(header, body, spacing=0))
        self.setFocusProxy(self.list)
        QShortcut("Ctrl+R", self, self._dock.focus_card)
        self._show_buttons()
        self.list.setLayoutMode(RowList.LayoutMode.Batched)
        self.list.setBatchSize(_ROWS_AT_ONCE)
        self.list.show_rows(self._rows)
        self.list.chosen.connect(self._open)
        self.list.menu_wanted.connect(self._offer_menu)
        self._redraw = Timer(self, 0, lambda: spawn(self, self._show(), self.remark.complain))
        on_destroyed(self, batch.listeners.listen(self._changed))
        self._redraw.start(0)
        spawn(self, self._find_undone(), self.remark.complain)

    async def _find_undone(self) -> None:
        """Ask the undo service, since an item can also be undone or redone from its own chat."""
        chats = await self._services.undo.undone_within(self.batch.info.id)
        for index, item in self.batch.items.items():
            if item.id in chats:
                self._undone.add(index)
                self._changed(index)

    def _changed(self, index: int) -> None:
        if index in self.batch.active:
            self._undone.discard(index)
        self._stale |= {index} if index >= 0 else set(range(len(self._rows)))
        if not self._redraw.isActive():
            self._redraw.start(250 + len(self._rows) // 10)  # the costs of a large batch take longer to sum

    async def _show(self) -> None:
        batch = self.batch
        self._costs = await self._services.reports.totals_within(batch.info.id)
        cost = await asyncio.to_thread(_cost_of, self._costs)
        for index in sorted(self._stale)[:_ROWS_AT_ONCE]:
            self._stale.remove(index)
            self._states[index] = self._state(index)
            self._rows[index] = self._row(index)
        self.list.viewport().update()  # replacing the rows would lose the selection and any click
        if self._stale and not self._redraw.isActive():
            self._redraw.start(0)
        states = Counter(self._states)
        limit = batch.allowance.limit
        facts = [f"{states[_STATES[Outcome.DONE]]:,} of {len(self._rows):,} done"]
        others = (it for outcome, it in _STATES.items() if outcome is not Outcome.DONE)
        facts += [f"{states[it]:,} {it[0]}" for it in (_WORKING, _WAITING, *others, _UNDONE) if states[it]]
        if cost:
            facts.append(
                cost_text(cost) + (f" of {cap_text(limit)}" if limit.is_finite() and cost.usd else "")
            )
        self.summary.setText(" · ".join(facts))
        self.bar.setValue(sum(states[it] for it in (_STATES[Outcome.DONE], _STATES[Outcome.FAILED], _UNDONE)))
        self._show_buttons()
        self._dock.show_requests(batch)

    def _show_buttons(self) -> None:
        self._stop.setVisible(bool(self.batch.run))
        self._retry.setVisible(not self.batch.run and bool(self.batch.unfinished()))
        self._undo.setVisible(not (self.batch.run or _WORKING in self._states))

    def _state(self, index: int) -> tuple[str, str]:
        batch = self.batch
        if index in batch.active or (index in batch.items and self._is_running(index)):
            return _WAITING if batch.needs_answer(index) else _WORKING
        if index in batch.waiting:
            return _QUEUED
        if index in self._undone and batch.outcome(index) is Outcome.DONE:
            return _UNDONE
        return _STATES[outcome] if (outcome := batch.outcome(index)) else _UNFINISHED

    def _is_running(self, index: int) -> bool:
        """Check the live runs too, since a crash can leave the stored flag set."""
        info = self.batch.items[index]
        return info.running and any(run.info.id == info.id for run in self._chats.runs)

    def _row(self, index: int) -> ListRow:
        batch, (state, dot) = self.batch, self._states[index]
        totals = self._costs.get(f"{batch.info.id}.{index}")
        has_failed = batch.outcome(index) is Outcome.FAILED
        was_turned_away = has_failed and totals and not (totals.input or totals.usd)
        cost = cost_text(totals.cost) if totals and not was_turned_away else ""
        name = ", ".join(batch.plan.items[index].values[option] for option in self._varying)
        name = self._services.masking.masker().masked(name)
        if (latest := batch.statuses.get(index)) and latest.status in _SETBACKS:
            state, name = _SETBACKS[latest.status], " – ".join(filter(None, (name, latest.detail)))
        if why := batch.problems.get(index) or batch.errors.get(index):
            name = f"{name} – {shortened(why, 400)}"
        detail = " · ".join(filter(None, (state, cost)))
        return ListRow(str(index), name, detail, dot=dot, tip=name, has_menu=index in batch.items)

    def _open(self, key: str) -> None:
        if info := self.batch.items.get(int(key)):
            self.item_chosen.emit(info.id)
        else:
            self.remark.say(
                "That item has not begun, so it has no transcript.", actions={"Dismiss": self.remark.hide}
            )

    def _retry_all(self) -> None:
        self.remark.hide()
        self.batch.start(RunOptions(), sum((totals.usd for totals in self._costs.values()), Decimal(0)))
        self._retry.hide()  # at once, or a double click would start it twice

    def _offer_menu(self, key: str, point: QPoint) -> None:
        index, menu = int(key), Menu(self)
        menu.add("Show transcript", lambda: self._open(key))
        can_undo = self._state(index) not in (_WORKING, _WAITING, _UNDONE)
        menu.add("Undo this item…", lambda: self._offer_undo([index])).setEnabled(can_undo)
        rightmost = self.window().geometry().right() - menu.sizeHint().width()
        menu.popup(QPoint(min(point.x(), rightmost), point.y()))

    @spawned
    async def _offer_undo(self, indices: list[int]) -> None:
        chats = [self.batch.items[index].id for index in indices]
        runs = {id: [run for run in await self._services.undo.runs(id) if not run.undone] for id in chats}
        every = [run for its in runs.values() for run in its]
        report = await self._services.undo.preview(every) if every else None
        if not (report and report.changed):
            self.remark.say(" ".join(["There is nothing to undo.", *(_left(report) if report else ())]))
            return
        names = ", ".join(item.name for item in report.changed[:12]) + ", …" * (len(report.changed) > 12)
        change = f"Undo will change {files_and_folders(report.changed)}: {names}."
        self.remark.confirm(
            " ".join([change, *_left(report), *report.git_notes, *report.notes]),
            "Undo",
            lambda: self._restore(runs),
        )

    @spawned
    async def _restore(self, runs: dict[ChatId, list[RecordedRun]]) -> None:
        self.remark.say("Restoring files…")
        report = await self.batch.undo(runs)
        self.remark.say(" ".join([summary(report), *_left(report)]), "bad" if report.left else "good")
        await self._find_undone()


def _cost_of(items: dict[str, Totals]) -> Cost | None:
    return reduce(added, (totals.cost for totals in items.values()), None)


def _left(report: RestoreReport) -> list[str]:
    return [f"{item.name} {item.words.rstrip('.')}, and is left." for item in report.left[:5]]
