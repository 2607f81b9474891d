"""The widgets of rows that can be pressed."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QMargins, QRectF, Qt, QTimer
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QLineEdit, QPushButton, QWidget

from tuppence.core.errors import Remedy
from tuppence.core.requests import Approval, CommandStart
from tuppence.core.text import shortened
from tuppence.ui.kit.escape import claims_escape
from tuppence.ui.kit.widgets import literal
from tuppence.ui.transcript.rows import Answers, Code, Fold, Remedies
from tuppence.ui.transcript.widgets.base import MIDDLE_LEFT, PADDING, R, RowWidget, TextWidget
from tuppence.ui.transcript.widgets.documents import GAP, indent

SPACING = 8
ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)


class Button(QPushButton):
    def __init__(self, parent: QWidget, text: str, action: Callable[[], object], kind: str = "") -> None:
        super().__init__(text.replace("&", "&&"), parent)
        self.setProperty("kind", kind)
        if kind == "flat":
            self.setProperty("tone", "muted")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.clicked.connect(lambda: action())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER and not event.isAutoRepeat():
            self.click()
        else:
            super().keyPressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        """The second click must not answer a card that has just taken the place of the first."""


class CodeWidget(TextWidget[Code]):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._copy = Button(self, "Copy", self._copied, "flat")

    def _copied(self) -> None:
        self.acted.emit(None)
        self._set_caption("Copied")
        QTimer.singleShot(1500, self, lambda: self._set_caption("Copy"))

    def _set_caption(self, caption: str) -> None:
        self._copy.setText(caption)
        self._place_button(self.width())

    def _place_button(self, width: int) -> None:
        self._copy.adjustSize()
        self._copy.move(width - self._copy.width() - 5, GAP + (self._head() - self._copy.height()) // 2)

    def _head(self) -> int:
        return self.theme.line + 13

    def margins(self, width: int) -> QMargins:
        top = GAP + self._head() + 8 if self.row.first else 0
        return QMargins(indent(self.row.nest) + PADDING, top, PADDING, 10 if self.row.last else 0)

    def fit(self, width: int) -> int:
        self._copy.setVisible(self.row.first)
        self._place_button(width)
        return super().fit(width)

    def controls(self) -> list[QWidget]:
        return [self._copy] if self.row.first else []

    def paint(self, painter: QPainter) -> None:
        row, left = self.row, indent(self.row.nest)
        self.draw_quote_bars(painter, row.nest, 0, self.height())
        box = QRectF(self.rect()).adjusted(left, GAP * row.first, 0, 0)
        self.draw_box(painter, box, "tint", "border", row.first, row.last)
        if row.first:
            painter.fillRect(QRectF(left, GAP + self._head(), box.width(), 1), self.theme.color("border"))
            painter.setFont(self.theme.mono)
            painter.setPen(self.theme.color("muted"))
            area = QRectF(left + PADDING, GAP + 1, self._copy.x() - left - PADDING, self._head())
            painter.drawText(area, MIDDLE_LEFT, row.language or "text")


class FoldWidget(RowWidget[Fold]):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._button = Button(self, "", lambda: self.acted.emit(None), "flat")

    def fit(self, width: int) -> int:
        self._button.setText(self.row.caption)
        self._button.adjustSize()
        self._button.move(width - self._button.width() if self.row.on_right else 0, 2)
        return self._button.height() + 2

    def controls(self) -> list[QWidget]:
        return [self._button]


class _ButtonRow(RowWidget[R]):
    """Makes new buttons for each row, so that no focus or half-made click passes from one to the next."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._controls: list[QWidget] = []

    def controls(self) -> list[QWidget]:
        return self._controls

    def _replace(self, controls: list[QWidget]) -> None:
        for control in self._controls:
            if control.hasFocus() and (viewport := self.parentWidget()):
                viewport.setFocus()
            control.hide()
            control.deleteLater()
        self._controls = controls
        for control in controls:
            control.show()

    def _flow(self, width: int, margin: int, top: int) -> int:
        """Set the controls side by side, wrapping where they do not fit. Returns their bottom."""
        x, y = margin, top
        height = max(control.sizeHint().height() for control in self._controls)
        for control in self._controls:
            wide = min(control.sizeHint().width(), width - 2 * margin)
            if x + wide > width - margin:
                x, y = margin, y + height + SPACING
            control.setGeometry(x, y, wide, height)
            x += wide + SPACING
        return y + height


class RemediesWidget(_ButtonRow[Remedies]):
    def fill(self) -> None:
        self._replace(
            [
                Button(
                    self,
                    remedy.label,
                    partial(self.acted.emit, remedy),
                    "primary" if not index and remedy is not Remedy.SHOW_ITS_TRANSCRIPT else "",
                )
                for index, remedy in enumerate(self.row.remedies)
            ]
        )

    def fit(self, width: int) -> int:
        return self._flow(width, 0, 4)


