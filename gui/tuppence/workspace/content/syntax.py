"""Finds a syntax error that a change brings in. Each parser is loaded when a file first needs it."""

import ast
import json
import pkgutil
import re
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from tuppence.workspace.content.excerpts import brace_excerpts, python_excerpts

LONGEST_CHECKED = 300_000  # characters; Python's parser holds up every other thread while it runs
_SECONDS = 1.0
_CHUNK = 512  # bytes that tree-sitter gets between two looks at the clock
_SOURCE = "<edited>"
_JSON_WITH_COMMENTS = re.compile(r"[jt]sconfig[^/]*$|\.vscode/|devcontainer\.json$|\.eslintrc\.json$")

warnings.filterwarnings("ignore", module=_SOURCE)  # such as for an unknown escape in the user's code


class Flaw(NamedTuple):
    line: int  # from 1
    reason: str


def new_flaw(path: PurePath, before: str, after: str) -> Flaw | None:
    """The first error in `after` on a line that had none in `before`. None too if it would take long to tell."""
    check = _CHECKS.get(suffix := path.suffix.lower())
    if not check or max(len(before), len(after)) > LONGEST_CHECKED:
        return None
    if check is _json and _JSON_WITH_COMMENTS.search(path.as_posix()):
        return None
    deadline = time.monotonic() + _SECONDS
    with suppress(TimeoutError, RecursionError, MemoryError, ValueError):  # a parser gave up
        parts = cut(before, after) if (cut := _CUTS.get(suffix)) else ()
        if parts and not any(flaw for part in parts for flaw in check(part, deadline)):
            return None
        if flaws := _by_line(check, after, deadline):
            known = _by_line(check, before, deadline)
            return next((flaw for line, flaw in flaws.items() if line not in known), None)
    return None


def _by_line(check: "Check", text: str, deadline: float) -> dict[str, Flaw]:
    """By the text of their lines, since a change shifts the numbers."""
    lines, flaws = text.rstrip().split("\n"), dict[str, Flaw]()
    for flaw in check(text, deadline) if text.strip() else ():
        line = min(flaw.line, len(lines))
        flaws.setdefault(lines[line - 1].strip(), Flaw(line, flaw.reason))
    return flaws


def _python(text: str, deadline: float) -> Iterator[Flaw]:
    try:
        ast.parse(text, _SOURCE)
    except SyntaxError as error:
        yield Flaw(error.lineno or 1, error.msg)


def _json(text: str, deadline: float) -> Iterator[Flaw]:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        yield Flaw(error.lineno, error.msg)


def _toml(text: str, deadline: float) -> Iterator[Flaw]:
    import tomllib

    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        reason, _, place = str(error).rpartition(" (at ")
        line = re.match(r"line (\d+)", place)
        yield Flaw(int(line[1]) if line else text.count("\n") + 1, reason)


def _yaml(text: str, deadline: float) -> Iterator[Flaw]:
    import yaml

    try:
        for _ in yaml.parse(text, yaml.SafeLoader):  # builds no values, so any tag will do
            _keep_to(deadline)
    except yaml.MarkedYAMLError as error:
        yield Flaw(error.problem_mark.line + 1 if error.problem_mark else 1, error.problem or "")
    except yaml.reader.ReaderError as error:
        yield Flaw(text.count("\n", 0, error.position) + 1, error.reason)


def _by_grammar(grammar: str, text: str, deadline: float) -> Iterator[Flaw]:
    from tree_sitter import Language, Parser

    source = text.replace("\r\n", "\n").encode() + b"\n"
    parser = Parser(Language(pkgutil.resolve_name(grammar)()))
    tree = parser.parse(lambda at, _: source[at : at + _CHUNK] if time.monotonic() < deadline else b"")
    pending = [tree.root_node]
    while pending:
        _keep_to(deadline)
        node = pending.pop()
        if inner := [it for it in node.children if it.has_error]:
            pending += reversed(inner)
        elif node.has_error:
            reason = f"missing {node.type}" if node.is_missing else "unexpected or unclosed text"
            yield Flaw(source.count(b"\n", 0, node.start_byte) + 1, reason)


def _keep_to(deadline: float) -> None:
    if time.monotonic() >= deadline:
        raise TimeoutError


Check = Callable[[str, float], Iterator[Flaw]]
_LANGUAGES: dict[str, Check] = {
    ".py .pyi": _python,
    ".json": _json,
    ".toml": _toml,
    ".yaml .yml": _yaml,
    ".js .jsx .mjs .cjs": partial(_by_grammar, "tree_sitter_javascript:language"),
    ".ts .mts .cts": partial(_by_grammar, "tree_sitter_typescript:language_typescript"),
    ".tsx": partial(_by_grammar, "tree_sitter_typescript:language_tsx"),
    ".go": partial(_by_grammar, "tree_sitter_go:language"),
    ".rs": partial(_by_grammar, "tree_sitter_rust:language"),
    ".sh .bash": partial(_by_grammar, "tree_sitter_bash:language"),
}
_CHECKS = {suffix: check for suffixes, check in _LANGUAGES.items() for suffix in suffixes.split()}
_CUTS = {
    **dict.fromkeys((".py", ".pyi"), python_excerpts),
    **dict.fromkeys(
        (".js", ".jsx", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".tsx", ".go", ".rs"), brace_excerpts
    ),
}
