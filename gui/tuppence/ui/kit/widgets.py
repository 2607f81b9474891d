"""Small building blocks. Whatever words they are given stay plain text, and too many are cut short."""

import html
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QEvent, QObject, QPoint, QSize, Qt, QUrl
from PySide6.QtGui import QAction, QDesktopServices, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QMenu,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from tuppence.core.text import clipped
from tuppence.ui.kit.theme import zoomed

W = TypeVar("W", bound=QWidget)

STRETCH = None
TITLE_BAR = QSize(0, 40)
_WIDEST_CHOICE = 260
LONGEST_CAPTION = 2000  # Qt measures all of a caption, and needs minutes for some long ones
Item = QWidget | QLayout | int | None  # a number is a gap
Margins = tuple[int, int, int, int]


def styled(widget: W, kind: str = "", tone: str = "") -> W:
    """Choose a look from the style sheet."""
    widget.setProperty("kind", kind)
    widget.setProperty("tone", tone)
    if widget.testAttribute(Qt.WidgetAttribute.WA_WState_Polished):
        widget.style().polish(widget)
    return widget


class _PlainLabel(QLabel):
    def __init__(self, text: str, wrap: bool = False) -> None:
        super().__init__(wordWrap=wrap)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setText(text)

    def setText(self, text: str) -> None:
        super().setText(clipped(text, LONGEST_CAPTION))


def label(text: str = "", kind: str = "", tone: str = "", wrap: bool = False) -> QLabel:
    return styled(_PlainLabel(text, wrap), kind, tone)


def button(text: str, on_click: Callable[[], object], kind: str = "", tone: str = "") -> QPushButton:
    made = QPushButton(literal(text), autoDefault=False)
    made.setCursor(Qt.CursorShape.PointingHandCursor)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.clicked.connect(lambda: on_click())
    return styled(made, kind, tone)


def checkbox(text: str, checked: bool = False) -> QCheckBox:
    made = QCheckBox(literal(text))
    made.setChecked(checked)
    return made


def open_folder(folder: Path) -> None:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    QDesktopServices.openUrl(QUrl.fromLocalFile(folder))


def folder_link(folder: Path, text: str = "") -> QPushButton:
    return button(text or home_relative(folder), partial(open_folder, folder), "link")


def field(name: str, text: str = "", placeholder: str = "") -> QLineEdit:
    made = QLineEdit(text, placeholderText=placeholder or name)
    made.setAccessibleName(name)
    return made


def literal(text: str) -> str:
    """For buttons and menus, which read & as a shortcut."""
    return clipped(text, LONGEST_CAPTION).replace("&", "&&")


def tooltip(text: str) -> str:
    return (
        f"<p style='white-space: pre-wrap'>{html.escape(clipped(text, LONGEST_CAPTION))}</p>" if text else ""
    )


def home_relative(path: Path) -> str:
    return str("~" / path.relative_to(Path.home())) if path.is_relative_to(Path.home()) else str(path)


def row(*items: Item, margins: Margins = (0, 0, 0, 0), spacing: int = 8) -> QBoxLayout:
    return _filled(QHBoxLayout(), items, margins, spacing)


def column(*items: Item, margins: Margins = (0, 0, 0, 0), spacing: int = 8) -> QBoxLayout:
    return _filled(QVBoxLayout(), items, margins, spacing)


def _filled(layout: QBoxLayout, items: tuple[Item, ...], margins: Margins, spacing: int) -> QBoxLayout:
    layout.setContentsMargins(*margins)
    layout.setSpacing(spacing)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, int):
            layout.addSpacing(item)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout


def frame(layout: QLayout, kind: str = "") -> QFrame:
    made = QFrame()
    made.setLayout(layout)
    return styled(made, kind)


def page_header(*items: Item) -> QFrame:
    header = frame(row(*items, margins=(24, 4, 24, 4)), "header")
    header.setMinimumHeight(45)
    return header


def split(side: QLayout, main: QLayout, kind: str = "sidebar") -> QBoxLayout:
    """A list beside what is chosen in it. The list gives way where room is short."""
    side.setContentsMargins(12, 12, 12, 12)
    panel, rest = frame(side, kind), frame(main)
    follow_zoom(panel, lambda: panel.setMaximumWidth(zoomed(240)))
    layout = row(panel, rest, spacing=0)
    for index, (part, share) in enumerate(((panel, 3), (rest, 7))):
        part.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        layout.setStretch(index, share)
    return layout


class _FontWatcher(QObject):
    def __init__(self, widget: QWidget, on_change: Callable[[], object]) -> None:
        super().__init__(widget)
        self._on_change = on_change
        widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.FontChange:
            self._on_change()
        return False


def follow_zoom(widget: QWidget, fit: Callable[[], object]) -> None:
    """Call `fit` now, and whenever the size of the widget's text changes."""
    fit()
    _FontWatcher(widget, fit)


