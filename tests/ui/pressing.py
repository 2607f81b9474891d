"""Keys and menus, as a user works them."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.ui.looking import click


def press(keys):
    top = QApplication.activePopupWidget() or QApplication.activeWindow()
    QTest.keySequence(top.focusWidget() or top, QKeySequence(keys))


async def choose(window, title, item):
    bar = window.menu_bar
    place = bar.actionGeometry(bar.menus[title].menuAction()).center()
    QTest.mouseClick(bar, Qt.MouseButton.LeftButton, pos=place)
    await click(item)
