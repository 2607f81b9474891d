"""The log file: one a day, bounded in size, with no key in it."""

import logging
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from tuppence.core.secrets import masked

MAX_BYTES = 5 * 2**20
FILES_KEPT = 10


class LogFile(logging.Handler):
    """Opens the file for each entry, which handles several processes and the change of day."""

    def __init__(self, folder: Path, known_secrets: Callable[[], Collection[str]]) -> None:
        super().__init__()
        self.folder = folder
        self._known_secrets = known_secrets
        self.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))

    def start(self, level: str) -> None:
        logging.getLogger("tuppence").setLevel(level.upper())
        for name in ("tuppence", "asyncio"):
            logging.getLogger(name).addHandler(self)

    def stop(self) -> None:
        for name in ("tuppence", "asyncio"):
            logging.getLogger(name).removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        entry = masked(self.format(record), self._known_secrets())[: MAX_BYTES // 5]
        entry = entry.replace("\n", "\n ")  # so that no text can pose as an entry
        path = self.folder / time.strftime("%Y-%m-%d.log")
        with suppress(OSError):  # the database reports a full disk
            if not path.exists() or path.stat().st_size + len(entry) > MAX_BYTES:
                self._make_room(path)
            with path.open("a", encoding="utf-8", errors="replace") as file:
                print(entry, file=file)

    def _make_room(self, path: Path) -> None:
        self.folder.mkdir(0o700, exist_ok=True)
        if path.exists():
            path.replace(path.with_suffix(".earlier.log"))
        for old in sorted(self.folder.glob("????-??-??.*log"))[: 1 - FILES_KEPT]:
            old.unlink()
