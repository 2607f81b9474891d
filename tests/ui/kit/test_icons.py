import sys

import pytest
from PySide6.QtGui import QColor, QImage, QPainter

from tuppence.ui.kit.icons import draw_icon, icon_button
from tuppence.ui.kit.theme import apply_theme, colors, set_zoom


def solid_colors(image):
    pixels = (image.pixelColor(x, y) for x in range(image.width()) for y in range(image.height()))
    return {it.name() for it in pixels if it.alpha() == 255}


def drawn(name, scale):
    image = QImage(16 * scale, 16 * scale, QImage.Format.Format_ARGB32)
    image.setDevicePixelRatio(scale)
    image.fill(QColor(0, 0, 0, 0))
    with QPainter(image) as painter:
        draw_icon(painter, QImage(16, 16, image.format()).rect(), name, "good")
    return image


async def test_an_icon_is_drawn_anew_for_a_dense_screen():
    dense = drawn("search", 3)
    assert colors().good in solid_colors(dense)
    assert dense != drawn("search", 1).scaled(48, 48)
    assert "lucide" not in sys.modules


async def test_a_button_follows_the_theme_and_the_zoom():
    made = icon_button("plus", "Add <b>", print)
    made.show()
    try:
        for theme, zoom, side in ("dark", 200, 32), ("light", 150, 24):
            set_zoom(zoom)
            apply_theme(theme)
            assert made.iconSize().height() == side
            assert colors().muted in solid_colors(made.icon().pixmap(side).toImage())
    finally:
        set_zoom(100)
        apply_theme("light")
        made.close()
    assert made.accessibleName() == "Add <b>"
    assert "Add &lt;b&gt;" in made.toolTip()


async def test_an_unknown_name_is_an_error():
    with pytest.raises(LookupError, match="no-such"):
        icon_button("no-such", "Nothing", print)
