"""Groups of controls: side by side where they fit, and one above the other where they do not."""

from PySide6.QtCore import QSize
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QFrame

from tuppence.ui.kit.layouts import STRETCH, row


class FoldingRow(QFrame):
    def __init__(self, *groups: QBoxLayout) -> None:
        """The last group takes the room that is left."""
        super().__init__()
        self._groups = groups
        self._layout = row(*(row(it, STRETCH, spacing=0) for it in groups[:-1]), groups[-1])
        self._layout.setStretch(len(groups) - 1, 1)
        self.setLayout(self._layout)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        gaps = self._layout.spacing() * (len(self._groups) - 1)
        needed = sum(group.sizeHint().width() for group in self._groups) + gaps
        directions = QBoxLayout.Direction
        self._layout.setDirection(
            directions.LeftToRight if needed <= self.width() else directions.TopToBottom
        )
