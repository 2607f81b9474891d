"""Finds widgets by what a user would read on them."""

from PySide6.QtCore import QEvent, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel, QLineEdit, QMenu, QTextEdit, QWidget

from tests.waiting import until
from tuppence.ui.chat.dock.dock import Dock
from tuppence.ui.kit.row_list import RowList


def sights():
    """Every visible (text, widget, point) of every window, the topmost window first."""
    QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)  # or a new widget has no size yet
    tops = [
        QApplication.activePopupWidget(),
        QApplication.activeModalWidget(),
        *QApplication.topLevelWidgets(),
    ]
    for top in dict.fromkeys(top for top in tops if top and top.isVisible()):
        for widget in [top, *top.findChildren(QWidget)]:
            if widget.isVisible() and widget.window() is top:
                yield from ((text, point[0], point[1]) for text, *point in _sights_in(widget) if text)


def _sights_in(widget):
    centre = widget.rect().center()
    if isinstance(widget, QMenu):
        for action in widget.actions():
            yield action.text(), widget, widget.actionGeometry(action).center()
    elif isinstance(widget, RowList):
        for number, row in enumerate(widget.rows):
            point = widget.visualRect(widget.model().index(number)).center()
            for text in (row.title, row.detail, row.subtitle):
                yield text, widget.viewport(), point
    elif isinstance(widget, QTextEdit):
        yield widget.toPlainText(), widget, centre
    elif isinstance(widget, QLabel | QAbstractButton):
        centre.setX(min(centre.x(), 10))  # a check box is no wider than its words
        yield widget.text(), widget, centre
    if widget.accessibleName() and not isinstance(widget, QLabel):
        yield widget.accessibleName(), widget, centre


def shown(part):
    return [text for text, *_ in sights() if part in text]


async def settled():
    """Wait until Qt has handled its pending events, and they have stopped moving widgets and the focus."""

    def picture():
        places = [(it, it.geometry()) for it in QApplication.allWidgets() if it.isVisible()]
        return QApplication.activeWindow(), QApplication.focusWidget(), dict(places)

    pictures = []
    await until(lambda: pictures.append(picture()) or pictures[-3:] == [pictures[-1]] * 3)


def is_card_too_new():
    """A person takes longer to read a new card than the dock takes to release it."""
    return any(dock.is_holding for top in QApplication.topLevelWidgets() for dock in top.findChildren(Dock))


async def see(part):
    return await until(lambda: not is_card_too_new() and shown(part))


async def find(name, kind=QWidget):
    def matches():
        return [
            it
            for it in sights()
            if it[0] == name and isinstance(it[1], kind) and not isinstance(it[1], QLabel)
        ]

    return (await until(lambda: not is_card_too_new() and matches()))[0][1:]


async def click(name):
    widget, point = await find(name)
    QTest.mouseClick(widget, Qt.MouseButton.LeftButton, pos=point)


async def fill(name, text):
    box, _ = await find(name, QLineEdit)
    await settled()  # a window that has just opened takes the focus first
    box.setFocus()
    box.selectAll()
    box.insert(text)
    return box
