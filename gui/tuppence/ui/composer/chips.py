"""The attachments of a draft, each of which can be opened or removed."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import PurePath

from PySide6.QtCore import QPoint, QSize, Qt, Signal
from PySide6.QtGui import QImage, QPixmap, QResizeEvent
from PySide6.QtWidgets import QFrame, QWidget

from tuppence.core.messages import Attachment
from tuppence.core.text import counted
from tuppence.ui.kit.icons import icon_button
from tuppence.ui.kit.layouts import row
from tuppence.ui.kit.tasks import spawn
from tuppence.ui.kit.theme import styled
from tuppence.ui.kit.widgets import button, label, named, tooltip

_GAP = 6
_WIDEST_NAME = 180
_THUMBNAIL = QSize(64, 64)


def extent(attachment: Attachment) -> str:
    if attachment.image:
        return f"{attachment.width}×{attachment.height}"
    return counted(attachment.text.count("\n") + (attachment.text[-1:] not in ("", "\n")), "line")


class _Chip(QFrame):
    def __init__(
        self, attachment: Attachment, show: Callable[[], object], remove: Callable[[], object]
    ) -> None:
        super().__init__()
        name = PurePath(attachment.name).name
        text = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, _WIDEST_NAME)
        self._open = named(button(text, show, "flat"), f"Open {attachment.name}")
        self._open.setToolTip(tooltip(attachment.name))
        cross = icon_button("x", f"Remove {attachment.name}", remove)
        cross.setToolTip("Remove")
        self.buttons = self._open, cross
        size = label(extent(attachment), "small", "muted")
        self.setLayout(row(self._open, size, cross, margins=(1, 1, 1, 1), spacing=2))
        styled(self, "card")
        if attachment.image:
            blank = QPixmap(_THUMBNAIL)  # reserves the thumbnail's space
            blank.fill(Qt.GlobalColor.transparent)
            self._open.setIcon(blank)
            spawn(self, self._show_thumbnail(attachment.image))

    async def _show_thumbnail(self, image: bytes) -> None:
        fit, smooth = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
        small = await asyncio.to_thread(lambda: QImage.fromData(image).scaled(_THUMBNAIL, fit, smooth))
        self._open.setIcon(QPixmap.fromImage(small))


class Chips(QWidget):
    opened = Signal(Attachment)
    removed = Signal(Attachment)

    def __init__(self) -> None:
        super().__init__()
        self._chips: dict[Attachment, _Chip] = {}
        self.hide()

    def show_attachments(self, attachments: tuple[Attachment, ...]) -> None:
        old, self._chips = self._chips, {}
        for it in dict.fromkeys(attachments):
            self._chips[it] = old.pop(it) if it in old else self._new_chip(it)
        for chip in old.values():
            chip.hide()
            chip.deleteLater()
        before: QWidget = self
        for stop in (it for chip in self._chips.values() for it in chip.buttons):
            self.setTabOrder(before, stop)
            before = stop
        self.setVisible(bool(attachments))
        self._wrap()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._wrap()

    def _new_chip(self, attachment: Attachment) -> _Chip:
        chip = _Chip(
            attachment, partial(self.opened.emit, attachment), partial(self.removed.emit, attachment)
        )
        chip.setParent(self)
        chip.show()
        return chip

    def _wrap(self) -> None:
        at, bottom = QPoint(), 0
        for chip in self._chips.values():
            chip.adjustSize()
            if at.x() and at.x() + chip.width() > self.width():
                at = QPoint(0, bottom + _GAP)
            chip.move(at)
            at, bottom = at + QPoint(chip.width() + _GAP, 0), max(bottom, at.y() + chip.height())
        self.setFixedHeight(bottom)
