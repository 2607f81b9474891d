import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QTextCursor, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLineEdit, QTextBrowser, QVBoxLayout, QWidget

from tuppence.core.events import MessageAdded
from tuppence.ui.kit.theme import apply_theme
from tuppence.ui.transcript.model import TranscriptModel
from tuppence.ui.transcript.view import Transcript


class Chat:
    """A transcript above a stand-in for the composer, used as a person would."""

    def __init__(self, qtbot, messages):
        self.qtbot = qtbot
        self.messages = messages
        self.model = TranscriptModel(messages)
        self.window = QWidget()
        self.view = Transcript()
        self.composer = QLineEdit()
        layout = QVBoxLayout(self.window)
        layout.addWidget(self.view)
        layout.addWidget(self.composer)
        self.remedies = []
        self.view.remedy_chosen.connect(self.remedies.append)
        self.view.set_model(self.model)
        qtbot.addWidget(self.window)
        self.window.resize(900, 600)
        with qtbot.waitActive(self.window):
            self.window.show()
            self.window.activateWindow()
        self.composer.setFocus()
        self.settle()

    def settle(self):
        """Wait until no timer is left running, which an idle transcript must reach."""
        QApplication.processEvents()
        timers = self.view._timer, self.view._scan_timer
        self.qtbot.waitUntil(lambda: not any(it.isActive() for it in timers), timeout=60_000)

    def apply(self, *events):
        for event in events:
            self.model.apply(event)
        self.settle()

    def add(self, message):
        self.messages.append(message)
        self.apply(MessageAdded(message))

    def _visible(self, kind):
        found = [widget for widget in self.view.findChildren(kind) if widget.isVisible()]
        return sorted(found, key=lambda widget: widget.mapTo(self.view, QPoint()).y())

    def browsers(self):
        return self._visible(QTextBrowser)

    def text(self):
        return "\n".join(browser.toPlainText() for browser in self.browsers())

    def buttons(self):
        return {button.text() or button.accessibleName(): button for button in self._visible(QAbstractButton)}

    def point(self, words, end=False):
        """Where `words` start or end in the view."""
        for browser in self.browsers():
            if not (cursor := browser.document().find(words)).isNull():
                cursor.setPosition(cursor.selectionEnd() if end else cursor.selectionStart())
                return browser.viewport().mapTo(self.view, browser.cursorRect(cursor).center())
        raise AssertionError(f"{words!r} is not in sight")

    def colour(self, words):
        cursors = (browser.document().find(words) for browser in self.browsers())
        return (
            QTextCursor(next(c for c in cursors if not c.isNull())).charFormat().foreground().color().name()
        )

    def highlighted(self):
        return [
            each.cursor.selectedText() for browser in self.browsers() for each in browser.extraSelections()
        ]

    def mouse(self, action, point):
        """Through the window, so that Qt decides which widget gets it."""
        handle, point = self.window.windowHandle(), self.view.mapTo(self.window, point)
        if action is QTest.mouseMove:
            action(handle, point)
        else:
            action(handle, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier, point)

    def drag(self, start, end):
        self.mouse(QTest.mousePress, start)
        self.mouse(QTest.mouseMove, end)
        self.mouse(QTest.mouseRelease, end)

    def click(self, caption):
        button = self.buttons()[caption]
        self.mouse(QTest.mouseClick, button.mapTo(self.view, button.rect().center()))
        self.settle()

    def key(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        QTest.keyClick(self.window.windowHandle(), key, modifier)
        self.settle()

    def press(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        self.view.setFocus()
        self.key(key, modifier)

    def copy(self):
        self.press(Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
        return QApplication.clipboard().text()

    def wheel(self, pixels=0, notches=0):
        at, keys = QPoint(50, 50), (Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier)
        deltas = QPoint(0, pixels), QPoint(0, 120 * notches)
        event = QWheelEvent(at, at, *deltas, *keys, Qt.ScrollPhase.NoScrollPhase, False)
        QApplication.sendEvent(self.view.viewport(), event)


@pytest.fixture
def open_chat(qtbot):
    apply_theme("light")
    QApplication.clipboard().clear()
    return lambda messages=None: Chat(qtbot, [] if messages is None else messages)
