"""Syntax colours."""

import sys
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, lru_cache
from pathlib import PurePath

from pygments import lexers
from pygments.lexer import Lexer
from pygments.token import Token, _TokenType
from pygments.util import ClassNotFound

from tuppence.ui.transcript.rows import Colouring

_MAX_LINE = 500  # longer lines are data, on which lexers can take quadratic time
_COLOURS = {
    Token.Comment: "muted",
    Token.Comment.Preproc: "purple",
    Token.Keyword: "purple",
    Token.Keyword.Type: "blue",
    Token.Operator.Word: "purple",
    Token.Name.Function: "blue",
    Token.Name.Class: "blue",
    Token.Name.Builtin: "blue",
    Token.Name.Tag: "blue",
    Token.Name.Attribute: "accent",
    Token.Name.Decorator: "accent",
    Token.String: "good",
    Token.Number: "accent",
    Token.Generic.Inserted: "good",
    Token.Generic.Deleted: "bad",
    Token.Generic.Heading: "blue",
    Token.Generic.Subheading: "blue",
    Token.Generic.Prompt: "muted",
}
# It starts late, so as not to compete with the first chat's first frame, which loads fonts too.
_LOADER = ThreadPoolExecutor(1, "lexers", initializer=time.sleep, initargs=(0.05,))


@lru_cache(maxsize=128)
def lexer_for(name: str) -> Future[Lexer | None]:
    """By language or file name. Importing and compiling a lexer takes several frames, hence the thread."""
    return _LOADER.submit(_load, name)


def file_kind(path: str) -> str:
    """One name for all files that share a lexer."""
    file = PurePath(path)
    return f"file{file.suffix.lower()}" if file.suffix else file.name


def _load(name: str) -> Lexer | None:
    # Each time Qt calls into Python, the loop waits this long for the interpreter. A frame has dozens.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(0.0002)
    try:
        return lexers.get_lexer_by_name(name or "text")
    except ClassNotFound:
        kind = lexers.find_lexer_class_for_filename(name)
        return kind() if kind else None
    finally:
        sys.setswitchinterval(interval)


@cache
def _colour(token: _TokenType) -> str:
    return _COLOURS.get(token) or (_colour(token.parent) if token.parent else "text")


def colourings(lexer: Lexer, texts: list[str]) -> Iterator[Colouring]:
    """Lex consecutive groups of lines as one text, a group at a time."""
    tokens = lexer.get_tokens_unprocessed("\n".join(texts) + "\n")
    left, colour = 0, "text"
    for text in texts:
        if max(map(len, text.split("\n"))) > _MAX_LINE:
            return
        runs: list[tuple[int, str]] = []
        wanted = len(text) + 1
        while wanted:
            if not left:
                _, token, value = next(tokens, (0, Token.Text, " " * wanted))
                left, colour = len(value), colour if value.isspace() else _colour(token)
            length = min(left, wanted)
            left, wanted = left - length, wanted - length
            runs.append((length + (runs.pop()[0] if runs and runs[-1][1] == colour else 0), colour))
        yield tuple(runs)
