import random
import re

import pytest

from tuppence.app.projects import paged_text
from tuppence.app.projects.paged_text import PagedText


@pytest.mark.parametrize("seed", range(40))
def test_rows_lines_and_matches_agree_with_the_whole_text(seed, monkeypatch):
    monkeypatch.setattr(paged_text, "_PAGE_CHARACTERS", 700)
    rng = random.Random(seed)
    words = ["\n", "\n\n", "ab", "AB ", "😀", "\r", "\u2028", "x" * 500, "ab" * 450]
    pieces = ["".join(rng.choices(words, k=rng.randrange(8))) for _ in range(seed)]
    whole, text = "".join(pieces), PagedText(pieces)
    lines = whole.removesuffix("\n").split("\n")

    rebuilt = {}
    for number in range(text.row_count):
        row = text.row(number)
        assert row.continues == (row.line in rebuilt)
        rebuilt[row.line] = rebuilt.get(row.line, "") + row.text
        assert whole[row.start : row.end] == row.text
        assert text.row_at(row.start) == number
        assert row.continues or text.start_of(row.line) == row.start
    assert list(rebuilt.values()) == lines
    assert text.start_of(10**9) == text.start_of(len(lines))
    start, end = sorted(rng.randint(0, len(whole)) for _ in range(2))
    assert text.between(start, end) == whole[start:end]
    assert list(text.find("aBa")) == [it.start() for it in re.finditer("aba", whole, re.IGNORECASE)]
