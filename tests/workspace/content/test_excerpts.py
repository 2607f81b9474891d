import ast
import random
from pathlib import PurePath

import pytest

from tuppence.workspace.content import syntax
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


def damaged(text, chance, insertions=PIECES):
    pieces = text.splitlines(keepends=True) if chance.random() < 0.5 else list(text)
    at = chance.randrange(len(pieces))
    pieces[at : at + chance.randrange(4)] = chance.choice(insertions)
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


WITH_BRACES = {
    "a.ts": """import { a } from "a";

export class Shape<T> extends Base {
  private size = old();

  /** Its area. */
  area(by: number): number {
    const text = `

  inside() {}

next();

`;

    return [1, 2].length;
  }

  @logged
  grow() {}
}

/*

disabled();

*/
function last() {
  if (a) {
    return 1;
  }

  else {
    return 2;
  }
}

describe("it", () => {
  one();

  two();
});

""",
    "a.go": """type Shape struct {
\tsize int

\tname string
}

// Area is its area.
func (s Shape) Area() int {
\tswitch s.size {
\tcase 1:
\t\treturn 1

\tdefault:
\t}

\treturn old()
}

""",
    "a.rs": """#[derive(Debug)]
enum Kind {
    Round,

    Flat(u8),
}

impl<'a> Shape<'a> {
    fn area(&self) -> u8 {
        let size = 1;

        size
    }

    #[inline]
    fn grow(&self) { old(); }
}

""",
}
BRACE_PIECES = [
    "",
    "",
    "(",
    ")",
    "{",
    "}",
    "}\n",
    "`",
    '"',
    "/*",
    "/* a */",
    "\n\n",
    ",",
    "x = 1;\n",
    "else {}\n",
]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("name", WITH_BRACES)
def test_a_change_among_braces_is_judged_as_if_the_whole_file_were_parsed(monkeypatch, name, line_end):
    chance, before = random.Random(name + line_end), (WITH_BRACES[name] * 4).replace("\n", line_end)
    afters = [damaged(before, chance, BRACE_PIECES) for _ in range(100)]
    found = [new_flaw(PurePath(name), before, after) for after in afters]
    monkeypatch.setattr(syntax, "_CUTS", {})
    assert found == [new_flaw(PurePath(name), before, after) for after in afters]
    assert any(found)


@pytest.mark.parametrize("name", WITH_BRACES)
def test_a_sound_change_among_braces_parses_little_else(monkeypatch, name):
    path, parsed = PurePath(name), []
    check, around = syntax._CHECKS[path.suffix], WITH_BRACES[name] * 20
    monkeypatch.setitem(syntax._CHECKS, path.suffix, lambda text, by: parsed.append(text) or check(text, by))
    assert new_flaw(path, around * 2, around + around.replace("old()", "other()", 1)) is None
    assert 0 < len("".join(parsed)) < 300
