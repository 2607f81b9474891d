"""Shows a project file in the window, since asking the system to open a file could run it."""

import asyncio
import sys
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QColor, QDesktopServices, QTextCursor, QTextFormat
from PySide6.QtWidgets import QDialog, QTextEdit, QWidget

from tuppence.ui.kit.labels import home_relative
from tuppence.ui.kit.layouts import STRETCH, column, row
from tuppence.ui.kit.tasks import spawn
from tuppence.ui.kit.text_box import TextBox
from tuppence.ui.kit.theme import code_font, colors, styled
from tuppence.ui.kit.widgets import ElidedLabel, Remark, button, named
from tuppence.ui.transcript.widgets.files import FileLink

_MAX_BYTES = 2_000_000
_INERT = "c cc cfg cpp cs css gif go h hpp ini java jpeg jpg json kt log md pdf png rs rst sql toml txt webp yaml yml"
_INERT_ON_LINUX = "js jsx lua php py rb ts tsx"  # elsewhere their interpreter may be what opens them


def is_inert(path: Path) -> bool:
    """Whether the system's own program for it would only show it."""
    endings = f"{_INERT} {_INERT_ON_LINUX if sys.platform == 'linux' else ''}".split()
    try:
        return path.suffix[1:].lower() in endings and not path.lstat().st_mode & 0o111
    except OSError:
        return False


class FileViewer(QDialog):
    def __init__(self, link: FileLink, parent: QWidget) -> None:
        super().__init__(parent)
        self._link = link
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(link.path.name.replace("[*]", ""))
        self.text = named(styled(TextBox(read_only=True), "field"), "The file's text")
        self.text.setFont(code_font())
        self._remark = Remark()
        title = ElidedLabel(home_relative(link.path) + (f", line {link.line:,}" if link.line else ""))
        outside = button("Open in its app", self._open_outside)
        folder = button("Show folder", lambda: self._hand_over(link.path.parent))
        actions = row(title, STRETCH, outside, folder, button("Close", self.close))
        self.setLayout(column(self._remark, self.text, actions, margins=(14, 14, 14, 14)))
        outside.setVisible(is_inert(link.path))
        # macOS launches a folder such as Name.app.
        folder.setHidden(sys.platform == "darwin" and bool(link.path.parent.suffix))
        self.resize(parent.window().size() * 0.75)
        spawn(self, self._load())

    async def _load(self) -> None:
        def read() -> bytes:
            with self._link.path.open("rb") as file:
                return file.read(_MAX_BYTES + 1)

        try:
            data = await asyncio.to_thread(read)
        except OSError as error:
            self._remark.say(f"Could not read the file: {error.strerror}.", "bad")
            return
        if len(data) > _MAX_BYTES or b"\0" in data:
            self._remark.say(
                "Only UTF-8 text of up to 2 MB is shown here. Use another program for this file."
            )
            return
        self.text.setPlainText(data.decode("utf-8-sig", "replace"))
        block = self.text.line(self._link.line - 1)
        if block.isValid():
            line: Any = QTextEdit.ExtraSelection()
            line.cursor = QTextCursor(block)
            line.format.setBackground(QColor(colors().selection))
            line.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
            self.text.setExtraSelections([line])
            self.text.setTextCursor(line.cursor)
            self.text.centerCursor()

    def _open_outside(self) -> None:
        if is_inert(self._link.path):  # a run may have changed it since
            self._hand_over(self._link.path)
        else:
            self._remark.say("The file has changed, and opening it could now run it.", "bad")

    def _hand_over(self, path: Path) -> None:
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(path)):
            self._remark.say("Your system has no program set to open it.", "bad")
