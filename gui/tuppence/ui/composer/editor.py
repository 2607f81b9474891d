"""The text box."""

from collections.abc import Callable

from PySide6.QtCore import QMimeData, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QGuiApplication, QInputMethodEvent, QKeyEvent, QTextCursor

from tuppence.ui.kit.text_box import TextBox
from tuppence.ui.kit.theme import follow_zoom, styled

PAGE_KEYS = Qt.Key.Key_PageUp, Qt.Key.Key_PageDown
_FEWEST_LINES, _MOST_LINES = 2, 12
_RECALL_KEYS: dict[int, tuple[QTextCursor.MoveOperation, int]] = {
    Qt.Key.Key_Up: (QTextCursor.MoveOperation.Up, 1),
    Qt.Key.Key_Down: (QTextCursor.MoveOperation.Down, -1),
}


class Editor(TextBox):
    submitted = Signal()
    recall_wanted = Signal(int)  # 1 for an earlier prompt, -1 for a later one

    def __init__(self) -> None:
        super().__init__()
        self._composing = ""
        self.is_recalled = False  # it holds an earlier prompt, unchanged
        self._is_recalling = False
        self.textChanged.connect(self._note_change)
        self.intercept: Callable[[QMimeData], bool] = lambda _: False  # true if it took what was pasted
        self.setAccessibleName("Message")
        styled(self, "bare")
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        follow_zoom(self, self._fit)

    @property
    def text(self) -> str:
        return self.toPlainText()

    @text.setter
    def text(self, text: str) -> None:
        self.setPlainText(text)
        self.moveCursor(QTextCursor.MoveOperation.End)

    @property
    def is_shell_command(self) -> bool:
        return self.document().characterAt(0) == "!"

    def show_recalled(self, prompt: str) -> None:
        self.is_recalled = self._is_recalling = True
        self.text = prompt
        self._is_recalling = False

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = self.createStandardContextMenu()
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addSeparator()
        menu.addAction("Earlier prompt\tUp", lambda: self.recall_wanted.emit(1))
        menu.addAction("Later prompt\tDown", lambda: self.recall_wanted.emit(-1))
        menu.popup(event.globalPos())

    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        return source.hasImage() or source.hasUrls() or super().canInsertFromMimeData(source)

    def insertFromMimeData(self, source: QMimeData) -> None:
        if not self.intercept(source):
            super().insertFromMimeData(source)

    def inputMethodEvent(self, event: QInputMethodEvent) -> None:
        self._composing = event.preeditString()
        super().inputMethodEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in PAGE_KEYS and not self.verticalScrollBar().maximum():
            event.ignore()  # the transcript scrolls instead
        elif back := self._recall_step(event):
            self.recall_wanted.emit(back)
        elif event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif self._composing:
            self._commit_composition()
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.insertPlainText("\n")
            self.ensureCursorVisible()
        else:
            self.submitted.emit()

    def _note_change(self) -> None:
        self.is_recalled = self._is_recalling

    def _recall_step(self, event: QKeyEvent) -> int:
        """An arrow recalls only where it cannot move the cursor. A wrapped line counts as several."""
        is_plain = not (event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier or self._composing)
        if not (is_plain and event.key() in _RECALL_KEYS):
            return 0
        move, back = _RECALL_KEYS[event.key()]
        return 0 if self.textCursor().movePosition(move) else back

    def _commit_composition(self) -> None:
        QGuiApplication.inputMethod().commit()
        if self._composing:  # not every input method acts on that request
            commit = QInputMethodEvent()
            commit.setCommitString(self._composing)
            self.inputMethodEvent(commit)

    def _fit(self) -> None:
        lines = min(max(int(self.document().size().height()), _FEWEST_LINES), _MOST_LINES)
        self.setFixedHeight(lines * self.fontMetrics().lineSpacing() + 12)
