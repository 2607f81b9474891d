import ast
import random
from pathlib import PurePath

import pytest

from tuppence.workspace.content.syntax import new_flaw

PART = '''
@decorated
class Shape{n}(Base):
    """Its text."""

    @property
    def area(self):
        def inner():
            return [1,
2]
        return inner()

    async def grow(self, by):
        if by:
            await self.wait()
        else:
            return {{"a": by}}

try:
    def first():
        pass

    def second():
        pass
except ImportError:
    SCRIPT = f"""
def inside():
    return 1

def also_inside():
    return 2
"""

def last{n}():
    return 1 + \\
        2
'''
SOURCE = "".join(PART.format(n=n) for n in range(4))
PIECES = [
    "",
    "",
    "(",
    ")",
    "{",
    '"""',
    '"""a"""',
    ":",
    "\\",
    "\n",
    "  ",
    "\t",
    "x = 1\n",
    "else:\n",
    "@x\n",
    "def f():\n",
]


def parses(text):
    try:
        ast.parse(text)
    except SyntaxError:
        return False
    return True


def damaged(text, chance):
    pieces = text.splitlines(keepends=True) if chance.random() < 0.5 else list(text)
    at = chance.randrange(len(pieces))
    pieces[at : at + chance.randrange(4)] = chance.choice(PIECES)
    return "".join(pieces)


@pytest.mark.filterwarnings("ignore:invalid")
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_change_is_judged_as_if_the_whole_file_were_parsed(line_end):
    chance, before = random.Random(line_end), SOURCE.replace("\n", line_end)
    for _ in range(250):
        after = damaged(before, chance)
        assert (new_flaw(PurePath("a.py"), before, after) is None) == parses(after), after


def test_a_line_that_ends_the_surrounding_block_is_noticed():
    assert new_flaw(PurePath("a.py"), SOURCE, SOURCE.replace("        pass\n", "        pass\ndef f():\n", 1))


def test_a_sound_change_to_one_method_parses_little_else(monkeypatch):
    parsed, parse = [], ast.parse
    before = SOURCE * 20 + "class Mine:\n    def method(self):\n        old()\n" + SOURCE * 20
    with monkeypatch.context() as patch:
        patch.setattr(ast, "parse", lambda text, name: parsed.append(text) or parse(text, name))
        assert new_flaw(PurePath("a.py"), before, before.replace("old()", "new()")) is None
    assert 0 < len("".join(parsed)) < 500