def centred(widget: QWidget, width: int, margins: Margins) -> QBoxLayout:
    follow_zoom(widget, lambda: widget.setMaximumWidth(zoomed(width)))
    layout = row(STRETCH, widget, STRETCH, margins=margins, spacing=0)
    layout.setStretch(1, 10_000)
    return layout


def clear(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


class ElidedLabel(_PlainLabel):
    """Shrinks with an ellipsis rather than widening its window."""

    def __init__(self, text: str = "", kind: str = "", tone: str = "") -> None:
        super().__init__(text)
        self.elision = Qt.TextElideMode.ElideRight
        styled(self, kind, tone)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def sizeHint(self) -> QSize:
        return super().sizeHint() + QSize(2, 0)

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), self.elision, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), text)


class Menu(QMenu):
    """Made when it is opened and gone when it closes. It never blocks the event loop."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setToolTipsVisible(True)

    def add(self, text: str, on_choose: Callable[[], object], checked: bool | None = None) -> QAction:
        action = self.addAction(literal(text))
        action.setCheckable(checked is not None)
        action.setChecked(bool(checked))
        action.triggered.connect(lambda: on_choose())
        return action


def beside(anchor: QWidget, size: QSize) -> QPoint:
    """Where a popup goes: under its button, or over it in the lower part of the window."""
    corner, window = anchor.mapToGlobal(QPoint()), anchor.window().geometry()
    screen = anchor.screen().availableGeometry()
    below = corner.y() + anchor.height() + 4
    y = below if below + size.height() <= window.bottom() else corner.y() - size.height() - 4
    x = min(corner.x(), min(window.right(), screen.right()) - size.width())
    return QPoint(max(screen.left(), x), max(screen.top(), y))


class Picker(QPushButton):
    """A button that shows a choice, and opens the others."""

    def __init__(self, name: str, fill: Callable[[Menu], object] | None = None, kind: str = "flat") -> None:
        super().__init__(autoDefault=False)
        self._name, self._fill = name, fill
        self.choice = ""
        self.setAccessibleName(name)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        styled(self, kind)
        if fill:
            self.clicked.connect(self._open)

    @classmethod
    def among(
        cls, name: str, choices: Iterable[str], chosen: str, on_choose: Callable[[str], object] = str
    ) -> "Picker":
        """For choices that are plain words."""

        def choose(choice: str) -> None:
            picker.show_choice(str(choice))
            on_choose(choice)

        def fill(menu: Menu) -> None:
            for choice in choices:
                menu.add(choice, partial(choose, choice), choice == picker.choice)

        picker = cls(name, fill, "")
        picker.show_choice(str(chosen))
        return picker

    def show_choice(self, choice: str, detail: str = "") -> None:
        self.choice = clipped(choice, LONGEST_CAPTION)
        self._fit_text()
        self.updateGeometry()
        self.setToolTip(tooltip(f"{self._name}: {detail or choice}"))
        self.setAccessibleName(f"{self._name}: {choice}")

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint().boundedTo(QSize(zoomed(64), zoomed(100)))

    def sizeHint(self) -> QSize:
        """For the whole choice, however much of it shows now."""
        measure = self.fontMetrics().horizontalAdvance
        extra = (
            min(measure(f"{self.choice} ▾"), zoomed(_WIDEST_CHOICE)) - measure(self.text())
            if self.choice
            else 0
        )
        return super().sizeHint() + QSize(extra, 0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_text()

    def _fit_text(self) -> None:
        if self.choice:
            metrics = self.fontMetrics()
            room = self.width() - super().sizeHint().width() + metrics.horizontalAdvance(self.text())
            fitted = metrics.elidedText(
                self.choice, Qt.TextElideMode.ElideMiddle, room - metrics.horizontalAdvance(" ▾") + 2
            )
            self.setText(f"{literal(fitted)} ▾")

    def _open(self) -> None:
        menu = Menu(self)
        assert self._fill
        self._fill(menu)
        menu.popup(beside(self, menu.sizeHint()))


class Remark(QFrame):
    """A line of news, good or bad, with buttons that act on it. Hidden while it has none."""

    def __init__(self, kind: str = "") -> None:
        super().__init__()
        self.text = label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self._actions = row()
        self.setLayout(column(self.text, self._actions, margins=(12, 10, 12, 10) if kind else (0, 0, 0, 0)))
        styled(self, kind).hide()

    def say(
        self, text: str, tone: str = "muted", actions: Mapping[str, Callable[[], object]] | None = None
    ) -> None:
        self.text.setText(text)
        styled(self.text, tone=tone)
        clear(self._actions)
        for name, action in (actions or {}).items():
            self._actions.addWidget(button(name, action))
        if actions:
            self._actions.addStretch()
        self.setVisible(bool(text))

    def complain(self, error: Exception) -> None:
        self.say(str(error), "bad")
