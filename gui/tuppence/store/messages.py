"""One chat's messages."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum
from functools import lru_cache
from typing import overload

import msgspec

from tuppence.core.ids import ChatId
from tuppence.core.messages import Message, Notice, checklist_in
from tuppence.store import records
from tuppence.store.database import Database
from tuppence.store.locks import FileLock

_PAGE = 16
_KEPT = 256  # saved messages that stay in memory
_SELECT = (
    "SELECT position, CAST(body AS BLOB) FROM messages WHERE chat_id = ? AND position >= ? AND position < ?"
)
_DAMAGED = Notice(
    "One message here is damaged and cannot be shown. The rest of the chat is intact.", is_error=True
)

_decoder: "msgspec.json.Decoder[Message]" = msgspec.json.Decoder(Message)


class Landmark(Enum):
    """Kinds of message that are looked for from a chat's end. Each value is the pattern of an index."""

    SUMMARY = '{"role":"notice"*"summary":*'
    CHECKLIST = '{"role":"tool"*"checklist"*'
    CHECK = '{"role":"notice"*"command":*'  # a check's run, or its verdict

    def fits(self, message: Message) -> bool:
        if self is Landmark.CHECKLIST:
            return bool(checklist_in(message))
        if not isinstance(message, Notice):
            return False
        return bool(message.summary if self is Landmark.SUMMARY else message.check or message.verdict)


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
        saved = len(self)
        if await self._database.committed(hurry) and (surplus := saved - self._unloaded - _KEPT) > 0:
            self._loaded, self._unloaded = self._loaded[surplus:], self._unloaded + surplus
            self.forget_pages()  # the last may have been read before it was full

    def forget_pages(self) -> None:
        self._page.cache_clear()

    @property
    def is_behind(self) -> bool:
        return self._stored_count() > len(self)

    def added_elsewhere(self) -> list[Message]:
        return self._between(self._database.read, len(self), self._stored_count())

    async def load(self, start: int = 0) -> list[Message]:
        """The messages from `start` on. Those that are read for this do not stay in memory."""
        unloaded, loaded = self._unloaded, self._loaded[max(start - self._unloaded, 0) :]
        return await asyncio.to_thread(self._stored, start, unloaded) + loaded if start < unloaded else loaded

    def read(self) -> list[Message]:
        """The whole chat, for a thread that works during a run."""
        return self._stored(0, self._unloaded) + self._loaded

    def landmarks(self, kind: Landmark) -> Iterator[tuple[int, Message]]:
        """Each message of that kind with its position, the latest first. No other part of the chat is read."""
        before: int | None = self._unloaded
        for position in reversed(range(self._unloaded, len(self))):
            if kind.fits(message := self._loaded[position - self._unloaded]):
                yield position, message
        sql = f"SELECT max(position) FROM messages WHERE chat_id = ? AND position < ? AND body GLOB '{kind.value}'"
        while before and (before := self._database.read(sql, self._chat_id, before)[0][0]) is not None:
            if kind.fits(message := self[before]):
                yield before, message

    def latest_checklist(self) -> int | None:
        return next((position for position, _ in self.landmarks(Landmark.CHECKLIST)), None)

    def _stored(self, start: int, stop: int) -> list[Message]:
        def read(connection: sqlite3.Connection) -> list[Message]:
            return self._between(lambda sql, *values: connection.execute(sql, values), start, stop)

        return self._database.read_apart(read)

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
