"""A list above the text box. The keyboard drives it while the focus stays in the box."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from tuppence.ui.kit.row_list import ListRow, RowList
from tuppence.ui.kit.theme import styled

_MOST_SHOWN = 6
_ACCEPT = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Tab)
MOVE_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


class Suggestions(RowList):
    def __init__(self, name: str, editor: QWidget, two_lines: bool = True) -> None:
        super().__init__(name, two_lines)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        styled(self, "card").hide()
        editor.installEventFilter(self)

    def offer(self, rows: Sequence[ListRow]) -> None:
        self.show_rows(rows, rows[0].key if rows else "")
        if rows:
            self.setFixedHeight(min(len(rows), _MOST_SHOWN) * self.sizeHintForRow(0) + 4)
            self.scrollToTop()
        self.setVisible(bool(rows))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not (isinstance(event, QKeyEvent) and self.isVisible()) or event.type() == QEvent.Type.KeyRelease:
            return super().eventFilter(watched, event)
        if event.key() not in (*_ACCEPT, *MOVE_KEYS, Qt.Key.Key_Escape):
            return False
        event.accept()  # which keeps Esc from stopping the run
        if event.type() == QEvent.Type.KeyPress:
            if event.key() in MOVE_KEYS:
                self.keyPressEvent(event)
            elif event.key() in _ACCEPT:
                self.chosen.emit(self.rows[self.currentIndex().row()].key)
            else:
                self.hide()
        return True
