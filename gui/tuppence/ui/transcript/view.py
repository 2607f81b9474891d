"""The transcript's widget: selecting, copying, links and remedies."""

import html
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from PySide6.QtCore import QEvent, QPoint, Qt, QUrl, Signal
from PySide6.QtGui import (
    QClipboard,
    QContextMenuEvent,
    QDesktopServices,
    QHelpEvent,
    QKeyEvent,
    QKeySequence,
    QMouseEvent,
    QTextCursor,
)
from PySide6.QtWidgets import QApplication, QMenu, QToolTip, QWidget

from tuppence.core.errors import Remedy
from tuppence.core.text import shortened
from tuppence.ui.kit.pickers import Menu
from tuppence.ui.kit.tasks import Timer
from tuppence.ui.transcript.message_bar import MessageActions
from tuppence.ui.transcript.model import Anchor, Point
from tuppence.ui.transcript.rows import Code, Disclosure, Ending, Explored, Fold, Place
from tuppence.ui.transcript.scrolling.copying import selected_text
from tuppence.ui.transcript.widgets.base import END, TextWidget
from tuppence.ui.transcript.widgets.files import FileLink, KnownFiles, locate

_Unit = QTextCursor.SelectionType


class Transcript(MessageActions):
    remedy_chosen = Signal(object)
    menu_opened = Signal(QMenu, int)  # over the message at this position
    subagent_chosen = Signal(int)  # the position of its report
    file_chosen = Signal(object, int)  # a path, and a line or 0
    endings_shown = Signal()
    ending_chosen = Signal(object, object)  # an EndingChoice, and the positions of the run's messages

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._pressed = self._pointer = QPoint()
        self._origin: tuple[Point, Point] | None = None  # the character, word or paragraph first pressed
        self._unit: _Unit | None = None
        self._double_clicked = 0.0
        self._was_following = False
        self._edge_timer = Timer(self, 16, self._scroll_past_edge, repeats=True)
        self.setAccessibleName("Transcript")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.viewport().setMouseTracking(True)

    def set_folder(self, folder: Path | None) -> None:
        """The folder whose files the chat's paths open."""
        if folder != self._column.files.folder:
            self._column.files = KnownFiles(folder)
        self.look_for_files()

    def look_for_files(self) -> None:
        """Files may have come or gone."""
        self._column.files.look_again()
        self._schedule()

    def _refresh(self) -> None:
        super()._refresh()
        if any(isinstance(row, Ending) for row in self.rows_in_sight()):
            self.endings_shown.emit()

    def _act(self, place: Place, value: object) -> None:
        model, widget = self._model, self._column.shown[place]
        match widget.row, value:
            case _, Remedy.SHOW_ITS_TRANSCRIPT:
                self.subagent_chosen.emit(place.entry)
            case _, Remedy():
                self.remedy_chosen.emit(value)
            case Ending(span), _:
                self.ending_chosen.emit(value, span)
            case Explored(), _:
                model.toggle_exploration(place.entry)
                self._go(self._column.top())
            case Code(), _:
                QApplication.clipboard().setText(model.code_block(place))
            case Fold(hidden=""), _:
                model.toggle(place)
                self._go(Anchor(place, widget.y()))
            case Disclosure() | Fold(), _:
                model.toggle(place)
                self._go(self._column.top())
            case _:
                self._refresh()

    def _copy(self, mode: QClipboard.Mode = QClipboard.Mode.Clipboard) -> None:
        if not self._model.selection:
            return
        pieces = selected_text(self._model, self._column.theme, *sorted(self._model.selection))

        def copying() -> Iterator[None]:
            text = []
            for piece in pieces:
                text.append(piece)
                yield
            QApplication.clipboard().setText("".join(text), mode)

        self._work = copying()
        if self._work_on():
            self._schedule()

    def _select_all(self) -> None:
        if last := self._model.last():
            self._model.selection = Point(Place(0, 0, 0), 0), Point(last._replace(row=END), END)
            self._show_selection()

    def _span_at(self, position: QPoint) -> tuple[Point, Point] | None:
        place = self._column.nearest(position)
        if place is None:
            return None
        widget = self._column.shown[place]
        start = end = widget.offset_at(position - widget.pos())
        if self._unit is not None and isinstance(widget, TextWidget):
            start, end = widget.span_around(start, self._unit)
        return Point(place, start), Point(place, end)

    def _text_at(self, position: QPoint) -> TextWidget[Any] | None:
        place = self._column.nearest(position)
        widget = self._column.shown[place] if place else None
        return widget if isinstance(widget, TextWidget) and widget.geometry().contains(position) else None

    def _link_at(self, position: QPoint) -> str:
        widget = self._text_at(position)
        return widget.link_at(position - widget.pos()) if widget else ""

    def _names_at(self, position: QPoint) -> list[str]:
        place = self._column.nearest(position)
        if place is None or self._link_at(position):
            return []
        widget = self._column.shown[place]
        return widget.names_at(position - widget.pos())

    def _file_at(self, position: QPoint) -> FileLink | None:
        """This reads the disk, so it is for clicks only."""
        links = (locate(self._column.files.folder, name) for name in self._names_at(position))
        return next(filter(None, links), None)

    def _begin_selecting(self, event: QMouseEvent, unit: _Unit | None) -> None:
        model = self._model
        self._pressed = self._pointer = event.position().toPoint()
        self._unit = unit
        if model.selection and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self._origin = model.selection[0], model.selection[0]
        else:
            self._origin = self._span_at(self._pointer)
        self._holding, self._was_following = True, model.anchor is None
        model.anchor = self._column.top()
        self._extend_selection()

    def _extend_selection(self) -> None:
        if self._origin and (reached := self._span_at(self._pointer)):
            (start, end), (left, right) = self._origin, reached
            ends = (end, left) if left < start else (start, max(end, right))
            self._model.selection = ends if ends[0] != ends[1] else None
            self._show_selection()

    def _overshoot(self) -> int:
        y = self._pointer.y()
        return min(y - 4, 0) + max(y + 4 - self.viewport().height(), 0)

    def _scroll_past_edge(self) -> None:
        if not (self._holding and (overshoot := self._overshoot())):
            self._edge_timer.stop()
            return
        self._scroll(max(-200, min(overshoot, 200)))
        self._extend_selection()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            soon = time.monotonic() - self._double_clicked < QApplication.doubleClickInterval() / 1000
            self._begin_selecting(event, _Unit.BlockUnderCursor if soon and self._is_still(event) else None)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._double_clicked = time.monotonic()
            self._begin_selecting(event, _Unit.WordUnderCursor)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointer = event.position().toPoint()
        # A popup can swallow the release.
        self._holding &= bool(event.buttons() & Qt.MouseButton.LeftButton)
        if self._holding:
            self._extend_selection()
            if self._overshoot():
                self._edge_timer.schedule()
        elif self._link_at(self._pointer) or self._column.files.among(self._names_at(self._pointer)):
            self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        else:
            on_text = self._text_at(self._pointer)
            self.viewport().setCursor(Qt.CursorShape.IBeamCursor if on_text else Qt.CursorShape.ArrowCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton or not self._holding:
            return
        self._holding = False
        if self._model.selection:
            if QApplication.clipboard().supportsSelection() and not self._work:
                self._copy(QClipboard.Mode.Selection)
        elif self._is_still(event):
            if link := self._link_at(self._pressed):
                QDesktopServices.openUrl(QUrl(link))
            elif self._unit is None and (file := self._file_at(self._pressed)):
                self.file_chosen.emit(*file)
            if self._was_following:
                self._model.anchor = None
        self._refresh()

    def _is_still(self, event: QMouseEvent) -> bool:
        return (
            event.position().toPoint() - self._pressed
        ).manhattanLength() < QApplication.startDragDistance()

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            # Encoded, so that a look-alike host shows as what it is.
            address = QUrl(self._link_at(event.pos())).toEncoded().toStdString()
            if names := self._column.files.among(self._names_at(event.pos())):
                address = f"Open {max(names, key=len)}"
            tip = address and f"<p style='white-space:pre'>{html.escape(shortened(address, 160))}</p>"
            QToolTip.showText(event.globalPos(), tip, self)
            return True
        return super().viewportEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self._copy()
        elif event.matches(QKeySequence.StandardKey.SelectAll):
            self._select_all()
        else:
            super().keyPressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        position = self.viewport().mapFromGlobal(event.globalPos())
        place, link = self._column.nearest(position), self._link_at(position)
        source = self._model.source(place.entry) if place else ""
        menu, clipboard = Menu(self), QApplication.clipboard()
        menu.add("Copy", self._copy).setEnabled(bool(self._model.selection))
        menu.add("Copy message as Markdown", lambda: clipboard.setText(source)).setEnabled(bool(source))
        if link:
            menu.add("Copy link", lambda: clipboard.setText(link))
        if file := self._file_at(position):
            menu.add("Open file", lambda: self.file_chosen.emit(*file))
        menu.add("Select all", self._select_all).setEnabled(bool(place))
        if place:
            self.menu_opened.emit(menu, place.entry)
        menu.popup(event.globalPos())
