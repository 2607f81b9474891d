"""The model's question, with its options and a field for any other answer."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QPushButton, QSizePolicy

from tuppence.core.requests import ModelQuestion
from tuppence.ui.chat.dock.card import Card, words
from tuppence.ui.kit.layouts import Grow, row
from tuppence.ui.kit.widgets import button, field, label, named

_LONGEST_ANSWER = 1_000_000  # Qt's own limit would cut a long paste short without a word


class _Option(QPushButton):
    """A button whose words wrap."""

    def __init__(self, number: int, text: str) -> None:
        super().__init__(autoDefault=False)
        parts = label(str(number), tone="muted"), Grow(caption := words(text, tone=""))
        caption.setTextInteractionFlags(Qt.TextInteractionFlag.NoTextInteraction)  # a click is the button's
        self._row = row(*parts, margins=(12, 6, 12, 6), spacing=10)
        self.setLayout(self._row)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        named(self, text)

    def sizeHint(self) -> QSize:
        return self._row.sizeHint()

    def minimumSizeHint(self) -> QSize:
        return self._row.minimumSize()


class QuestionCard(Card):
    def __init__(
        self, question: ModelQuestion, answer: Callable[[str], None], stop: Callable[[], object]
    ) -> None:
        super().__init__("message-circle-question-mark", question.text)
        self._options = [_Option(number, text) for number, text in enumerate(question.options, 1)]
        for option, text in zip(self._options, question.options, strict=True):
            option.clicked.connect(lambda _=False, text=text: answer(text))
        self.typed = field("Your answer", placeholder="Another answer" if question.options else "")
        self.typed.setMaxLength(_LONGEST_ANSWER)
        send = button("Answer", lambda: answer(self.typed.text().strip()), "primary")
        send.setEnabled(False)
        self.typed.textChanged.connect(lambda text: send.setEnabled(bool(text.strip())))
        self.typed.returnPressed.connect(send.click)
        if self._options:
            self.add_controls(*self._options)
        self.add_above_answers(self.typed)
        self.answers.offer(send, button("Skip", lambda: answer("")), button("Stop", stop))
        self.setFocusProxy(self._options[0] if self._options else self.typed)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if 0 <= (index := event.key() - Qt.Key.Key_1) < min(len(self._options), 9):
            self._options[index].click()
        else:
            event.ignore()
