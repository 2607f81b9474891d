"""The tabs under the cards: what the selected attempt changed, said and was told by the check."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QSizePolicy, QStackedWidget, QTabBar, QWidget

from tuppence.core.changes import ChangedFile
from tuppence.core.messages import AssistantMessage
from tuppence.ui.diff.surface import CARD_MARGIN
from tuppence.ui.diff.view import DiffView
from tuppence.ui.kit.figures import show_note
from tuppence.ui.kit.layouts import STRETCH, Grow, column, frame, row
from tuppence.ui.kit.text_box import TextBox
from tuppence.ui.kit.theme import code_font, styled
from tuppence.ui.kit.widgets import ElidedLabel, button, hint, named
from tuppence.ui.transcript.excerpt import Excerpt
from tuppence.ui.transcript.model import TranscriptModel
from tuppence.ui.transcript.view import Transcript

INSET = CARD_MARGIN, 0, CARD_MARGIN, 0  # lines the rest up with the diff, which has margins of its own
TABS = "Changes", "Transcript", "Check output"


class AttemptDetails(QWidget):
    none_wanted = Signal()

    def __init__(self, has_check: bool) -> None:
        super().__init__()
        self.tabs = named(styled(QTabBar(drawBase=False, usesScrollButtons=False), "pills"), "This attempt")
        self.tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.answer = Excerpt("Its answer", lambda window: window // 6)
        self.diff, self._no_diff = DiffView(backdrop="background"), hint()
        self.transcript = Transcript()
        self.output = named(styled(TextBox(read_only=True), "output"), "The check's output")
        changes = frame(
            column(
                column(self.answer, 8, self._no_diff, margins=INSET, spacing=0), Grow(self.diff), spacing=0
            )
        )
        pages = changes, self.transcript, frame(column(10, self.output, margins=INSET, spacing=0))
        stack = QStackedWidget()
        for name, page in zip(TABS, pages, strict=True):
            self.tabs.addTab(name)
            stack.addWidget(page)
        self.tabs.setTabVisible(len(TABS) - 1, has_check)
        promise = ElidedLabel("Your project is untouched until you choose", "code", "muted")
        none = button("Use none", self.none_wanted.emit, "flat", "muted")
        none.setToolTip("Go on without these attempts. Your prompt returns to the message box.")
        head = frame(row(self.tabs, STRETCH, promise, none, margins=(0, 0, 0, 5)), "header")
        self.setLayout(column(column(head, margins=INSET), Grow(stack), spacing=0))
        self.tabs.currentChanged.connect(stack.setCurrentIndex)
        self.output.setFont(code_font())
        self._answered: AssistantMessage | None = None
        self._printed = ""
        self.answer.hide()
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)

    def hasHeightForWidth(self) -> bool:
        """The tabs scroll by themselves. If they asked for a height, the board would scroll around them."""
        return False

    def show_answer(self, answer: AssistantMessage | None) -> None:
        if answer != self._answered:
            self._answered = answer
            self.answer.set_model(
                TranscriptModel([AssistantMessage(answer.model, answer.text)] if answer else [])
            )
            self.answer.setVisible(bool(answer))

    def show_files(self, files: Sequence[ChangedFile], otherwise: str) -> None:
        self.diff.show_files(files)
        show_note(self._no_diff, "" if files else otherwise, "muted")

    def show_output(self, text: str) -> None:
        if text != self._printed:  # setting it again would lose the reader's place
            self._printed = text
            self.output.setPlainText(text)
