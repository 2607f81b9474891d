"""Notifications on macOS and Windows, where Qt shows them through a tray icon."""

from collections.abc import Callable

from PySide6.QtWidgets import QSystemTrayIcon, QWidget


class DesktopTray:
    def __init__(self, window: QWidget, on_click: Callable[[str], object]) -> None:
        self._key = ""
        self._icon = QSystemTrayIcon(window.windowIcon(), window)
        self._icon.messageClicked.connect(lambda: on_click(self._key))
        self._icon.activated.connect(lambda: on_click(self._key))

    async def show(self, key: str, title: str, body: str) -> None:
        if QSystemTrayIcon.isSystemTrayAvailable():
            self._key = key
            self._icon.show()
            self._icon.showMessage(title, body)
