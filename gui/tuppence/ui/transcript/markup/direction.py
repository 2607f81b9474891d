"""Which way a list item reads."""

from collections.abc import Iterable
from unicodedata import bidirectional

from tuppence.ui.transcript.markup.inline import Style


def reads_right_to_left(fragments: Iterable[tuple[str, Style]]) -> bool:
    """By its first word or by most of its words, since a Hebrew or Arabic item often starts with a Latin name."""
    prose = "".join(text for text, style in fragments if not style.code)
    if prose.isascii():
        return False
    first_letters = (next(filter(str.isalpha, word), "") for word in prose.split())
    words = [bidirectional(letter) in ("R", "AL") for letter in first_letters if letter]
    return any(words[:1]) or 2 * sum(words) > len(words)
