"""Fills a command's prompt. What the user typed stays text: it can never become a snippet or a file."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from tuppence.definitions.sources import Flavour

_PLACEHOLDER = (
    r"\{\{\s*(?P<option>[\w-]+)\s*\}\}"
    r"|\$ARGUMENTS\[(?P<index>\d+)\]|\$(?P<all>ARGUMENTS)|\$(?P<brace>\{)?(?P<word>\w+)(?(brace)\})"
)
_PARTS = re.compile(rf"!`(?P<snippet>[^`\n]+)`|(?<![\w`])@(?P<file>[^\s`,;()]*[^\s`,;().:!?])|{_PLACEHOLDER}")
_IN_SNIPPET = re.compile(rf"""(?P<quote>["'])|\\.|{_PLACEHOLDER}""")
_WORDS = re.compile(r""""([^"]*)"|'([^']*)'|(\S+)""")


class Filled(Struct, frozen=True):
    text: str
    snippets: tuple[str, ...] = ()  # to run first, through approval
    files: tuple[str, ...] = ()  # to read first


class Template:
    def __init__(
        self, text: str, flavour: Flavour, named: Mapping[str, str], argument_names: Sequence[str] = ()
    ) -> None:
        """`named` holds the options' values, and constants such as the folder of a skill."""
        self._text, self._flavour, self._named, self._argument_names = text, flavour, named, argument_names

    def fill(self, arguments: str, project: Path) -> Filled:
        snippets, files, used = list[str](), list[str](), False
        words = _words(arguments)

        def value(match: re.Match[str]) -> str | None:
            nonlocal used
            if (name := match["option"] or match["word"]) in self._named:
                return self._named[name]
            found = arguments if match["all"] else self._positional(match, words)
            used |= found is not None
            return found

        def part(match: re.Match[str]) -> str:
            if match["snippet"]:
                snippets.append(_quoted_into(match["snippet"], value))
                return f"`{snippets[-1]}` (its output follows)"
            if match["file"]:
                path = re.sub(_PLACEHOLDER, placeholder, match["file"])
                if _exists(project, path):
                    files.append(path)
                return f"@{path}"
            return placeholder(match)

        def placeholder(match: re.Match[str]) -> str:
            return match[0] if (found := value(match)) is None else found

        text = _PARTS.sub(part, self._text)
        text = text if used or not arguments else f"{text}\n\n{arguments}"
        return Filled(text, tuple(dict.fromkeys(snippets)), tuple(dict.fromkeys(files)))

    def _positional(self, match: re.Match[str], words: list[str]) -> str | None:
        name = match["index"] or match["word"] or ""
        if name in self._argument_names:
            name = str(self._argument_names.index(name))
        elif not (name.isascii() and name.isdigit() and len(name) <= 2):
            return None
        if self._flavour is Flavour.CLAUDE:
            return "".join(words[int(name) : int(name) + 1])
        if self._flavour is Flavour.OPENCODE and int(name):
            is_highest = int(name) == max(map(int, re.findall(r"\$(\d\d?)\b", self._text)), default=0)
            return " ".join(words[int(name) - 1 : None if is_highest else int(name)])
        return None  # in Tuppence's own files, $5 is five dollars


def _quoted_into(snippet: str, value: Callable[[re.Match[str]], str | None]) -> str:
    open_quote = ""

    def part(match: re.Match[str]) -> str:
        nonlocal open_quote
        if match["quote"] and open_quote in ("", match["quote"]):
            open_quote = "" if open_quote else match["quote"]
        if match["quote"] or match[0].startswith("\\") or (found := value(match)) is None:
            return match[0]
        if open_quote:  # step out of the author's quotes, and back in
            return open_quote + shlex.quote(found) + open_quote
        words = _words(found) if match["all"] else [found]
        return shlex.join(filter(None, words))

    return _IN_SNIPPET.sub(part, snippet)


def _words(text: str) -> list[str]:
    """Split into words. Unlike `shlex`, this accepts a lone apostrophe, which is common in prose."""
    return ["".join(groups) for groups in _WORDS.findall(text)]


def _exists(project: Path, path: str) -> bool:
    try:
        return (project / Path(path).expanduser()).exists()
    except (OSError, RuntimeError, ValueError):
        return False
