"""Small things that Tuppence remembers by itself, such as the last chat and model lists."""

from typing import Any, TypeVar

import msgspec

from tuppence.store import records
from tuppence.store.database import Database

T = TypeVar("T")


class StateStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._values: dict[str, Any] = {}

    def get(self, name: str, kind: type[T], default: T) -> T:
        if name not in self._values:
            rows = self._database.read("SELECT value FROM state WHERE name = ?", name)
            try:
                self._values[name] = msgspec.json.decode(rows[0][0], type=kind)
            except (IndexError, msgspec.DecodeError):
                return default
        value: T = self._values[name]
        return value

    def reread(self, *names: str) -> None:
        """Take the next `get` from the database, unless this process has something newer on its way there."""
        for name in names:
            if not self._database.has_unsaved_for(name):
                self._values.pop(name, None)

    def set(self, name: str, value: object) -> None:
        if self._values.get(name) != value:
            self._values[name] = value
            self._write("REPLACE INTO state VALUES (?, ?)", name, value)

    def merge(self, name: str, kind: type[dict[str, T]], entries: dict[str, T]) -> None:
        """Add to a table, and keep what another process adds to it meanwhile."""
        self._values[name] = self.get(name, kind, {}) | entries
        sql = (
            "INSERT INTO state VALUES (?, ?) "
            "ON CONFLICT (name) DO UPDATE SET value = json_patch(value, excluded.value)"
        )
        self._write(sql, name, entries)

    def _write(self, sql: str, name: str, value: object) -> None:
        self._database.write(sql, name, records.encode(value))
        self._database.commit()