class AnswersWidget(_ButtonRow[Answers]):
    def is_stale(self) -> bool:
        return self._skipped != self.row.question.skipped

    def fill(self) -> None:
        self._skipped = self.row.question.skipped
        self._replace(self._note_controls() if self.row.question.rejecting else self._choices())

    def _choices(self) -> list[QWidget]:
        request = self.row.question.request
        verb = "Apply" if request.diffs else "Allow"
        skipped, changes = self._skipped, sum(len(diff.hunks) for diff in request.diffs)
        first = f"{verb} {changes - len(skipped):,} of {changes:,}" if skipped else verb
        answers = {first: Approval(True, skipped=skipped)}
        if request.grant:
            start = f"{verb}, and allow" if request.diffs else verb
            answers[f"{start} {request.grant} in this chat"] = Approval(True, for_chat=True, skipped=skipped)
        if request.always and not request.start:
            caption = (
                "Always in this project"
                if request.always == request.grant
                else f"Always allow {request.always}"
            )
            answers[caption] = Approval(True, always=True)
        if request.prefers_always:
            answers = {"Allow in this project": Approval(True, always=True), "Allow once": Approval(True)}
        choices: list[QWidget] = []
        for caption, answer in answers.items():
            choices.append(
                Button(self, caption, partial(self.acted.emit, answer), "" if choices else "primary")
            )
            choices[-1].setEnabled(not skipped or len(skipped) < changes)
        if request.start:
            choices += self._start_controls(request.start)
        return [*choices, Button(self, "Reject…", lambda: self._set_rejecting(True))]

    def _start_controls(self, start: CommandStart) -> list[QWidget]:
        """The button that allows a start of the command for good, and the field that edits that start."""
        question = self.row.question
        field = QLineEdit(start.offered if question.start is None else question.start, self)
        field.setAccessibleName("Start of the command to always allow")
        field.setToolTip(
            "Commands that start with these words will not ask. Use whole words from this command's start."
        )

        def chosen() -> str:
            return field.text().strip()

        def follow() -> None:
            question.start = field.text()
            always.setEnabled(fits := start.fits(chosen()))
            what = question.request.always.replace(f"“{start.offered} ", f"“{shortened(chosen(), 60)} ")
            caption = "Always in this project" if what == question.request.grant else f"Always allow {what}"
            always.setText(literal(caption if fits else "Not a start of this command"))

        always = Button(self, "", lambda: self.acted.emit(Approval(True, always=True, start=chosen())))
        field.textChanged.connect(follow)
        field.textChanged.connect(self._fit_again)
        field.returnPressed.connect(always.click)
        follow()
        return [field, always]

    def _note_controls(self) -> list[QWidget]:
        question = self.row.question
        note = QLineEdit(question.note, self, placeholderText="What should it do instead? (optional)")
        note.setAccessibleName("Note for the model")
        note.textChanged.connect(lambda text: setattr(question, "note", text))
        reject = Button(
            self, "Reject", lambda: self.acted.emit(Approval(False, note=note.text().strip())), "primary"
        )
        note.returnPressed.connect(reject.click)
        return [note, Button(self, "Cancel", lambda: self._set_rejecting(False)), reject]

    def _set_rejecting(self, rejecting: bool) -> None:
        self.row.question.rejecting = rejecting
        self.fill()
        self._fit_again()
        self._controls[0 if rejecting else -1].setFocus()

    def _fit_again(self) -> None:
        self.resize(self.width(), self.fit(self.width()))
        self.acted.emit(None)

    def event(self, event: QEvent) -> bool:
        is_rejecting = isinstance(event, QKeyEvent) and self.row.question.rejecting
        if is_rejecting and claims_escape(event, lambda: self._set_rejecting(False)):
            return True
        return super().event(event)

    def fit(self, width: int) -> int:
        bottom = self._flow(width, PADDING, 9)
        first, *_, last = self._controls
        slack = width - PADDING - last.geometry().right() - 1
        if not self.row.question.rejecting:
            last.move(last.x() + slack, last.y())
        elif first.y() == last.y():
            first.resize(first.width() + slack, first.height())
            for control in self._controls[1:]:
                control.move(control.x() + slack, control.y())
        return bottom + 9

    def paint(self, painter: QPainter) -> None:
        self.draw_box(painter, QRectF(self.rect()), "raised", "accent", False, True)
        request = self.row.question.request
        if request.diffs or request.reason or request.command:
            painter.fillRect(1, 0, self.width() - 2, 1, self.theme.color("border"))
