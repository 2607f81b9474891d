"""Globs and regular expressions, matched in linear time."""

import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from tuppence.core.errors import ToolError

DISK_IGNORES_CASE = sys.platform in ("darwin", "win32")

# pathspec's expressions match everything below a path too, whereas git judges each entry by itself. An end
# mark, added to both pattern and path as one more name, holds a match to the entry and tells its kind.
_FILE, _FOLDER, _EITHER = "/\0f", "/\0d", "/\0?"
_NEGATED_CLASS = re.compile(r"(?<!\\)\[\^(\]?[^\]]*?)(-?)\]")
_NAMED_CLASSES = {
    "[:digit:]": "0-9", "[:lower:]": "a-z", "[:upper:]": "A-Z", "[:alpha:]": "a-zA-Z",
    "[:alnum:]": "a-zA-Z0-9", "[:xdigit:]": "a-fA-F0-9", "[:space:]": " \t", "[:blank:]": " \t",
}  # fmt: skip
_BRACES = re.compile(r"(?<!\\)\{([^{}]*,[^{}]*)\}")
_BRACKETS = re.compile(r"(?<![\\[])(\[{1,2}[^][/\\]+\]{1,2})")
_MOST_PAIRS = 6  # of brackets, each of which doubles the readings
_MOST_ALTERNATIVES = 1_000
_SET_SIZE = 200  # RE2 slows down, then runs out of memory, with many more patterns in one set


class Globs:
    """Patterns in .gitignore syntax. The last match decides, and a malformed one matches nothing."""

    def __init__(self, patterns: Iterable[str], ignores_case: bool = DISK_IGNORES_CASE) -> None:
        import re2
        from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

        options = _options(case_sensitive=not ignores_case, dot_nl=True)
        self._sets: list[tuple[Any, list[bool]]] = []  # the latest patterns first
        for pattern in patterns:
            if not self._sets or len(self._sets[0][1]) == _SET_SIZE:
                self._sets.insert(0, (re2.Set.MatchSet(options), []))
            expressions, selects = self._sets[0]
            with suppress(ValueError, re2.error):
                regex, _ = GitIgnoreSpecPattern.pattern_to_regex(_marked(pattern.removeprefix("!")))
                if regex:
                    expressions.Add(_NEGATED_CLASS.sub(r"[^\1/\2]", regex))
                    selects.append(not pattern.startswith("!"))
        try:
            for expressions, _ in self._sets:
                expressions.Compile()
        except re2.error:
            raise ToolError("The glob, or a .gitignore file, has patterns too long to match.") from None

    @classmethod
    def from_model(cls, pattern: str, *, anywhere: bool = False) -> "Globs":
        """With `{a,b}` expanded. `anywhere` lets a pattern with a slash start at any depth.

        Brackets also match themselves, since web frameworks have names such as `[slug]`.
        """
        negated = pattern.startswith("!")
        patterns = ["*"] if negated else []
        for each in _expanded(pattern.removeprefix("!")):
            each = each.strip().removeprefix("./")
            each += "**" if each.endswith("/") else ""
            readings = _readings("!" * negated + ("**/" + each.lstrip("/") if anywhere else each))
            if not any(selects for _, selects in cls(readings)._sets):
                raise ToolError(f"{pattern!r} is not a valid glob. Write \\[ for a literal bracket.")
            patterns += readings
            _check_alternatives(patterns)
        return cls(patterns)

    def match(self, path: str, *, is_folder: bool = False) -> bool | None:
        """False when a negated pattern decides, None when no pattern matches."""
        marked = (path + (_FOLDER if is_folder else _FILE)).encode("utf-8", "replace")
        for expressions, selects in self._sets:
            if found := expressions.Match(marked):
                return selects[int(max(found))]
        return None


def line_pattern(pattern: str) -> Any:
    """An RE2 expression over bytes whose matches stay within a line."""
    import re2

    try:
        return re2.compile(b"(?m)" + pattern.encode(), _options(never_nl=True))
    except re2.error as error:
        problem = error.args[0].decode(errors="replace").replace("(?m)", "", 1)
        raise ToolError(
            f"Invalid pattern: {problem}. The syntax is RE2, without lookaround or backreferences. "
            "Put a backslash before a literal ( [ { . * + ? or |."
        ) from None


def _options(**values: bool) -> Any:
    import re2

    options = re2.Options()
    for name, value in {"log_errors": False, "never_capture": True, **values}.items():
        setattr(options, name, value)
    return options


def _marked(pattern: str) -> str:
    body = pattern.removesuffix("/")
    if not body or (len(body) - len(body.rstrip("\\"))) % 2:
        raise ValueError(pattern)
    for name, members in _NAMED_CLASSES.items():
        body = body.replace(name, members)
    names = ["**" if name.startswith("**") and not name.strip("*") else name for name in body.split("/")]
    if len(names) == 1:
        names.insert(0, "**")
    if names[-1] == "**":
        names.append("*")
    return "/" + "/".join(names).removeprefix("/") + (_FOLDER if pattern.endswith("/") else _EITHER)


def _expanded(pattern: str) -> list[str]:
    done, pending = [], [pattern]
    while pending:
        each = pending.pop()
        if found := _BRACES.search(each):
            pending += (each[: found.start()] + part + each[found.end() :] for part in found[1].split(","))
        else:
            done.append(each)
        _check_alternatives(done)
    return list(dict.fromkeys(done))


def _readings(pattern: str) -> list[str]:
    """The pattern with each pair of brackets as a class of characters, and as it is written."""
    readings = [""]
    for index, part in enumerate(_BRACKETS.split(pattern)):
        forms = (
            (part, re.sub(r"[][]", r"\\\g<0>", part)) if index % 2 and index < _MOST_PAIRS * 2 else (part,)
        )
        readings = [start + form for start in readings for form in forms]
    return readings


def _check_alternatives(patterns: list[str]) -> None:
    if len(patterns) > _MOST_ALTERNATIVES:
        raise ToolError(f"The glob has over {_MOST_ALTERNATIVES:,} alternatives. Use fewer braces.")
