"""The text box."""

from collections.abc import Callable

from PySide6.QtCore import QMimeData, Qt, Signal
from PySide6.QtGui import QGuiApplication, QInputMethodEvent, QKeyEvent, QTextCursor

from tuppence.ui.kit.text_box import TextBox
from tuppence.ui.kit.theme import follow_zoom, styled

PAGE_KEYS = Qt.Key.Key_PageUp, Qt.Key.Key_PageDown
_FEWEST_LINES, _MOST_LINES = 2, 12


class Editor(TextBox):
    submitted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._composing = ""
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
        elif event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif self._composing:
            self._commit_composition()
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.insertPlainText("\n")
            self.ensureCursorVisible()
        else:
            self.submitted.emit()

    def _commit_composition(self) -> None:
        QGuiApplication.inputMethod().commit()
        if self._composing:  # not every input method acts on that request
            commit = QInputMethodEvent()
            commit.setCommitString(self._composing)
            self.inputMethodEvent(commit)

    def _fit(self) -> None:
        lines = min(max(int(self.document().size().height()), _FEWEST_LINES), _MOST_LINES)
        self.setFixedHeight(lines * self.fontMetrics().lineSpacing() + 12)
