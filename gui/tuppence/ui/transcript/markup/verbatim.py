"""Inline rules that keep formulas and Windows paths as they were written."""

import re
from functools import lru_cache

from markdown_it.rules_inline import StateInline

# Each search stops at the next opener, so unclosed ones take linear time.
MATH = re.compile(
    r"""
      \\\( (?: [^\\`] | \\[^()] )* \\\)
    | \\\[ (?: [^\\`] | \\[^\[\]] )* \\\] (?!\()  # with an address after it, it is an escaped link
    | \$\$ (?: [^\\`$] | \\. )+ \$\$
    # Prices and shell variables have a space before the next dollar sign, or a name or number after it.
    | (?<!\w) \$ (?![\s*] | \d[^$*]*+\*\*) (?: [^\\`$] | \\. )+ (?<!\s) \$ (?![\w{(])
    | (?<!\w) \$ [ ] [^\\`$]*+ \\. (?: [^\\`$] | \\. )+ (?<=[ ]) \$ (?![\w{(])
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_ROOTED_PATH_OR_WORD = re.compile(
    r"""
    (?P<rooted>
        [^\s\w\\%.~]*+ (?: [A-Za-z]: | \\\\[\w.?$-]++ | %\w++% | \.\.? | ~ ) \\ \S*+
        (?: (?: [ ] [^\s\\]++ ){1,3} \\ \S*+ )*  # folders with spaces in their names
    ) | \S+
    """,
    re.VERBOSE,
)
# A backslash that nobody would write as an escape, as in `src\app`, `app\.cache` or `src\*.py`.
_SEPARATOR = re.compile(r"\\[^\W_]|[^\W\d]\\(?:\.\w|__|\*\.\w|\*\*\\)|\b[A-Za-z]:\\")


def math(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] not in "$\\" or not (found := MATH.match(state.src, state.pos, state.posMax)):
        return False
    return take(state, silent, found.end())


def path_separator(state: StateInline, silent: bool) -> bool:
    is_separator = state.src[state.pos] == "\\" and state.pos in _in_paths(state.src)
    return is_separator and take(state, silent, state.pos + 1)


def take(state: StateInline, silent: bool, end: int) -> bool:
    """Read up to `end` as plain text."""
    if not silent:
        state.pending += state.src[state.pos : end]
    state.pos = end
    return True


@lru_cache(maxsize=4)
def _in_paths(source: str) -> frozenset[int]:
    words = _ROOTED_PATH_OR_WORD.finditer(source)
    paths = (word for word in words if word["rooted"] or _SEPARATOR.search(word[0]))
    return frozenset(position for path in paths for position in range(*path.span()))
