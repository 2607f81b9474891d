"""One chat's messages."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import overload

import msgspec

from tuppence.core.ids import ChatId
from tuppence.core.messages import Message, Notice, checklist_in
from tuppence.store import records
from tuppence.store.database import Database
from tuppence.store.locks import FileLock

_PAGE = 16
_SELECT = (
    "SELECT position, CAST(body AS BLOB) FROM messages WHERE chat_id = ? AND position >= ? AND position < ?"
)
_WITH_CHECKLIST = f"""{_SELECT} AND instr(body, '"kind":"checklist"') ORDER BY position DESC"""
_DAMAGED = Notice(
    "One message here is damaged and cannot be shown. The rest of the chat is intact.", is_error=True
)

_decoder: "msgspec.json.Decoder[Message]" = msgspec.json.Decoder(Message)


class MessageLog(Sequence[Message]):
    """Append-only. Messages are read when first asked for, so a long chat opens as fast as a short one."""

    def __init__(self, database: Database, chat_id: ChatId) -> None:
        self._database = database
        self._chat_id = chat_id
        self.lock = FileLock(database.locks / chat_id)  # held by whoever appends
        self._unloaded = self._stored_count()
        self._loaded: list[Message] = []  # from position `_unloaded` on
        self._page = lru_cache(64)(self._read_page)

    def __len__(self) -> int:
        return self._unloaded + len(self._loaded)

    @overload
    def __getitem__(self, index: int) -> Message: ...
    @overload
    def __getitem__(self, index: slice) -> list[Message]: ...
    def __getitem__(self, index: int | slice) -> Message | list[Message]:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        position = range(len(self))[index]
        if position >= self._unloaded:
            return self._loaded[position - self._unloaded]
        return self._page(position // _PAGE)[position % _PAGE]

    def append(self, message: Message) -> None:
        body = records.encode(message)
        # OR IGNORE, because messages from `added_elsewhere` are appended too and are already stored.
        self._database.write(
            "INSERT OR IGNORE INTO messages VALUES (?, ?, ?)", self._chat_id, len(self), body
        )
        self._loaded.append(message)

    async def save_and_unlock(self, hurry: asyncio.Event | None = None) -> None:
        """The lock is released only once the messages are saved, even if that takes a later retry."""
        self._database.after_saving(self.lock.deferred_release())
        await self._database.committed(hurry)

    @property
    def is_behind(self) -> bool:
        return self._stored_count() > len(self)

    def added_elsewhere(self) -> list[Message]:
        return self._between(self._database.read, len(self), self._stored_count())

    async def load(self) -> list[Message]:
        """The whole chat, as a model needs it."""
        if count := self._unloaded:

            def read(connection: sqlite3.Connection) -> list[Message]:
                return self._between(lambda sql, *values: connection.execute(sql, values), 0, count)

            self._loaded[:0], self._unloaded = await self._database.query(read), 0
        return self._loaded

    async def latest_checklist(self) -> int | None:
        """The position of the latest message that holds a to-do list. The chat need not be loaded."""
        unloaded = self._unloaded
        for position in reversed(range(unloaded, len(self))):
            if checklist_in(self[position]):
                return position

        def find(connection: sqlite3.Connection) -> int | None:
            rows = connection.execute(_WITH_CHECKLIST, (self._chat_id, 0, unloaded))
            return next((position for position, body in rows if checklist_in(decode(body))), None)

        return await self._database.query(find) if unloaded else None

    def _stored_count(self) -> int:
        [(last,)] = self._database.read("SELECT max(position) FROM messages WHERE chat_id = ?", self._chat_id)
        return 0 if last is None else int(last) + 1

    def _read_page(self, page: int) -> list[Message]:
        return self._between(self._database.read, page * _PAGE, (page + 1) * _PAGE)

    def _between(
        self, query: Callable[..., Iterable[tuple[int, bytes]]], start: int, stop: int
    ) -> list[Message]:
        found = {position: decode(body) for position, body in query(_SELECT, self._chat_id, start, stop)}
        return [found.get(position, _DAMAGED) for position in range(start, stop)]


def decode(body: bytes) -> Message:
    return records.decode(_decoder, body) or _DAMAGED
