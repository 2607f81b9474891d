"""Turns what a command prints into plain text without secrets, and keeps a bounded amount of it."""

import codecs
import re
import threading
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from tuppence.core.secrets import CONTEXT_LENGTH, Fingerprint, Masker
from tuppence.core.text import size_in_words

MOST_SAVED_BYTES = 10_000_000
MOST_NEWS = 8_000  # characters in one piece of live output
_END_BYTES = 16_000
_LONGEST_LINE = 64_000  # beyond this a line is passed on before it ends

_TO_FIRST_COLUMN = re.compile(r"\x1b\[[01]?G")
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])")
_OPEN_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*|\][^\x07\x1b\n]*\x1b?|[ -/]*)\Z")
_REPLACEMENT = "\ufffd"
_LONGEST_ESCAPE = 4_000
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")


class Cleaner:
    """Cleans output chunk by chunk. The result does not depend on where the chunks were cut."""

    def __init__(self, secrets: Collection[str], unread: Collection[Fingerprint] = ()) -> None:
        """`unread` are saved keys that the keyring has not been asked for."""
        self.masker = Masker(secrets, unread)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._escape = self._line = self._before = ""
        self.bad_bytes = 0  # places where the output was not UTF-8

    def feed(self, chunk: bytes, *, final: bool = False) -> str:
        """Add a chunk, and return the text that no later chunk can change."""
        text = self._escape + self._decoded(chunk, final)
        self._escape = ""
        if "\x1b" in text:
            if unfinished := _OPEN_ESCAPE.search(text, max(0, len(text) - _LONGEST_ESCAPE)):
                text, self._escape = text[: unfinished.start()], unfinished[0]
            text = _ESCAPE.sub("", _TO_FIRST_COLUMN.sub("\r", text))
        done, newline, line = (self._line + _CONTROL.sub("", text)).rpartition("\n")
        if "\r" in done:
            done = "\n".join(map(_last_drawn, done.split("\n")))
        self._line = _last_drawn(line) + "\r" * line.endswith("\r")
        done, after = done + newline, ""
        if final:
            done, self._line = done + _last_drawn(line), ""
        elif len(self._line) > _LONGEST_LINE:
            end = self.masker.settled(self._line.rstrip("\r"), holding_back=CONTEXT_LENGTH)
            done, self._line = done + self._line[:end], self._line[end:]
            after = self._line  # a password is known by the host that follows it
        before, self._before = self._before, (self._before + done)[-CONTEXT_LENGTH:]
        return done and self.masker.masked(done, before, after)

    def open_line(self) -> str:
        """The unfinished line, up to what could be the start of a secret."""
        line = self._line.rstrip("\r")
        return line and self.masker.masked(line[: self.masker.settled(line)], self._before)

    def _decoded(self, chunk: bytes, final: bool) -> str:
        pending = self._decoder.getstate()[0]
        text = self._decoder.decode(chunk, final)
        if marks := text.count(_REPLACEMENT):  # a command may also print the mark itself
            self.bad_bytes += marks - (pending + chunk).count(_REPLACEMENT.encode())
        return text


def _last_drawn(line: str) -> str:
    return line.rstrip("\r").rpartition("\r")[2]


class Capture:
    """A command's output. One thread adds to it while the event loop reads it."""

    def __init__(self, path: Path, secrets: Collection[str], unread: Collection[Fingerprint] = ()) -> None:
        self.path = path
        self._cleaner = Cleaner(secrets, unread)
        self._lock = threading.Lock()
        self._head = self._tail = b""
        self._size = self._lines = 0
        self._is_finished = False
        self._news = ""
        self._has_gap = False
        self._line_shown = ""
        self._size_taken = self._lines_taken = self._bad_bytes_taken = 0
        self._line_taken = b""

    @property
    def is_full(self) -> bool:
        return self._size > MOST_SAVED_BYTES

    def hide(self, values: Collection[str]) -> None:
        """Mask these too. Call it off the event loop."""
        with self._lock:
            self._cleaner.masker.hide(values)

    def add(self, chunk: bytes) -> None:
        with self._lock:
            if not self._is_finished:
                self._keep(self._cleaner.feed(chunk))

    def finish(self) -> None:
        with self._lock:
            self._is_finished = True
            self._keep(self._cleaner.feed(b"", final=True))
            if self.is_full:
                self._save(self._tail[-(self._size - MOST_SAVED_BYTES) :].decode(errors="ignore").encode())

    def news(self) -> str:
        """What to add to the live output. A line that is redrawn shows as it began and as it ended."""
        with self._lock:
            news, self._news = self._news, ""
            line = self._cleaner.open_line()
            has_gap, self._has_gap = self._has_gap, False
        shown = self._line_shown
        if not news and not line.startswith(shown):
            return ""
        text, self._line_shown = news + line, line
        text = text[len(shown) :] if text.startswith(shown) and not has_gap else "\n" * bool(shown) + text
        return f"[…]\n{text[-MOST_NEWS:]}" if has_gap or len(text) > MOST_NEWS else text

    def excerpt(self, most_bytes: int) -> tuple[str, bool]:
        """The head and the tail of what is new since the last excerpt, and whether they are all of that."""
        with self._lock:
            line = self._cleaner.open_line().encode()
            if not self._head and self._line_taken.startswith(line):
                line = self._line_taken  # the masker now holds back more of it
            unread, tail = self._head + line, self._tail + line
            head = unread.removeprefix(self._line_taken)
            size = self._size - self._size_taken + len(line) - (len(unread) - len(head))
            lines_before, lines = self._lines_taken, self._lines
            self._head, self._line_taken = b"", line
            self._size_taken, self._lines_taken = self._size, self._lines
        most_bytes = min(most_bytes, _END_BYTES)
        if size <= most_bytes:
            return tail[len(tail) - size :].decode(), True
        head, tail = head[: most_bytes * 2 // 5], tail[-(most_bytes * 3 // 5) :]
        if (end := head.rfind(b"\n") + 1) > len(head) // 2:
            head = head[:end]
        if (start := tail.find(b"\n") + 1) < len(tail) // 2:
            tail = tail[start:]
        first, last = lines_before + head.count(b"\n") + 1, lines - tail.count(b"\n")
        gap = f"[… {size_in_words(size - len(head) - len(tail))} left out, lines {first}-{max(first, last)}]"
        ends = head.decode(errors="ignore").removesuffix("\n"), tail.decode(errors="ignore")
        return f"\n{gap}\n".join(ends), False

    def had_bad_bytes(self) -> bool:
        """Whether some output since the last call was not UTF-8."""
        before, self._bad_bytes_taken = self._bad_bytes_taken, self._cleaner.bad_bytes
        return self._bad_bytes_taken > before

    def _keep(self, text: str) -> None:
        data = text.encode()
        self._head += data[: _END_BYTES - len(self._head)]
        self._tail = (self._tail + data)[-_END_BYTES:]
        self._has_gap |= len(self._news) + len(text) > MOST_NEWS
        self._news = (self._news + text)[-MOST_NEWS:]
        room = MOST_SAVED_BYTES - self._size
        self._size, self._lines = self._size + len(data), self._lines + data.count(b"\n")
        if room >= len(data):
            self._save(data)
        elif room >= 0:
            note = f"\n[… past {size_in_words(MOST_SAVED_BYTES)}, only the end is saved]\n"
            self._save((data[:room].decode(errors="ignore") + note).encode())

    def _save(self, data: bytes) -> None:
        # A full disk must not stop the reading, or the command would hang on its pipe.
        with suppress(OSError), self.path.open("ab") as file:
            file.write(data)
