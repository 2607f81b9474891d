from itertools import product

import pytest
from PySide6.QtGui import QColor

from tuppence.ui.kit.theme import apply_theme, colors

INKS = ("text", "muted", "accent", "good", "bad", "blue", "purple")
PAGES = ("background", "panel", "raised", "tint")
FILLS = ("selected", "selection", "added", "removed")


def luminance(color):
    red, green, blue = (
        part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4
        for part in QColor(color).getRgbF()[:3]
    )
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def contrast(*pair):
    darker, lighter = sorted(map(luminance, pair))
    return (lighter + 0.05) / (darker + 0.05)


@pytest.fixture(params=["light", "dark"])
def ratios(qapp, request):
    apply_theme(request.param)
    yield lambda pairs: {pair: contrast(*(getattr(colors(), name) for name in pair)) for pair in pairs}
    apply_theme("light")


def test_the_measure_agrees_with_known_ratios():
    assert contrast("#000000", "#ffffff") == pytest.approx(21)
    assert contrast("#777777", "#ffffff") < 4.5 < contrast("#767676", "#ffffff")


def test_every_text_colour_can_be_read_on_every_surface(ratios):
    pairs = [*product(INKS, PAGES + FILLS), ("on_accent", "accent")]
    assert {pair: ratio for pair, ratio in ratios(pairs).items() if ratio < 4.5} == {}


def test_the_outlines_of_controls_and_of_the_focus_stand_out(ratios):
    pairs = product(("edge", "accent"), PAGES)
    assert {pair: ratio for pair, ratio in ratios(pairs).items() if ratio < 3} == {}
