"""Colours, fonts and the style sheet."""

import re
import tomllib
from collections.abc import Callable
from functools import cache
from string import Template
from typing import TypeVar

from msgspec import Struct, convert, structs
from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from tuppence.core.resources import resource

W = TypeVar("W", bound=QWidget)
_SIZES = (82, 92, 125, 160, 220)
_PALETTE_ROLES = {
    "background": (QPalette.ColorRole.Window, QPalette.ColorRole.Base),
    "raised": (QPalette.ColorRole.Button, QPalette.ColorRole.AlternateBase, QPalette.ColorRole.ToolTipBase),
    "text": (
        QPalette.ColorRole.WindowText,
        QPalette.ColorRole.Text,
        QPalette.ColorRole.ButtonText,
        QPalette.ColorRole.ToolTipText,
        QPalette.ColorRole.HighlightedText,
    ),
    "muted": (QPalette.ColorRole.PlaceholderText,),
    "accent": (QPalette.ColorRole.Link, QPalette.ColorRole.Accent),
    "selection": (QPalette.ColorRole.Highlight,),
}


class Colors(Struct, frozen=True):
    background: str
    panel: str  # the side panels
    raised: str  # the composer, buttons, card headers
    tint: str  # message bubbles and code
    selected: str
    border: str
    edge: str  # the outline of what can be typed in or dragged
    text: str
    muted: str
    accent: str
    on_accent: str
    selection: str
    good: str
    bad: str
    added: str
    removed: str
    blue: str
    purple: str


@cache
def _themes() -> dict[str, Colors]:
    return convert(tomllib.loads(resource("themes/colors.toml").read_text("utf-8")), dict[str, Colors])


def colors() -> Colors:
    """The current colours. A widget that caches them must reload on `QEvent.PaletteChange`."""
    is_dark = QGuiApplication.palette().window().color().lightness() < 128
    return _themes()["dark" if is_dark else "light"]


def code_font() -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setPointSizeF(QGuiApplication.font().pointSizeF() * 0.92)
    return without_ligatures(font)


def without_ligatures(font: QFont) -> QFont:
    """Some fonts would draw `!=` or `->` as one sign. Ligatures that a script requires stay on."""
    for feature in ("liga", "clig", "calt"):
        font.setFeature(QFont.Tag(feature), 0)
    return font


@cache
def _usual_points() -> float:
    """The font size at 100%. The first call must come before any zoom."""
    return QGuiApplication.font().pointSizeF()


def set_zoom(percent: int) -> None:
    """Scale the font. The style sheet's sizes follow at the next `apply_theme`."""
    font, points = QGuiApplication.font(), _usual_points() * percent / 100
    if points != font.pointSizeF():
        font.setPointSizeF(points)
        QApplication.setFont(font)


def zoomed(pixels: int) -> int:
    """Scale a length by the zoom. Use it for anything that holds text."""
    return round(pixels * QGuiApplication.font().pointSizeF() / _usual_points())


def spaced(pixels: int) -> int:
    """Scale a margin or a gap. They grow half as fast as the text, so that a zoomed window keeps its room."""
    return (pixels + zoomed(pixels)) // 2


def apply_theme(choice: str = "system") -> None:
    """Use the "light" or "dark" theme, or the one that the system shows now."""
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    if choice == "system":
        choice = "dark" if app.styleHints().colorScheme() == Qt.ColorScheme.Dark else "light"
    values = structs.asdict(_themes()[choice])
    palette = QPalette(QColor(values["raised"]), QColor(values["background"]))
    for name, roles in _PALETTE_ROLES.items():
        for role in roles:
            palette.setColor(role, QColor(values[name]))
    # Qt restyles from a list of bare pointers, and crashes if a thread lets go of a parentless widget meanwhile.
    _kept_alive = app.topLevelWidgets()
    app.setPalette(palette)
    sizes = {f"size{percent}": f"{app.font().pointSizeF() * percent / 100:.1f}pt" for percent in _SIZES}
    sheet = Template(re.sub(r"padding[^;}]*", _spaced_rule, resource("themes/style.qss").read_text("utf-8")))
    icons = resource("icons").as_posix()
    app.setStyleSheet(sheet.substitute(values | sizes, icons=icons, theme=choice, tick=zoomed(14)))


def _spaced_rule(rule: re.Match[str]) -> str:
    return re.sub(r"\d+(?=px)", lambda length: str(spaced(int(length[0]))), rule[0])


def styled(widget: W, kind: str = "", tone: str = "") -> W:
    """Choose a look from the style sheet."""
    widget.setProperty("kind", kind)
    widget.setProperty("tone", tone)
    if widget.testAttribute(Qt.WidgetAttribute.WA_WState_Polished):
        # Asking for `widget.style()` would make PySide build QStyle, with its 570 enum members.
        QApplication.sendEvent(widget, QEvent(QEvent.Type.Polish))
    return widget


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
