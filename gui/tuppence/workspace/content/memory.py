"""What the model has seen of each file, so that it never overwrites what it has not."""

import hashlib
import threading
from pathlib import Path

from msgspec import Struct

from tuppence.workspace.disk.paths import relative

ALL_LINES = -1


class _Seen(Struct, frozen=True):
    digest: bytes
    unread: int  # one bit for each line, from the lowest


class FileMemory:
    def __init__(self) -> None:
        self._files: dict[Path, _Seen] = {}
        self.code_pages: dict[Path, str] = {}  # as the model named them
        self._lock = threading.Lock()  # reads run side by side

    def note_read(self, path: Path, content: bytes, line_count: int, lines: int) -> None:
        """`lines` has a bit set for each line that was shown in full."""
        digest = _digest(content)
        with self._lock:
            seen = self._files.get(path)
            unread = seen.unread if seen and seen.digest == digest else ALL_LINES
            self._files[path] = _Seen(digest, unread & ~lines & ((1 << line_count) - 1))

    def note_written(self, path: Path, content: bytes, *, known_in_full: bool) -> None:
        self._files[path] = _Seen(_digest(content), 0 if known_in_full else ALL_LINES)

    def note_moved(self, source: Path, destination: Path) -> None:
        self._files.pop(destination, None)
        for path in list(self._files):
            if (inner := relative(path, source)) is not None:
                self._files[destination / inner] = self._files.pop(path)

    def is_stale(self, path: Path, content: bytes) -> bool:
        return path in self._files and self._files[path].digest != _digest(content)

    def first_unread_line(self, path: Path) -> int:
        """0 when every line was read."""
        unread = self._files[path].unread if path in self._files else ALL_LINES
        return (unread & -unread).bit_length()


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
