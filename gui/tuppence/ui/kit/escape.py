"""Lets a widget handle Esc when it has something to cancel."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent


def claims_escape(event: QEvent, action: Callable[[], object]) -> bool:
    """Claiming the key first keeps it from the window's shortcut, which would stop the run."""
    is_key = event.type() in (QEvent.Type.ShortcutOverride, QEvent.Type.KeyPress)
    if not (is_key and isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape):
        return False
    event.accept()
    if event.type() == QEvent.Type.KeyPress:
        action()
    return True
