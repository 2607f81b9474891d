"""The window's own small dialogs. None of them blocks the event loop."""

import platform
from collections.abc import Callable
from importlib import metadata

import PySide6
from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QApplication, QDialog, QPlainTextEdit, QWidget

from tuppence.ui.kit.layouts import STRETCH, TITLE_BAR, Item, column, row
from tuppence.ui.kit.theme import code_font, styled, zoomed
from tuppence.ui.kit.widgets import button, label


class NoticeDialog(QDialog):
    def __init__(self, title: str, text: str, parent: QWidget | None) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAccessibleDescription(text)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._words = label(title, "title"), label(text, wrap=True)

    def finish(self, *items: Item, closing: str = "Close", others: tuple[QWidget, ...] = ()) -> None:
        """Lay out the dialog. Enter and Esc both choose the harmless `closing` button."""
        close = button(closing, self.reject, "primary")
        buttons = row(STRETCH, *others, close)
        self.setLayout(column(*self._words, *items, buttons, margins=(24, 20, 24, 20), spacing=12))
        close.setAutoDefault(True)
        close.setFocus()
        self.resize(zoomed(440), self.heightForWidth(zoomed(440)))


def versions() -> str:
    return (
        f"Tuppence {metadata.version('tuppence')}, Python {platform.python_version()}, "
        f"PySide {PySide6.__version__}, {platform.system()} {platform.release()}"
    )


def about(parent: QWidget) -> None:
    notice = NoticeDialog("About Tuppence", f"A desktop coding agent.\n\n{versions()}", parent)
    notice.finish()
    notice.open()


def ask_before_quitting(parent: QWidget, on_quit: Callable[[], object]) -> None:
    notice = NoticeDialog(
        "Quit while work is running?",
        "Quitting stops every run and batch. Finished messages, costs and file changes are kept.",
        parent,
    )
    leave = button("Stop and quit", lambda: (notice.close(), on_quit()))
    notice.finish(closing="Keep working", others=(leave,))
    notice.open()


class FaultReport(NoticeDialog):
    """A window of its own, so that no open dialog blocks it, and it blocks nothing."""

    def __init__(self) -> None:
        super().__init__(
            "Something went wrong in Tuppence",
            "The last thing that you did may not have finished. You can close this and carry on. To report "
            "the fault, copy the text below: your keys are hidden in it, and nothing has been sent.",
            None,
        )
        self.text = styled(QPlainTextEdit(versions(), readOnly=True, tabChangesFocus=True), "field")
        self.text.setAccessibleName("Report")
        self.text.setFont(code_font())
        copy = button("Copy report", lambda: QApplication.clipboard().setText(self.text.toPlainText()))
        self.finish(self.text, others=(copy,))
        self.resize(QSize(zoomed(720), zoomed(460)).boundedTo(self.screen().availableSize() - TITLE_BAR))
