"""The files that a Markdown text names with `@path`, by Claude Code's rules."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

_MENTION = re.compile(r"(?<![^\s(*_])@((?:\\ |[^\s`#\0])+)")
_PUNCTUATION = ".,;:!?)*_"


def imported_by(text: str, folder: Path) -> list[Path]:
    """The files that exist. A mention in code or in an HTML comment does not count."""
    if not any(_files_in(text, folder)):  # so that most texts need no Markdown parser
        return []
    from markdown_it import MarkdownIt

    # These two rules would take the underscores and backslashes out of a path.
    blocks = MarkdownIt().disable(["emphasis", "escape"]).parse(text)
    prose = (it.content for block in blocks for it in block.children or () if it.type == "text")
    return list(dict.fromkeys(_files_in("\n".join(prose), folder)))


def _files_in(text: str, folder: Path) -> Iterator[Path]:
    for mention in dict.fromkeys(_MENTION.findall(text)):
        name = mention.replace("\\ ", " ")
        if re.match(r"[/\\]{2}", name):  # on Windows, merely looking at a share sends it credentials
            continue
        paths = (folder / os.path.expanduser(it) for it in (name, name.rstrip(_PUNCTUATION)))
        if path := next(filter(os.path.isfile, paths), None):
            yield path
