"""Scrolls the transcript, and updates the rows in sight between frames."""

import time
from collections.abc import Iterator

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QKeyEvent, QResizeEvent, QShowEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractScrollArea, QAbstractSlider, QApplication, QFrame, QWidget

from tuppence.ui.kit.viewports import replace_viewport
from tuppence.ui.transcript.markup.highlight import GLANCE_MS
from tuppence.ui.transcript.model import Anchor, TranscriptModel
from tuppence.ui.transcript.rows import Place
from tuppence.ui.transcript.scrolling.column import Column
from tuppence.ui.transcript.scrolling.copying import span_in
from tuppence.ui.transcript.scrolling.scale import Scale
from tuppence.ui.transcript.sections import Section
from tuppence.ui.transcript.widgets.controls import Button
from tuppence.ui.transcript.widgets.documents import RowTheme, ask_for_colours

_FRAME_MS = 16
_STEP_MS = 50  # between frames that show new messages, which nobody could read any faster
_LATEST_MS = 48  # by when a frame shows, even if its rows are not ready
_QUIET_MS = 6  # after the user has moved the rows, for the window to paint them
WORK_SECONDS = 0.002
_START = Anchor(Place(0, 0, 0), 0)
_Action = QAbstractSlider.SliderAction


def _ms_since(moment: float) -> int:
    return round(1000 * (time.perf_counter() - moment))


