"""A batch: its progress, and each item's state, cost and transcript."""

from collections import Counter
from decimal import Decimal
from functools import reduce

from PySide6.QtCore import QPoint, Qt, QTimer, Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from tuppence.app.application import Application
from tuppence.app.batch import Batch
from tuppence.app.figures import cap_text, cost_text
from tuppence.app.run_options import RunOptions
from tuppence.app.undo import summary
from tuppence.core.events import Outcome
from tuppence.core.text import counted
from tuppence.core.usage import added
from tuppence.store.reports import Totals
from tuppence.ui.question_card import QuestionCard
from tuppence.ui.row_list import Row, RowList
from tuppence.ui.tasks import spawn
from tuppence.ui.widgets import STRETCH, ElidedLabel, Menu, Remark, button, column, frame, label, row, styled
from tuppence.workspace.undo.history import Report
from tuppence.workspace.undo.journal import Run

_STATES = {
    Outcome.DONE: ("done", "blue"),
    Outcome.FAILED: ("failed", "bad"),
    Outcome.STOPPED: ("stopped", "muted"),
    Outcome.ITERATION_LIMIT: ("paused at its limit", "accent"),
    Outcome.BUDGET: ("stopped at a cap", "accent"),
}


class BatchPage(QWidget):
    item_chosen = Signal(str)  # its chat's id

    def __init__(self, app: Application, batch: Batch) -> None:
        super().__init__()
        self._app, self.batch = app, batch
        self._costs: dict[str, Totals] = {}
        self._rows = [self._row(index) for index in range(len(batch.plan.items))]
        self._stale: set[int] = set(range(len(self._rows)))
        self.bar, self.summary = QProgressBar(textVisible=False, maximum=len(self._rows)), label(wrap=True)
        self.bar.setAccessibleName("Progress")
        self.list, self.remark, self._card = styled(RowList("Items"), "card"), Remark(), QuestionCard(app)
        self._stop = button("Stop", batch.stop)
        self._retry = button("Retry unfinished", self._retry_all)
        self._undo = button("Undo all…", lambda: self._offer_undo(sorted(batch.items)))
        tools = row(
            ElidedLabel(batch.info.title, "strong"),
            STRETCH,
            self._undo,
            self._retry,
            self._stop,
            margins=(24, 10, 24, 10),
        )
        hint = label("Click an item for its transcript, or right-click to undo it.", "small", "muted")
        body = column(
            self.bar,
            self.summary,
            self._card,
            self.remark,
            self.list,
            hint,
            margins=(24, 20, 24, 16),
            spacing=12,
        )
        self.setLayout(column(frame(tools, "header"), body, spacing=0))
        self.list.chosen.connect(self._open)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.list.customContextMenuRequested.connect(self._offer_menu)
        self._redraw = QTimer(self, singleShot=True, interval=100)
        self._redraw.timeout.connect(lambda: spawn(self, self._show(), self.remark.complain))
        batch.listeners.append(self._changed)
        self.destroyed.connect(lambda _=None, listener=self._changed: batch.listeners.remove(listener))
        self._redraw.start(0)

    def _changed(self, index: int) -> None:
        self._stale |= {index} if index >= 0 else set(range(len(self._rows)))
        if not self._redraw.isActive():
            self._redraw.start(100)

    async def _show(self) -> None:
        batch = self.batch
        self._costs = await self._app.reports.totals_within(batch.info.id)
        for index in self._stale:
            self._rows[index] = self._row(index)
        self._stale = set()
        self.list.show_rows(self._rows.copy())
        outcomes = Counter(
            batch.outcome(index)
            for index in range(len(self._rows))
            if index not in batch.active and index not in batch.waiting
        )
        cost, limit = (
            reduce(added, (totals.cost for totals in self._costs.values()), None),
            batch.allowance.limit,
        )
        facts = [f"{outcomes[Outcome.DONE]:,} of {len(self._rows):,} done"]
        facts += [
            f"{count:,} {_STATES[it][0]}" for it, count in outcomes.items() if it and it is not Outcome.DONE
        ]
        facts += (
            [cost_text(cost) + (f" of {cap_text(limit)}" if limit.is_finite() and cost.usd else "")]
            if cost
            else []
        )
        self.summary.setText(" · ".join(facts))
        self.bar.setValue(outcomes.total() - outcomes[None])
        self._stop.setVisible(bool(batch.run))
        self._retry.setVisible(not batch.run and outcomes[Outcome.DONE] < len(self._rows))
        self._undo.setVisible(not batch.run)
        self._card.show_question(batch)

    def _row(self, index: int) -> Row:
        batch, item = self.batch, self.batch.plan.items[index]
        if (chat := batch.active.get(index)) and chat.run:
            state, dot = (
                ("waiting for you", "accent")
                if chat.run.answers or chat.run.question
                else ("working", "good")
            )
        elif index in batch.waiting:
            state, dot = "queued", "border"
        else:
            state, dot = _STATES[outcome] if (outcome := batch.outcome(index)) else ("not finished", "border")
        cost = (
            cost_text(self._costs.get(batch.items[index].id, Totals()).cost) if index in batch.items else ""
        )
        name = ", ".join(item.values.values())
        return Row(
            str(index),
            name,
            " · ".join(filter(None, (state, cost))),
            dot=dot,
            tip=batch.problems.get(index, name),
        )

    def _open(self, key: str) -> None:
        if info := self.batch.items.get(int(key)):
            self.item_chosen.emit(info.id)

    def _retry_all(self) -> None:
        self.remark.hide()
        self.batch.start(RunOptions(), sum((totals.usd for totals in self._costs.values()), Decimal(0)))

    def _offer_menu(self, point: QPoint) -> None:
        key = self.list.key_at(point)
        if key and int(key) in self.batch.items:
            menu = Menu(self)
            menu.add("Show transcript", lambda: self._open(key))
            menu.add("Undo this item…", lambda: self._offer_undo([int(key)])).setEnabled(
                int(key) not in self.batch.active
            )
            menu.popup(self.list.viewport().mapToGlobal(point))

    def _offer_undo(self, indices: list[int]) -> None:
        async def offer() -> None:
            chats = [self.batch.items[index].id for index in indices]
            runs = {id: [run for run in await self._app.undo.runs(id) if not run.undone] for id in chats}
            every = [run for its in runs.values() for run in its]
            report = await self._app.undo.preview(every) if every else None
            if not (report and report.changed):
                self.remark.say(" ".join(["There is nothing to undo.", *(_left(report) if report else ())]))
                return
            names = ", ".join(item.name for item in report.changed[:12]) + ", …" * (len(report.changed) > 12)
            text = " ".join(
                [
                    f"Undo will change {counted(len(report.changed), 'file')}: {names}.",
                    *_left(report),
                    *report.notes,
                ]
            )
            self.remark.say(
                text,
                "",
                {"Undo": lambda: spawn(self, undo(runs), self.remark.complain), "Keep": self.remark.hide},
            )

        async def undo(runs: dict[str, list[Run]]) -> None:
            self.remark.say("Restoring files…")
            report = await self.batch.undo(runs)
            self.remark.say(" ".join([summary(report), *_left(report)]), "bad" if report.left else "good")

        spawn(self, offer(), self.remark.complain)


def _left(report: Report) -> list[str]:
    return [f"{item.name} {item.words.rstrip('.')}, and is left." for item in report.left[:5]]
