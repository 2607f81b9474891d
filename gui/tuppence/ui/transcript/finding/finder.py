"""Finding text in the chat: the bar, and the walk from hit to hit."""

import time
from collections.abc import Iterator

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QResizeEvent
from PySide6.QtWidgets import QApplication, QFrame, QWidget
from shiboken6 import isValid

from tuppence.ui.kit.escape import claims_escape
from tuppence.ui.kit.layouts import STRETCH, row
from tuppence.ui.kit.tasks import Timer
from tuppence.ui.kit.theme import styled
from tuppence.ui.kit.widgets import button, field, label
from tuppence.ui.transcript.finding.matches import Matches, span_of, spans_in
from tuppence.ui.transcript.model import Anchor, Point, TranscriptModel
from tuppence.ui.transcript.rows import Row
from tuppence.ui.transcript.scrolling.scroller import WORK_SECONDS, Scroller


class FindBar(QFrame):
    stepped = Signal(int)
    closed = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.box, self.count = field("Find in this chat"), label(tone="muted")
        self.box.setMaximumWidth(360)
        self.steps = (
            button("Previous", lambda: self.stepped.emit(-1), "flat"),
            button("Next", lambda: self.stepped.emit(1), "flat"),
        )
        close = button("Close", self.closed.emit, "flat", "muted")
        layout = row(self.box, self.count, STRETCH, *self.steps, close, margins=(24, 6, 14, 7))
        layout.setStretch(0, 100)
        self.setLayout(layout)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # so that typing goes on after a click on a button
        self.setFocusProxy(self.box)
        styled(self, "header").hide()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.stepped.emit(-1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)
        elif event.matches(QKeySequence.StandardKey.FindNext):
            self.stepped.emit(1)
        elif event.matches(QKeySequence.StandardKey.FindPrevious):
            self.stepped.emit(-1)
        else:
            event.ignore()


class Finder(Scroller):
    def __init__(self, parent: QWidget | None = None) -> None:
        self._bar: FindBar | None = None  # made when first wanted
        super().__init__(parent)
        self._matches = Matches(self._model)
        self._hit: Point | None = None
        self._scan: Iterator[None] | None = None
        self._scanned = 0  # how many messages the scan covers
        self._focus_before: QWidget | None = None
        self._scan_timer = Timer(self, 1, self._scan_on)

    def find(self, text: str = "", position: int | None = None) -> None:  # type: ignore[override]
        """Open the find bar. Given a text, look for it, first in the message at `position`."""
        bar = self._bar = self._bar or self._make_bar()
        if not self.isAncestorOf(focused := QApplication.focusWidget() or self):
            self._focus_before = focused
        was_open = not bar.isHidden()
        bar.show()
        self._place_bar()
        if position is not None:
            self.show_message(position)
        if text or not was_open:
            bar.box.setText(text or bar.box.text())
            self._begin(position)
        bar.box.selectAll()
        bar.box.setFocus()

    def rows_in_sight(self) -> list[Row]:
        return [widget.row for widget in self._column.shown.values()]

    def set_model(self, model: TranscriptModel) -> None:
        if model is not self._model:
            self._close()
        super().set_model(model)

    def _make_bar(self) -> FindBar:
        bar = FindBar(self)
        bar.box.textEdited.connect(lambda: self._begin(self._hit.place.entry if self._hit else None))
        bar.stepped.connect(self._step)
        bar.closed.connect(self._close)
        return bar

    def _place_bar(self) -> None:
        if bar := self._bar:
            height = 0 if bar.isHidden() else bar.sizeHint().height()
            bar.setGeometry(0, 0, self.viewport().width(), height)
            if self.viewportMargins().top() != height:
                self.setViewportMargins(0, height, 0, 0)

    def _close(self) -> None:
        if self._bar and not self._bar.isHidden():
            self._matches, self._hit, self._scan = Matches(self._model), None, None
            if self._bar.isAncestorOf(QApplication.focusWidget() or self):
                before = self._focus_before
                (before if before and isValid(before) and before.isVisible() else self).setFocus()
            self._bar.hide()
            self._place_bar()
            self._refresh()

    def _begin(self, origin: int | None) -> None:
        """Look outwards from `origin`, or from what is in sight, so that the nearest hit comes first."""
        assert self._bar
        if not self._matches.query:
            self._matches = Matches(self._model)
        if origin is None:
            origin = max((place.entry for place in self._column.shown), default=0)
        self._matches.look_for(self._bar.box.text())
        self._hit, self._scanned = None, len(self._model.messages) if self._matches.query else 0
        self._scan = self._scanning(sorted(range(self._scanned), key=lambda entry: abs(entry - origin)))
        self._scan_on()
        self._refresh()

    def _scanning(self, entries: list[int]) -> Iterator[None]:
        for entry in entries:
            yield from self._matches.count(entry)
            if self._hit is None and entry in self._matches.counts:
                self._show_hit(self._matches.within(entry)[0])
            yield

    def _scan_on(self) -> None:
        deadline = time.perf_counter() + WORK_SECONDS
        if self._scan and any(time.perf_counter() > deadline for _ in self._scan):
            self._scan_timer.start()
        else:
            self._scan = None
            self._scan_new_messages()
        self._show_count()

    def _scan_new_messages(self) -> None:
        count = len(self._model.messages)
        if self._matches.query and not self._scan and self._scanned < count:
            self._scan, self._scanned = self._scanning(list(range(self._scanned, count))), count
            self._scan_timer.start()

    def _show_count(self) -> None:
        assert self._bar
        if self._hit:
            total = sum(self._matches.counts.values())
            text = f"{self._matches.rank(self._hit):,} of {total:,}{'+' if self._scan else ''}"
        else:
            text = "" if not self._matches.query else "Looking…" if self._scan else "No matches"
        self._bar.count.setText(text)
        for step in self._bar.steps:
            step.setEnabled(self._hit is not None)

    def _step(self, step: int) -> None:
        if self._hit:
            self._show_hit(self._matches.beside(self._hit, step))
            self._show_count()

    def _show_hit(self, hit: Point) -> None:
        self._hit, place, model = hit, hit.place, self._model
        model.reveal(place)
        widget = self._column.widget(model, place)
        y = widget.y_of(span_of(widget.row, hit.offset, self._matches.query)[0])
        height = self.viewport().height()
        in_sight = self._column.shown.get(place) is widget and 0 <= widget.y() + y < height - 60
        self._go(Anchor(place, widget.y() if in_sight else height // 3 - y))

    def _show_selection(self) -> None:
        super()._show_selection()
        if not self._bar:
            return
        query, hit = self._matches.query, self._hit
        for place, widget in self._column.shown.items():
            current = span_of(widget.row, hit.offset, query) if hit and hit.place == place else None
            widget.mark(spans_in(widget.row, query) if query else (), current)
        self._scan_new_messages()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._place_bar()
        super().resizeEvent(event)

    def event(self, event: QEvent) -> bool:
        if self._bar and self._bar.isVisible() and claims_escape(event, self._close):
            return True
        return super().event(event)
