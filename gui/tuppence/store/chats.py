"""The list of chats."""

import sqlite3
from pathlib import Path

import msgspec
from msgspec import Struct

from tuppence.core.actions import Mode
from tuppence.core.events import Outcome
from tuppence.core.usage import Metrics, ModelCall
from tuppence.store.database import Database


class ChatInfo(Struct, omit_defaults=True):
    """Stored as JSON, so a new field needs a default."""

    id: str
    project: str
    title: str = ""
    updated: float = 0
    model: str = ""
    mode: Mode = Mode.ASK
    model_is_chosen: bool = False  # by the user, so that it wins over an agent's or a command's
    effort: str = ""
    agent: str = ""
    command: str = ""  # whose rules hold until the next message
    is_batch: bool = False
    is_subagent: bool = False
    outcome: Outcome | None = None  # of the latest run
    last_run: Metrics | None = None
    last_counted: ModelCall | None = None  # the last call whose tokens were reported
    running: bool = False  # still set on a chat that nobody holds: its process died

    @property
    def parent(self) -> str:
        """The batch or chat that it works for, whose id its own extends."""
        return self.id.rpartition(".")[0]


_decode = msgspec.json.Decoder(ChatInfo).decode


class ChatIndex:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def all(self, within: str = "") -> list[ChatInfo]:
        """Newest first: those that stand alone, or those that work for one."""
        where, values = ("id GLOB ?", [f"{within}.*"]) if within else ("instr(id, '.') = 0", [])

        def read(connection: sqlite3.Connection) -> list[ChatInfo]:
            found = connection.execute(f"SELECT id, CAST(info AS BLOB) FROM chats WHERE {where}", values)
            return sorted(
                (it for row in found if (it := _info(*row)).parent == within), key=lambda it: -it.updated
            )

        return await self._database.query(read)

    async def titles(self) -> dict[str, str]:
        sql = "SELECT id, ifnull(json_extract(info, '$.title'), '') FROM chats WHERE json_valid(info)"
        return await self._database.query(lambda connection: dict(connection.execute(sql)))

    def find(self, id: str) -> ChatInfo | None:
        rows = self._database.read("SELECT id, CAST(info AS BLOB) FROM chats WHERE id = ?", id)
        return _info(*rows[0]) if rows else None

    def save(self, info: ChatInfo) -> None:
        self._database.write("REPLACE INTO chats VALUES (?, ?)", info.id, msgspec.json.encode(info).decode())

    def change(self, info: ChatInfo, **fields: object) -> None:
        """Touches these fields alone, since another process may be running the chat."""
        for name, value in fields.items():
            setattr(info, name, value)
        self._database.write(
            "UPDATE chats SET info = json_patch(info, ?) WHERE id = ? AND json_valid(info)",
            msgspec.json.encode(fields).decode(),
            info.id,
        )
        self._database.commit()

    async def copy(self, source: str, info: ChatInfo, count: int) -> None:
        """Store `info` as a new chat with the first `count` messages of another."""
        self.save(info)
        self._database.write(
            "INSERT INTO messages SELECT ?, position, body FROM messages WHERE chat_id = ? AND position < ?",
            *(info.id, source, count),
        )
        await self._database.committed()

    async def erase(self, id: str) -> None:
        """The ledger is apart from all this, and keeps the chat's calls."""
        self._database.write("DELETE FROM chats WHERE id = ?", id)
        self._database.write("DELETE FROM messages WHERE chat_id = ?", id)
        self._database.write("DELETE FROM state WHERE name GLOB ?", f"*/{id}")
        await self._database.committed()


def _info(id: str, stored: bytes) -> ChatInfo:
    try:
        return _decode(stored)
    except ValueError:
        return ChatInfo(id, str(Path.home() / "unknown project"), "Recovered chat")
