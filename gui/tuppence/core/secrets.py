"""Puts masks in place of secrets: the user's own keys, and whatever has the shape of a credential."""

import json
import os
import re
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from hashlib import sha256
from html import escape
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from tuppence.core.secret_shapes import Span, any_of, credentials_in, one_byte_each

# Servers that need no key are given words such as "x" or "ollama", which other text holds too.
_SHORTEST_SECRET = 8
UNGUESSABLE_LENGTH = 20
CONTEXT_LENGTH = 4_000  # of the text before a piece, enough to reach the heading of a private key

MASK = r"\[hidden (?:key \.\.\.|secret )[^\]\n]{0,12}\]"

_SALT = os.urandom(16)
_LONGEST_WORD = 4_000
_MOST_HELD = 5 * _LONGEST_WORD  # of an unfinished line, for a secret that is not yet known as one

# Never forgotten, and for every chat: a command that was shown a value may have copied it into any file.
_shown_to_commands: frozenset[str] = frozenset()
_adding = threading.Lock()
_any_of = lru_cache(maxsize=8)(any_of)


def mask_from_now_on(values: Iterable[str]) -> None:
    """Call it off the event loop. It does the work here, so that making a `Masker` stays quick."""
    global _shown_to_commands
    with _adding:
        masker = Masker()
        masker.hide(values)
        _shown_to_commands = masker._values


def last_four(secret: str) -> str:
    return secret[-4:] if len(secret) >= _SHORTEST_SECRET else ""


class Fingerprint(Struct, frozen=True):
    """Recognises a key in a text without the keyring, which may be locked, and without holding the key."""

    length: int
    ending: str
    digest: str

    @classmethod
    def of(cls, secret: str) -> "Fingerprint":
        return cls(len(secret), last_four(secret), _digest(secret))

    def found_in(self, text: str) -> str | None:
        """The key, also if the text holds it escaped once or twice."""
        for _ in range(3):
            at = text.find(self.ending)
            if at < 0 and self.ending.isalnum():
                break
            while at >= 0:
                end = at + len(self.ending)
                if Fingerprint.of(candidate := text[max(0, end - self.length) : end]) == self:
                    return candidate
                at = text.find(self.ending, at + 1)
            if "\\" not in text:
                break
            text = re.sub(r"""\\([\\"'/])""", r"\1", text)
        return None


def placeholder(key: str) -> str:
    """A key's mask shows its last four characters, as Settings does, unless it is short or they need escaping."""
    if len(key) >= UNGUESSABLE_LENGTH and re.fullmatch(r"[\w=+/.-]+", ending := last_four(key)):
        return f"[hidden key ...{ending}]"
    return _tagged(key)


def masked(text: str, keys: Iterable[str] = ()) -> str:
    return Masker(keys).masked(text)


