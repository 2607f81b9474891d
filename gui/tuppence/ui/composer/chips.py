"""The attachments of a draft."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from tuppence.core.messages import Attachment


class Chips(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.attachments: tuple[Attachment, ...] = ()

    def show_attachments(self, attachments: tuple[Attachment, ...]) -> None:
        self.attachments = attachments
        self.changed.emit()
