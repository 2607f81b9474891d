"""An attachment, as the model will get it."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QDialog, QLabel, QWidget

from tuppence.core.messages import Attachment
from tuppence.ui.composer.chips import extent
from tuppence.ui.kit.layouts import STRETCH, column, row
from tuppence.ui.kit.text_box import TextBox
from tuppence.ui.kit.theme import code_font, styled
from tuppence.ui.kit.widgets import button, label

_ROOM = QSize(720, 460)


class Preview(QDialog):
    def __init__(self, attachment: Attachment, unfold: Callable[[], object], parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(attachment.name)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.accepted.connect(unfold)
        buttons = row(label(extent(attachment), tone="muted"), STRETCH)
        if attachment.text:
            buttons.addWidget(button("Unfold into the message", self.accept))
        buttons.addWidget(button("Close", self.reject))
        body = _picture(attachment.image) if attachment.image else _text(attachment.text)
        body.setAccessibleName(attachment.name)
        self.setLayout(column(body, buttons, margins=(16, 16, 16, 16)))
        self.resize(_ROOM + QSize(32, 80))


def _picture(image: bytes) -> QWidget:
    picture, shown = QPixmap.fromImage(QImage.fromData(image)), QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
    picture.setDevicePixelRatio(max(1, picture.width() / _ROOM.width(), picture.height() / _ROOM.height()))
    shown.setPixmap(picture)
    return shown


def _text(text: str) -> QWidget:
    shown = styled(TextBox(text, read_only=True), "field")
    shown.setFont(code_font())
    return shown
