"""The board: the prompt, the strategy and spend, a card for each attempt, and the selected one's details."""

from contextlib import suppress
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from tuppence.app.attempts.board import AttemptBoard
from tuppence.app.display.figures import cap_text
from tuppence.core.attempts import Attempt, AttemptState
from tuppence.core.errors import TuppenceError
from tuppence.core.messages import AssistantMessage
from tuppence.core.text import shortened
from tuppence.ui.attempts import wording
from tuppence.ui.attempts.card import CardGrid
from tuppence.ui.attempts.details import INSET, AttemptDetails
from tuppence.ui.diff.surface import CARD_MARGIN
from tuppence.ui.kit.figures import show_note
from tuppence.ui.kit.flow_row import FlowRow
from tuppence.ui.kit.forms import scrolled
from tuppence.ui.kit.icons import Icon
from tuppence.ui.kit.layouts import centred, column, frame, row
from tuppence.ui.kit.tasks import Latest, Timer, on_destroyed
from tuppence.ui.kit.theme import code_font, follow_zoom, zoomed
from tuppence.ui.kit.widgets import ElidedLabel, hint, label, tooltip
from tuppence.ui.live.bridge import OpenChat
from tuppence.ui.transcript.excerpt import Excerpt
from tuppence.ui.transcript.model import TranscriptModel

_SOON_MS, _CLOCK_MS, _LEAST_FOR_DETAILS = 50, 500, 240


class BoardView(QWidget):
    use_wanted = Signal(int)
    run_wanted = Signal(int)

    def __init__(self, board: AttemptBoard, details: AttemptDetails, width: int, parent: QWidget) -> None:
        super().__init__(parent)
        self.board, self.selected = board, 0
        self._is_pinned = self._is_busy = False  # pinned: the user has selected a card
        self._opened: OpenChat | None = None
        self._compared: tuple[object, ...] = ()
        self._comparing = Latest(self, self._complain)
        self._soon, self._clock = Timer(self, _SOON_MS, self.refresh), Timer(self, _CLOCK_MS, self.refresh)
        prompt = Excerpt("The prompt", lambda window: window // 7)
        prompt.set_model(TranscriptModel([board.chat.messages[board.record.start - 1]]))
        self._aside, self._spent, self._cap = (
            ElidedLabel(tone="muted"),
            label(kind="strong"),
            label(tone="muted"),
        )
        self.grid, self._saving = CardGrid(len(board.attempts)), hint()
        self.details = details
        follow_zoom(self.details, lambda: self.details.setMinimumHeight(zoomed(_LEAST_FOR_DETAILS)))
        for index, card in enumerate(self.grid.cards):
            card.selected.connect(partial(self.select, index))
            card.acted.connect(partial(self._act, index))
        # Each change of parent styles all the widgets below again, so the frames are nested while empty.
        body, side = column(spacing=12), 24 - CARD_MARGIN
        page = frame(centred(frame(body), width + 2 * CARD_MARGIN, (side, 2, side, 4)))
        self.setLayout(column(area := scrolled(page)))
        body.addLayout(column(prompt, self._headline(), self.grid, self._saving, margins=INSET, spacing=10))
        body.addWidget(self.details, 1)
        area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAccessibleName("Attempts")
        on_destroyed(self, board.listeners.listen(lambda _: self._soon.schedule()))
        on_destroyed(self, self._stop_following)
        self.refresh()

    def _headline(self) -> QWidget:
        check, is_race = self.board.check, self.board.plan.is_race
        if check:
            command = ElidedLabel(shortened(check, 60), "code")
            command.setToolTip(tooltip(check))
            command.setFont(code_font())
            name = "Race" if is_race else "Cheapest first"
            words = [label("until", tone="muted"), command, label("passes.", tone="muted"), self._aside]
        else:
            self._aside.setText("with no check, so you are the judge.")
            name, words = "All at once" if is_race else "One at a time", [self._aside]
        spend = frame(row(self._spent, self._cap, spacing=4))
        line = FlowRow(frame(row(Icon("layers"), label(name, "strong"))), *words)
        line.add(spend, at_the_right=True)
        return line

    def select(self, index: int) -> None:
        self.selected, self._is_pinned = index, True
        self.refresh()

    def set_busy(self, is_busy: bool) -> None:
        self._is_busy = is_busy
        self._soon.schedule()

    def refresh(self) -> None:
        board, is_running = self.board, bool(self.board.chat.run)
        if not self._is_pinned:
            self.selected = self._most_telling()
        for index, (card, attempt) in enumerate(zip(self.grid.cards, board.attempts, strict=True)):
            card.show_facts(wording.card_facts(attempt, bool(board.check), is_running, index == board.chosen))
            card.show_selected(index == self.selected)
            card.button.setEnabled(not self._is_busy)
        if board.check:
            self._aside.setText(wording.before_text(board.before))
        self._spent.setText(wording.money(board.cost))
        self._cap.setText(f"of one {cap_text(board.cap)} cap" if board.cap.is_finite() else "in all")
        saving = "" if board.plan.is_race else wording.saving_text(board.attempts, board.chosen)
        show_note(self._saving, saving, "muted")
        self._show_details(board.attempts[self.selected])
        if is_running:
            self._clock.schedule()

    def _most_telling(self) -> int:
        """The clean pass, or else one that is at work. It does not flit between the runners of a race."""
        attempts = self.board.attempts
        if self.board.chosen is not None:
            return self.board.chosen
        running = [index for index, it in enumerate(attempts) if it.state is AttemptState.RUNNING]
        return running[0] if running and self.selected not in running else self.selected

    def _show_details(self, attempt: Attempt) -> None:
        own = self.board.chat_of(self.selected)
        if own is not (self._opened and self._opened.chat):
            self._stop_following()
            self._opened = OpenChat(own) if own else None
            self.details.transcript.set_model(
                self._opened.transcript if self._opened else TranscriptModel(())
            )
        self.details.transcript.set_folder(own.folder if own else None)
        self.details.show_answer(
            AssistantMessage(attempt.entrant.model, attempt.answer) if attempt.answer else None
        )
        self.details.show_output(wording.check_output(attempt, self.board.before))
        compared = self.selected, attempt.state, len(own.messages) if own else 0
        if compared[:1] != self._compared[:1]:
            self._comparing.cancel()
            self.details.show_files((), "")
        if compared != self._compared and not self._comparing.is_running:
            self._compared = compared
            self._comparing.start(self._compare(self.selected))

    async def _compare(self, index: int) -> None:
        attempt = self.board.attempts[index]
        files = (await self.board.changes(index)).files if attempt.has_begun else ()
        none = "It changed no files." if attempt.has_begun else "This attempt has not started."
        self.details.show_files(files, "No changes yet." if attempt.state is AttemptState.RUNNING else none)
        self._soon.schedule()  # it may have done more meanwhile

    def _complain(self, error: TuppenceError) -> None:
        self.details.show_files((), str(error))

    def _stop_following(self) -> None:
        if self._opened:
            with suppress(ValueError):  # a chat drops its listeners when it is closed
                self._opened.chat.listeners.remove(self._opened.transcript.apply)

    def _act(self, index: int) -> None:
        is_start = self.grid.cards[index].facts.action == wording.RUN_TOO
        self.select(index)
        (self.run_wanted if is_start else self.use_wanted).emit(index)
