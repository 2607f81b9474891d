"""The process that colours code. Each line that it reads is a request, and each that it writes an answer.

A lexer's pattern can run for hours on a few lines, and while it runs no other thread of Python does.
So lexers get a process of their own, which ends when one takes too long.
"""

import faulthandler
import json
import sys
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from pygments import lexers
from pygments.lexer import Lexer
from pygments.token import Token
from pygments.util import ClassNotFound

_SECONDS, _SECONDS_PER_CHARACTER = 0.5, 1e-5
_MAX_LINE = 500  # longer lines are data, not code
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


def main() -> None:
    for request in sys.stdin:
        language, texts = json.loads(request)
        lexer = _lexer(language)
        # This timer fires even while a pattern blocks the interpreter, and if the window has died.
        faulthandler.dump_traceback_later(_SECONDS + _SECONDS_PER_CHARACTER * sum(map(len, texts)), exit=True)
        answer = list(_colourings(lexer, texts)) if lexer else []
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps(answer), flush=True)


@lru_cache(maxsize=128)
def _lexer(name: str) -> Lexer | None:
    """By language or file name."""
    try:
        return lexers.get_lexer_by_name(name)
    except ClassNotFound:
        kind = lexers.find_lexer_class_for_filename(name)
        return kind() if kind else None


@cache
def _colour(token: Any) -> str:
    return _COLOURS.get(token) or (_colour(token.parent) if token.parent else "text")


def _colourings(lexer: Lexer, texts: list[str]) -> Iterator[list[tuple[int, str]]]:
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
        yield runs


if __name__ == "__main__":
    main()
