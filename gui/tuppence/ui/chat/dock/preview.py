"""The command or the diffs on a card, drawn with the transcript's rows so that any size stays quick."""

from collections.abc import Container, Iterable

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy

from tuppence.ui.kit.theme import styled, zoomed
from tuppence.ui.transcript.model import Anchor, TranscriptModel
from tuppence.ui.transcript.rows import Diff, Place, Row
from tuppence.ui.transcript.sections import BODY, NOTHING, Section, Sections
from tuppence.ui.transcript.view import Transcript

_LEAST_HEIGHT = 48
_ROOM_FOR_THE_REST = 440  # of the card and the window, with a few lines of the transcript


class _OneEntry(TranscriptModel):
    def __init__(self, section: Section) -> None:
        super().__init__(())
        self._section = section
        self.anchor = Anchor(Place(0, BODY, 0), 0)

    def __len__(self) -> int:
        return 1

    def build(self, index: int, opened: Container[int] = ()) -> Sections:
        return NOTHING, self._section, NOTHING


class CallPreview(Transcript):
    ticked = Signal()

    def __init__(self, rows: Iterable[Row]) -> None:
        super().__init__()
        self._section = Section(rows)
        self._column.is_flush = True
        self.set_model(_OneEntry(self._section))
        self.setAccessibleName("What the call would do")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Maximum)
        self.viewport().setAutoFillBackground(False)
        styled(self, "bare")

    def sizeHint(self) -> QSize:
        window = self.window().height()
        most = max(zoomed(90), min(window * 2 // 5, window - zoomed(_ROOM_FOR_THE_REST)))
        height, place = 0, self._model.first()
        while place and height < most:
            height += self._column.widget(self._model, place).height()
            place = self._model.after(place)
        return QSize(0, most if self._section.loading else min(height, most))

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint().boundedTo(QSize(0, _LEAST_HEIGHT))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.updateGeometry()

    def focus_last_tick(self) -> bool:
        if ticks := self._ticks():
            self._focus(ticks[-1])
        return bool(ticks)

    def focusNextPrevChild(self, next: bool) -> bool:
        """Rows out of sight have no widgets, so Tab has to bring the next tick box in."""
        ticks = self._ticks()
        for place, widget in self._column.shown.items():
            if any(control.hasFocus() for control in widget.controls()) and place in ticks:
                if 0 <= (index := ticks.index(place) + (1 if next else -1)) < len(ticks):
                    self._focus(ticks[index])
                    return True
                break
        return super().focusNextPrevChild(next)

    def _ticks(self) -> list[Place]:
        while self._section.loading:
            self._section.step()
        rows = enumerate(self._section.rows)
        return [Place(0, BODY, index) for index, row in rows if isinstance(row, Diff) and row.tick]

    def _focus(self, place: Place) -> None:
        self._refresh()
        widget = self._column.shown.get(place)
        if not (widget and 0 <= widget.y() < self.viewport().height() - 3 * self._column.theme.line):
            self._go(Anchor(place, 0))
        if widget := self._column.shown.get(place):
            widget.controls()[0].setFocus(Qt.FocusReason.TabFocusReason)

    def _act(self, place: Place, value: object) -> None:
        self.ticked.emit()

    def _refresh(self) -> None:
        super()._refresh()
        if self.isVisible():  # a chat follows its end, but this is read from its start
            self._model.anchor = self._column.top()

    def _sync_jump(self) -> None:
        """There is no latest to jump to."""
