"""A short transcript that is only as tall as its rows, and is read from its start."""

from collections.abc import Callable

from PySide6.QtCore import QSize
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy

from tuppence.ui.kit.theme import styled
from tuppence.ui.transcript.model import Anchor, TranscriptModel
from tuppence.ui.transcript.rows import Loading, Place
from tuppence.ui.transcript.view import Transcript

_LEAST_HEIGHT = 48


class Excerpt(Transcript):
    def __init__(self, name: str, tallest: Callable[[int], int]) -> None:
        """`tallest` gives its greatest height from the window's."""
        super().__init__()
        self._tallest, self._height = tallest, 0
        self._column.is_flush = True
        self.setAccessibleName(name)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Maximum)
        self.viewport().setAutoFillBackground(False)
        styled(self, "bare")

    def set_model(self, model: TranscriptModel) -> None:
        model.anchor = Anchor(model.first() or Place(0, 0, 0), 0)
        super().set_model(model)
        self.updateGeometry()

    def sizeHint(self) -> QSize:
        most, height, place = self._tallest(self.window().height()), 0, self._model.first()
        self._column.width = self._column.room
        while place and height < most:
            is_loading = isinstance(self._model.row(place), Loading)
            height += most if is_loading else self._column.widget(self._model, place).height()
            place = self._model.after(place)
        return QSize(0, min(height, most))

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint().boundedTo(QSize(0, _LEAST_HEIGHT))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.updateGeometry()

    def _refresh(self) -> None:
        super()._refresh()
        if self.isVisible():
            self._model.anchor = self._column.top()
            height = sum(it.height() for it in self._column.shown.values())
            if height != self._height:  # rows have loaded, or were unfolded
                self._height = height
                self.updateGeometry()

    def _sync_jump(self) -> None:
        """There is no latest to jump to."""
