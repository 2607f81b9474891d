"""The buttons of the message that is under the pointer, or was chosen with the keyboard."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QHoverEvent, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QApplication, QPushButton, QWidget

from tuppence.core.messages import AssistantMessage, UserMessage
from tuppence.ui.kit.escape import claims_escape
from tuppence.ui.kit.icons import icon_button
from tuppence.ui.kit.layouts import row
from tuppence.ui.kit.theme import colors
from tuppence.ui.transcript.finding.finder import Finder
from tuppence.ui.transcript.model import Anchor, TranscriptModel
from tuppence.ui.transcript.rows import Disclosure, Ending, Fold, Look, Place, Plain
from tuppence.ui.transcript.widgets.base import PADDING, RowWidget, TextWidget
from tuppence.ui.transcript.widgets.controls import ENTER

Choices = dict[tuple[str, str], Callable[[], object]]  # by icon and name
_COPY = "Copy message"


class MessageBar(QWidget):
    def __init__(self, parent: QWidget, text: str, choices: Choices) -> None:
        super().__init__(parent)
        self._text, self.names = text, list(choices)
        self._copy = icon_button("copy", _COPY, self._copy_text)
        self._copy.setEnabled(bool(text))
        others = [icon_button(icon, name, action) for (icon, name), action in choices.items()]
        self.buttons: list[QPushButton] = [self._copy, *others]
        self.setAccessibleName("Actions on this message")
        self.setLayout(row(*self.buttons, spacing=0, margins=(1, 1, 1, 1)))
        self.setCursor(Qt.CursorShape.ArrowCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)

    def _copy_text(self) -> None:
        QApplication.clipboard().setText(self._text)
        self._copy.show_icon("check", "Copied")
        QTimer.singleShot(1500, self, partial(self._copy.show_icon, "copy", _COPY))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ENTER and isinstance(focused := self.focusWidget(), QPushButton):
            focused.click()
        else:
            event.ignore()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(colors().border)
            painter.setBrush(self.palette().button())
            painter.drawRoundedRect(self.rect().toRectF().adjusted(0.5, 0.5, -0.5, -0.5), 7, 7)


class MessageActions(Finder):
    """One bar moves from message to message, so the rows themselves stay light."""

    def __init__(self, parent: QWidget | None = None) -> None:
        self._message_bar: MessageBar | None = None
        self._barred = -1  # the entry that has the bar
        super().__init__(parent)
        self.choices_for: Callable[[int], Choices] = lambda position: {}
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_Hover)

    def set_model(self, model: TranscriptModel) -> None:
        self._give_bar(-1)
        super().set_model(model)

    def step_to_message(self, step: int) -> None:
        """Put the focus on the buttons of the message before or, with a step of 1, after the chosen one."""
        entries, count = [place.entry for place in self._column.shown], len(self._model.messages)
        if not entries:
            return
        start = self._barred + step if self._bar_has_focus() else entries[-1 if step < 0 else 0]
        onward = range(min(start, count - 1), -1, -1) if step < 0 else range(start, count)
        if (entry := next(filter(self._is_message, onward), None)) is None:
            return
        last = self._model.before(Place(entry + 1, 0, 0))
        widget, height = self._column.shown.get(last) if last else None, self.viewport().height()
        if last and not (widget and 2 * self._column.theme.line < widget.geometry().bottom() < height):
            self._go(Anchor(last, height // 2 - self._column.widget(self._model, last).height()))
        self._give_bar(entry)
        if bar := self._message_bar:
            next(it for it in bar.buttons if it.isEnabled()).setFocus(Qt.FocusReason.TabFocusReason)

    def renew_message_bar(self) -> None:
        """What can be done with a message changes when a run starts or ends."""
        if (bar := self._message_bar) and bar.names != list(self.choices_for(self._barred)):
            self._give_bar(self._barred)

    def _is_message(self, entry: int) -> bool:
        message = self._model.messages[entry] if 0 <= entry < len(self._model.messages) else None
        return isinstance(message, UserMessage) or (
            isinstance(message, AssistantMessage) and bool(message.text.strip())
        )

    def _bar_has_focus(self) -> bool:
        return bool(self._message_bar and self._message_bar.isAncestorOf(QApplication.focusWidget() or self))

    def _give_bar(self, entry: int) -> None:
        if old := self._message_bar:
            if self._bar_has_focus():
                self.setFocus()
            old.hide()
            old.deleteLater()
        self._barred, self._message_bar = entry, None
        if self._is_message(entry):
            self._message_bar = MessageBar(
                self.viewport(), self._model.source(entry), self.choices_for(entry)
            )
            self._place_message_bar()

    def _place_message_bar(self) -> None:
        """It sits at the end of the message: beside a bubble, or at the right of an answer's last line."""
        if not (bar := self._message_bar):
            return
        own = [it for place, it in self._column.shown.items() if place.entry == self._barred]
        if not own:
            self._give_bar(-1)
            return
        last = next(
            (it for it in reversed(own) if not isinstance(it.row, Disclosure | Ending | Fold)), own[-1]
        )
        bar.adjustSize()  # the zoom may have changed
        bottom = min(last.geometry().bottom() + _overhang(last), self.viewport().height())
        bar.move(max(0, _right_edge(last) - bar.width()), bottom - bar.height())
        bar.raise_()
        bar.show()

    def _refresh(self) -> None:
        super()._refresh()
        self._place_message_bar()

    def viewportEvent(self, event: QEvent) -> bool:
        bar = self._message_bar
        if isinstance(event, QHoverEvent) and event.type() == QEvent.Type.HoverMove:
            point = event.position().toPoint()
            place = self._column.nearest(point)
            is_on_row = place and point.y() <= self._column.shown[place].geometry().bottom()
            entry = place.entry if place and is_on_row and not self._holding else -1
            is_kept = bar and (bar.geometry().contains(point) or (entry < 0 and self._bar_has_focus()))
            if entry != self._barred and not is_kept:
                self._give_bar(entry)
        elif event.type() == QEvent.Type.HoverLeave and not self._bar_has_focus():
            self._give_bar(-1)
        return super().viewportEvent(event)

    def event(self, event: QEvent) -> bool:
        is_key = isinstance(event, QKeyEvent)
        if is_key and self._bar_has_focus() and claims_escape(event, lambda: self._give_bar(-1)):
            return True
        return super().event(event)


def _is_bubble(widget: RowWidget[Any]) -> bool:
    return isinstance(widget.row, Plain) and widget.row.look is Look.BUBBLE


def _right_edge(widget: RowWidget[Any]) -> int:
    if _is_bubble(widget) and isinstance(widget, TextWidget):
        return widget.x() + widget.browser.x() - PADDING - 4
    return widget.x() + widget.width()


def _overhang(widget: RowWidget[Any]) -> int:
    return -6 if _is_bubble(widget) else 8
