"""Emphasis as CommonMark has it, except within names, globs and products, and also beside CJK text."""

import re
from itertools import islice
from types import FunctionType, ModuleType
from unicodedata import east_asian_width

from markdown_it import rules_inline
from markdown_it.rules_inline import StateInline

from tuppence.ui.transcript.markup.verbatim import take

# Alone, `__init__` has the very form of `__bold__`, so only the name tells them apart.
_SPECIAL_NAMES = {
    *(name for kind in (type, int, dict, set, property, FunctionType, ModuleType) for name in dir(kind)),
    *(
        f"__{name}__"
        for names in (
            "main all file path version author future slots debug package spec loader import pycache",
            "enter exit next await aenter aexit aiter anext iadd matmul missing del copy deepcopy fspath",
            "cause context traceback wrapped tablename tests mocks snapshots fixtures proto",
            "line func function attribute asm dev",
        )
        for name in names.split()
    ),
}
_SPECIAL_NAMES |= {name.upper() for name in _SPECIAL_NAMES}
_GLOB_REACH = 8  # how many underscores may lie between two asterisks of a glob
_WORD = re.compile(r"[!-~]+")
_UNDERSCORED = re.compile(r"(?<!\w)_\w*+(?<=_)", re.ASCII)
_NAME_IN_CODE = re.compile(
    r"(?<=[/\\])_ | (?<=[\w)\]]\.)_ | \w++(?:\.\w|[/\\(\[]) | __[a-z]++_[a-z]", re.X | re.A
)

# These match at the start of a run of asterisks or underscores.
_OPERAND = "A-Za-z0-9Α-ω"
_CANNOT_OPEN = re.compile(
    rf"""
      \* (?!\.\.\.) [./\\_,;)\]{{?-]                     # *.py  COUNT(*)
    | (?<=[{_OPERAND})\]\\._]) \* [!-)+-~Α-ω]           # a*b  .*x
    | \* \w++ \* \. [a-z]                               # *test*.py
    | (?<=/) (?<!\w\*/) \* (?!\*)                        # src/*x, but not *this*/*that*
    | (?<=[{_OPERAND})\]]) \*\* (?![a-z]{{2,}}+\*\*) [!-)+-~]  # x**2, but not un**believ**able
    | (?<=[/\\]) \*\* [/\\.,;:)"']                       # src/**
    | \*\* [/\\] (?! [^*]*+ (?<![\s/\\]) \*\* (?![/\\]) )  # **/x, but not **/api/users**
    | (?<=") \*+ " (?!\w) | (?<=') \*+ ' (?!\w)          # "*"
    | (?<=[/\\]) _ | (?<=[^\s*(]\*) _ | _ \* \.          # a/_b  test_*.py
    """,
    re.VERBOSE,
)
_CANNOT_CLOSE = re.compile(
    rf"""
      (?<=[{_OPERAND})\]]) (?: \* [{_OPERAND}(\[] | \*\* \d )  # a*b  x**2
    | (?<=\b[A-Za-z]) \*\* [A-Za-z] \b  # x**y, but not **S**ingle
    | (?<=[/\\(_-]) \* (?!\*) | \* \. [a-z]              # src/*  test*.py
    | (?<=[/\\]) \*\* [/\\]                              # src/**/x
    | (?<=") \*+ " (?!\*) | (?<=') \*+ ' (?!\*)          # "*"
    | _ \* \.                                            # test_*.py
    """,
    re.VERBOSE,
)


def emphasis(state: StateInline, silent: bool) -> bool:
    source, start = state.src, state.pos
    if silent or source[start] not in "*_":
        return False
    name = _UNDERSCORED.match(source, start, state.posMax)
    if name and (name[0] in _SPECIAL_NAMES or _NAME_IN_CODE.match(source, start)):
        return take(state, silent, name.end())

    rules_inline.emphasis.tokenize(state, silent)
    run = state.delimiters[start - state.pos :]
    opens, closes = run[0].open, run[0].close
    before, after = source[start - 1 : start] or " ", source[state.pos : state.pos + 1] or " "
    # CommonMark wants a space between punctuation in bold and the next word, but CJK text has no spaces.
    if source[start] == "*" and (_is_cjk(before) or _is_cjk(after)):
        opens, closes = not after.isspace(), not before.isspace()
    opens = opens and not _CANNOT_OPEN.match(source, start)
    closes = closes and not _CANNOT_CLOSE.match(source, start) and not _continues_glob(state, start)
    for delimiter in run:
        delimiter.open, delimiter.close = opens, closes
    return True


def _continues_glob(state: StateInline, start: int) -> bool:
    """Whether the same asterisks stood for themselves earlier in this word, as in `*.test.*`."""
    length = state.pos - start
    before = islice(reversed(state.delimiters), length, length + _GLOB_REACH)
    earlier = next((each for each in before if each.marker == ord(state.src[start]) == ord("*")), None)
    if not earlier or earlier.open or earlier.close or earlier.length != length:
        return False
    return bool(_WORD.fullmatch(state.src, state.src.rfind("*", 0, start), start))


def _is_cjk(character: str) -> bool:
    return east_asian_width(character) in ("W", "F", "H")