class Scroller(QAbstractScrollArea):
    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._model = TranscriptModel(())
        self._model.changed.connect(self._follow_model)
        self._scale = Scale(self._model)
        self._column = Column(self, replace_viewport(self), self._act)
        self._holding = False  # the mouse is down on the text, which must not move under it
        self._syncing = False
        self._was_dragged = self._gave_way = False
        self._work: Iterator[None] | None = None
        self._frame: Iterator[int] | None = None  # the next one, while it is being made ready
        self._messages_shown = 0
        self._stepped = self._refreshed = 0.0  # when a frame last showed new messages, and when any did
        self._timer = QTimer(self, singleShot=True)
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self._jump = Button(self, "↓  Jump to latest", lambda: self._leap(None))
        self._jump.hide()
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        bar = self.verticalScrollBar()
        bar.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)  # Qt's own runs a nested event loop
        bar.actionTriggered.connect(self._bar_pressed)
        bar.valueChanged.connect(self._bar_moved)
        bar.sliderReleased.connect(self._schedule)

    def set_model(self, model: TranscriptModel) -> None:
        self._model.changed.disconnect(self._follow_model)
        self._model, self._scale = model, Scale(model)
        model.changed.connect(self._follow_model)
        self._frame = None
        self._column.clear()
        self._refresh()

    def show_message(self, index: int) -> None:
        """Scroll so that it, or the first message after it that shows anything, is at the top."""
        place = self._model.after(Place(index, 0, -1))
        self._go(place and Anchor(place, 0))

    def _act(self, place: Place, value: object) -> None:
        """A row's control was used."""
        raise NotImplementedError

    def _follow_model(self) -> None:
        if not self._timer.isActive():
            self._timer.start(max(_FRAME_MS, _STEP_MS - _ms_since(self._stepped)))

    def _schedule(self) -> None:
        if not self._timer.isActive():
            self._timer.start(_FRAME_MS)

    def _busy_sections(self) -> list[Section]:
        """Unfinished sections in sight or in the newest entries, which may have no rows yet."""
        model = self._model
        entries = {place.entry for place in self._column.shown if place.entry < len(model)}
        entries.update(range(max(0, len(model.messages) - 1), len(model)))
        return [section for entry in sorted(entries) for section in model.entry(entry) if section.busy]

    def _tick(self) -> None:
        # Input that waited for the window to be painted goes first, but never twice in a row.
        self._gave_way, self._was_dragged = self._was_dragged and not self._gave_way, False
        if self._gave_way:
            self._timer.start(1)
            return
        frame, self._frame = self._frame or self._next_frame(), None
        if (pause := next(frame, None)) is not None:
            self._frame = frame
            self._timer.start(pause)

    def _next_frame(self) -> Iterator[int]:
        """Parse, make the new rows, and show them. Each pause, in milliseconds, lets input and painting go first."""
        if self._column.width != self._column.room:  # wrapping is enough for one turn
            self._rewrap()
            yield 1
        began = time.perf_counter()
        while (is_behind := self._parse_on() | self._work_on()) and _ms_since(began) < _FRAME_MS:
            yield 1
        if _ms_since(began):
            yield 1
        while _ms_since(began) < _LATEST_MS and self._prepare_on():
            yield 1
        if self._awaits_colours():
            yield GLANCE_MS
        elif _ms_since(began):
            yield 1
        if (left := _QUIET_MS - _ms_since(self._refreshed)) > 0:
            yield left
        self._rewrap()
        if self._messages_shown != (count := len(self._model.messages)):
            self._messages_shown, self._stepped = count, time.perf_counter()
        if is_behind or self._work:  # work may have begun during one of the pauses
            self._timer.start(1)

    def _prepare_on(self) -> bool:
        return self.isVisible() and not self._column.prepare(self._model, WORK_SECONDS)

    def _awaits_colours(self) -> bool:
        """Whether the last row is code that has grown. Writing it now would block on the lexer."""
        last = self._model.last() if self.isVisible() else None
        return last is not None and last in self._column.shown and ask_for_colours(self._model.row(last))

    def _parse_on(self) -> bool:
        """Give the unfinished sections a slice of time. Return whether they need more."""
        deadline = time.perf_counter() + WORK_SECONDS
        for section in self._busy_sections() if self.isVisible() else ():
            while section.busy and section.step():
                if section.busy and time.perf_counter() > deadline:
                    return True
        return False

    def _work_on(self) -> bool:
        """Give the background work a slice of time. Return whether it needs more."""
        deadline = time.perf_counter() + WORK_SECONDS
        for _ in self._work or ():
            if time.perf_counter() > deadline:
                return True
        self._work = None
        return False

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        model, column = self._model, self._column
        self._refit_top_row()
        column.lay_out(model, model.anchor)
        model.anchor = None if column.at_end and not self._holding else column.top()
        self._show_selection()
        self._sync_bar()
        self._sync_jump()
        self._refreshed = time.perf_counter()
        if self._busy_sections() or any(widget.is_waiting() for widget in column.shown.values()):
            self._schedule()

    def _show_selection(self) -> None:
        ends = self._model.selection
        for place, widget in self._column.shown.items():
            widget.select(span_in(place, *sorted(ends)) if ends else None)

    def _sync_jump(self) -> None:
        self._jump.adjustSize()
        self._jump.move((self.width() - self._jump.width()) // 2, self.height() - self._jump.height() - 10)
        wanted = not self._column.at_end
        if not wanted and self._jump.hasFocus():
            self.setFocus()
        self._jump.setVisible(wanted)

    def _go(self, anchor: Anchor | None) -> None:
        self._model.anchor = anchor
        self._refresh()

    def _leap(self, anchor: Anchor | None) -> None:
        """Go where every row may be new. The old rows stay until the new ones are ready."""
        self._model.anchor, self._frame = anchor, None
        self._timer.start(0)

    def _scroll(self, pixels: float) -> None:
        if pixels >= 0 and not self._model.anchor:
            return  # or text that is not shown yet would leave the view short of the end
        if not (self._model.anchor or self._column.at_end):  # a leap to the end is under way
            self._refresh()
        if top := self._model.anchor or self._column.top():
            self._go(Anchor(top.place, top.y - pixels))

    def _page(self) -> int:
        return max(self._column.theme.line, self.viewport().height() - 2 * self._column.theme.line)

    def _sync_bar(self) -> None:
        bar, column = self.verticalScrollBar(), self._column
        if bar.isSliderDown():  # do not rescale while the user drags it
            return
        self._scale.learn(column.shown)
        top, height = column.top(), self.viewport().height()
        value = 0 if column.at_start or top is None else max(1, self._scale.position(top))
        self._syncing = True
        end = value if column.at_end else max(value + 1, self._scale.total() + column.bottom_margin - height)
        bar.setRange(0, end)
        bar.setPageStep(height)
        bar.setSingleStep(column.theme.line)
        bar.setValue(value)
        self._syncing = False

    def _bar_pressed(self, action: int) -> None:
        """Scroll by real pixels, since the bar's own steps use estimated heights."""
        line, page = self._column.theme.line, self._page()
        steps = {
            _Action.SliderSingleStepAdd: line,
            _Action.SliderSingleStepSub: -line,
            _Action.SliderPageStepAdd: page,
            _Action.SliderPageStepSub: -page,
        }
        if pixels := steps.get(_Action(action)):
            self._scroll(pixels)

    def _bar_moved(self, value: int) -> None:
        if self._syncing:
            return
        place, share = self._scale.locate(value)
        if value == 0 or place is None:
            self._go(_START)
        elif value == self.verticalScrollBar().maximum():
            self._go(None)
        else:
            self._go(Anchor(place, -share * self._column.widget(self._model, place).height()))

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        """The rows are moved by the layout, not by the bar."""

    def wheelEvent(self, event: QWheelEvent) -> None:
        lines = event.angleDelta().y() / 120 * QApplication.wheelScrollLines()
        # X11 reports a pixel delta that depends on the driver, and Qt advises against using it.
        exact = QApplication.platformName() != "xcb" and event.pixelDelta().y()
        self._scroll(-(exact or lines * self._column.theme.line))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        line, page = 2 * self._column.theme.line, self._page()
        steps = {
            Qt.Key.Key_Up: -line,
            Qt.Key.Key_Down: line,
            Qt.Key.Key_PageUp: -page,
            Qt.Key.Key_PageDown: page,
        }
        key = Qt.Key(event.key())
        if key in steps:
            self._scroll(steps[key])
        elif key in (Qt.Key.Key_Home, Qt.Key.Key_End):
            self._leap(_START if key == Qt.Key.Key_Home else None)
        else:
            event.ignore()

    def _rewrap(self) -> None:
        """Give the rows the width that the view has room for, and show them."""
        self._column.width = self._column.room
        self._refresh()

    def _refit_top_row(self) -> None:
        """At a new width or zoom, the same share of it stays above the view."""
        column, anchor = self._column, self._model.anchor
        if anchor and anchor.y < 0 and (widget := column.shown.get(anchor.place)):
            before = widget.height()
            widget.present(widget.row, column.theme, column.width)
            self._model.anchor = Anchor(anchor.place, anchor.y * widget.height() / before)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """The whole window is about to be painted, so a drag's small step leaves the text to the next frame."""
        column, growth = self._column, event.size() - event.oldSize()
        if not growth.width() or abs(column.room - column.width) >= column.slack:
            self._rewrap()
            return
        if growth.height():
            self._refresh()
        else:
            column.centre()
            self._sync_jump()
        self._was_dragged = True
        self._schedule()

    def showEvent(self, event: QShowEvent) -> None:
        self._rewrap()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() in (QEvent.Type.PaletteChange, QEvent.Type.FontChange, QEvent.Type.StyleChange):
            self._column.theme = RowTheme.current()
            self._timer.start(0)
        super().changeEvent(event)
