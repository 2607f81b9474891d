"""Separates the <think> block that some models put at the start of their text."""

import re
from collections.abc import Callable

_OPEN, _CLOSE = "<think>", "</think>"
_MOST_HELD = 1000  # white space before the tag
_FENCE_OR_TAG = re.compile(rf"(?m)^(?:[ \t]*(`{{3,}}|~{{3,}})(.*)| {{0,3}}({_OPEN}|{_CLOSE})[ \t\r]*$)")


def split_at_lone_tag(text: str) -> tuple[str, str]:
    """The thinking and the answer. Some chat templates put `<think>` in the prompt, so that only its end comes."""
    fence = ""
    for found in _FENCE_OR_TAG.finditer(text) if _CLOSE in text else ():
        marks, rest, tag = found.groups()
        if fence:
            fence = "" if marks and marks.startswith(fence) and not rest.strip() else fence
        elif tag:
            return (
                (text[: found.start()].strip(), text[found.end() :].lstrip()) if tag == _CLOSE else ("", text)
            )
        elif "`" not in rest:
            fence = marks
    return "", text


class ThinkTags:
    """A tag can be split across deltas. A tag later in the answer is treated as text."""

    def __init__(self, add_thinking: Callable[[str], None], add_text: Callable[[str], None]) -> None:
        self._add_thinking, self._add_text = add_thinking, add_text
        self._held = ""
        self._state: Callable[[str], None] = self._at_start

    def feed(self, text: str) -> None:
        self._state(text)

    def close(self) -> None:
        (self._add_thinking if self._state == self._inside else self._add_text)(self._held)
        self._held = ""

    def _at_start(self, text: str) -> None:
        self._held += text
        start = self._held.lstrip()
        if start.startswith(_OPEN):
            self._go(self._inside, start.removeprefix(_OPEN))
        elif not _OPEN.startswith(start) or len(self._held) > _MOST_HELD:
            self._go(self._add_text, self._held)

    def _inside(self, text: str) -> None:
        thinking, closed, rest = (self._held + text).partition(_CLOSE)
        cut = thinking.rfind("<")
        cut = cut if not closed and cut >= 0 and _CLOSE.startswith(thinking[cut:]) else len(thinking)
        self._add_thinking(thinking[:cut])
        self._held = thinking[cut:]
        if closed:
            self._go(self._after, rest)

    def _after(self, text: str) -> None:
        if text := text.lstrip():
            self._go(self._add_text, text)

    def _go(self, state: Callable[[str], None], text: str) -> None:
        self._held, self._state = "", state
        state(text)