class Masker:
    """Replaces secrets with masks. No mask covers a line end, so lines keep their numbers."""

    def __init__(self, keys: Iterable[str] = (), unread: Iterable[Fingerprint] = ()) -> None:
        """`unread` are saved keys that the keyring has not been asked for."""
        self._keys = {line for key in keys for line in _lines_of(key)}
        self._unread = tuple(unread)
        self._values = _shown_to_commands
        self._any_value: Any = _any_of(self._values) if self._values else None

    def __eq__(self, other: object) -> bool:
        """Whether both hide the same."""
        return isinstance(other, Masker) and self._secrets == other._secrets

    @property
    def _secrets(self) -> tuple[object, ...]:
        return self._keys, self._unread, self._values

    def hide(self, values: Iterable[str]) -> None:
        """Mask these too. There may be thousands."""
        spellings = {it for value in values for line in _lines_of(value) for it in _spellings(line)}
        if not spellings <= self._values:
            self._values |= spellings
            self._any_value = _any_of(self._values)

    def masked(self, text: str, before: str = "", after: str = "") -> str:
        """If `text` is a piece of something longer, `before` and `after` are what surrounds it."""
        before = before[-CONTEXT_LENGTH:]
        whole = before + text + after
        return _with_masks(before + text, self._masks(whole, shapes=True), len(before))

    def masked_pieces(self, pieces: Iterable[str]) -> Iterator[str]:
        """A text that may be cut anywhere, masked a piece at a time."""
        text, start, held = "", 0, 0  # what precedes `start` has been given
        for piece in pieces:
            text += piece
            if len(text) - start < 2 * held:  # or a huge secret would be searched again for each piece
                continue
            masks = list(self._masks(text, shapes=True))
            end = max(text.rfind("\n") + 1, len(text) - _MOST_HELD)
            end = max(start, next((first for first, stop, _ in masks if first < end < stop), end))
            yield _with_masks(text[:end], masks, start)
            start, held = min(end, CONTEXT_LENGTH), len(text) - end
            text = text[end - start :]
        yield self.masked(text[start:], text[:start])

    def without_keys(self, text: str) -> str:
        """Mask keys only, not files' values or text that merely looks like a credential."""
        return _with_masks(text, self._masks(text, shapes=False), 0)

    def originals(self, text: str) -> dict[str, set[str]]:
        """What each mask stands for in this text."""
        originals: dict[str, set[str]] = {}
        for start, end, mask in self._masks(text, shapes=True):
            # A masker that did not know this key would have used the second mask.
            for name in (mask, _tagged(text[start:end])):
                originals.setdefault(name, set()).add(text[start:end])
        return originals

    def key_may_start(self, text: str) -> int:
        """The position from which the text could be the start of a key, or else its length."""
        starts = (_start_of(it, text) for key in self._keys for it in _spellings(key))
        return min(starts, default=len(text))

    def settled(self, line: str, holding_back: int = 0) -> int:
        """The length of an unfinished line's start whose masks cannot change when more arrives."""
        word = "" if line[-1:].isspace() else "".join(line[-_LONGEST_WORD:].rsplit(maxsplit=1)[-1:])
        # How an unread key begins is not known, so any last word could be one.
        is_suspect = self._unread or (sum(map(str.isalnum, word)) >= 6 and not word.endswith("..."))
        end = min(self.key_may_start(line), len(line) - max(holding_back, len(word) if is_suspect else 0))
        around = (start for start, stop, _ in self._masks(line, shapes=True) if start < end < stop)
        return max(next(around, end), len(line) - _MOST_HELD)

    def _masks(self, text: str, shapes: bool) -> Iterator[tuple[int, int, str]]:
        if len(text) < _SHORTEST_SECRET:
            return
        keys = self._keys.union(filter(None, (it.found_in(text) for it in self._unread)))
        spans = [span for key in keys for it in _spellings(key) for span in _places(it, text)]
        if self._any_value and shapes:
            spans += (found.span() for found in self._any_value.finditer(one_byte_each(text)))
        spans += credentials_in(text) if shapes else ()
        endings = Counter(map(last_four, keys)) if spans else Counter()
        for start, end in _merged(spans):
            secret = text[start:end]
            is_told_by_ending = secret in keys and endings[last_four(secret)] == 1
            yield start, end, placeholder(secret) if is_told_by_ending else _tagged(secret)


def _with_masks(text: str, masks: Iterable[tuple[int, int, str]], position: int) -> str:
    """The text from `position` on."""
    pieces: list[str] = []
    for start, end, mask in masks:
        if end > position and start < len(text):
            pieces += text[position:start], mask
            position = end
    return "".join([*pieces, text[position:]])


def _tagged(secret: str) -> str:
    """A mask with a hash. A short secret is salted anew at each launch, so the hash cannot confirm a guess."""
    salt = _SALT if len(secret) < UNGUESSABLE_LENGTH else b""
    return f"[hidden secret {_digest(secret, salt)[:8]}]"


def _digest(secret: str, salt: bytes = b"") -> str:
    return sha256(salt + secret.encode(errors="replace")).hexdigest()


def _lines_of(secret: str) -> list[str]:
    return [line for line in secret.splitlines() if len(line) >= _SHORTEST_SECRET]


def _spellings(secret: str) -> set[str]:
    """The secret as written in JSON, JSON within JSON, Python's output, a URL and HTML."""
    if re.fullmatch(r"[A-Za-z0-9_.-]+", secret):
        return {secret}
    once = json.dumps(secret)[1:-1]
    in_json = once, once.replace("/", "\\/"), json.dumps(once)[1:-1]
    return {secret, *in_json, repr(secret)[1:-1], quote(secret, safe="", errors="replace"), escape(secret)}


def _places(part: str, text: str) -> Iterator[Span]:
    at = text.find(part)
    while at >= 0:
        yield at, at + len(part)
        at = text.find(part, at + len(part))


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _start_of(secret: str, text: str) -> int:
    at = text.find(secret[0], max(0, len(text) - len(secret) + 1))
    while at >= 0 and not secret.startswith(text[at:]):
        at = text.find(secret[0], at + 1)
    return at if at >= 0 else len(text)
