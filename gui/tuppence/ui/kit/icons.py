"""Lucide's icons (https://lucide.dev/icons) by name.

A name may end in "-filled". A `tone` is the name of one of the theme's colours.
"""

import sqlite3
from collections.abc import Callable
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

from PySide6.QtCore import QEvent, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QIcon, QPainter, QPaintEvent, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QPushButton, QWidget

from tuppence.ui.kit.theme import colors, follow_zoom, styled, zoomed
from tuppence.ui.kit.widgets import literal, tooltip

ICON_SIZE = 16  # at 100% zoom
_GAP = 4  # added to Qt's own between a button's icon and its text
_CHANGES_OF_LOOK = (QEvent.Type.PaletteChange, QEvent.Type.FontChange, QEvent.Type.DevicePixelRatioChange)


@cache
def _drawings() -> sqlite3.Connection:
    """Open the package's file without importing the package, which would slow the launch."""
    folders = getattr(find_spec("lucide"), "submodule_search_locations", [])
    path = Path(folders[0], "data", "lucide-icons.db")
    return sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)


@lru_cache(maxsize=512)
def _pixmap(name: str, color: str, side: int, scale: float, gap: int = 0) -> QPixmap:
    outline = name.removesuffix("-filled")
    found = _drawings().execute("SELECT svg FROM icons WHERE name = ?", (outline,)).fetchone()
    if not found:
        raise LookupError(f"Lucide has no icon named {name!r}.")
    drawing = found[0].replace("currentColor", color)
    if name != outline:
        drawing = drawing.replace('fill="none"', f'fill="{color}"')
    pixels = round(side * scale)
    pixmap = QPixmap(round((side + gap) * scale), pixels)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        QSvgRenderer(drawing.encode()).render(painter, QRectF(0, 0, pixels, pixels))
    pixmap.setDevicePixelRatio(scale)
    return pixmap


def draw_icon(
    painter: QPainter, box: QRect | QRectF, name: str, tone: str = "muted", size: int = ICON_SIZE
) -> None:
    """Draw the icon in the middle of `box`. `size` follows the zoom."""
    side = zoomed(size)
    pixmap = _pixmap(name, getattr(colors(), tone), side, painter.device().devicePixelRatioF())
    painter.drawPixmap(
        round(box.x() + (box.width() - side) / 2), round(box.y() + (box.height() - side) / 2), pixmap
    )


class Icon(QWidget):
    """An icon beside words that say the same, so screen readers can skip it."""

    def __init__(self, name: str, tone: str = "muted", size: int = ICON_SIZE) -> None:
        super().__init__()
        self.name, self.tone, self._size = name, tone, size
        follow_zoom(self, lambda: self.setFixedSize(zoomed(size), zoomed(size)))

    def show_icon(self, name: str, tone: str = "muted") -> None:
        self.name, self.tone = name, tone
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.name:
            with QPainter(self) as painter:
                draw_icon(painter, self.rect(), self.name, self.tone, self._size)


class IconButton(QPushButton):
    """A button with an icon before its text, if it has any."""

    def __init__(self, icon: str, text: str, on_click: Callable[[], object], kind: str, tone: str) -> None:
        super().__init__(literal(text), autoDefault=False)
        self.icon_name, self._tone = icon, tone
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.clicked.connect(lambda: on_click())
        styled(self, kind, tone)
        self._draw()

    def show_icon(self, icon: str, name: str = "") -> None:
        """Change the icon and, if given, the name that the tooltip and screen readers give."""
        self.icon_name = icon
        self._draw()
        if name:
            self.setAccessibleName(name)
            self.setToolTip(tooltip(name))

    def event(self, event: QEvent) -> bool:
        if event.type() in _CHANGES_OF_LOOK:
            self._draw()
        return super().event(event)

    def _draw(self) -> None:
        usual = {"primary": "on_accent", "send": "on_accent", "link": "accent"}.get(self.property("kind"))
        side, gap, icon = zoomed(ICON_SIZE), zoomed(_GAP) if self.text() else 0, QIcon()
        for mode, tone in (QIcon.Mode.Normal, self._tone or usual or "text"), (QIcon.Mode.Disabled, "edge"):
            color = getattr(colors(), tone)
            icon.addPixmap(_pixmap(self.icon_name, color, side, self.devicePixelRatioF(), gap), mode)
        self.setIcon(icon)
        self.setIconSize(QSize(side + gap, side))


def icon_button(
    icon: str, name: str, on_click: Callable[[], object], kind: str = "icon", tone: str = "muted"
) -> IconButton:
    """A button that shows only an icon. `name` is its tooltip, and its name for screen readers."""
    made = IconButton(icon, "", on_click, kind, tone)
    made.show_icon(icon, name)
    return made


def icon_text_button(
    icon: str, text: str, on_click: Callable[[], object], kind: str = "", tone: str = ""
) -> IconButton:
    return IconButton(icon, text, on_click, kind, tone)
