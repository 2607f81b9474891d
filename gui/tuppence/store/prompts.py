"""What the user has typed before, read from the chats themselves, so that it is deleted with them."""

import sqlite3
from collections.abc import Iterator

from tuppence.core.messages import UserMessage
from tuppence.store.chat_info import ChatInfo
from tuppence.store.database import Database
from tuppence.store.messages import decode

MOST_PROMPTS = 200

# An id with a dot is a sub-agent's or a batch item's, whose prompts nobody typed.
_OTHER_CHATS = """SELECT id FROM chats
    WHERE id != ? AND instr(id, '.') = 0 AND json_valid(info) AND json_extract(info, '$.project') = ?
    ORDER BY json_extract(info, '$.updated') DESC"""
_SAID = """SELECT CAST(body AS BLOB) FROM messages
    WHERE chat_id = ? AND body GLOB '{"role":"user"*' ORDER BY position DESC"""


async def earlier_prompts(database: Database, chat: ChatInfo) -> list[str]:
    """Each one once: the chat's own from the latest back, then those of the project's other chats."""

    def said(connection: sqlite3.Connection) -> Iterator[UserMessage]:
        others = connection.execute(_OTHER_CHATS, (chat.id, chat.project))
        for id in (chat.id, *(id for (id,) in others)):
            messages = (decode(body) for (body,) in connection.execute(_SAID, (id,)))
            yield from (it for it in messages if isinstance(it, UserMessage))

    def read(connection: sqlite3.Connection) -> list[str]:
        found: dict[str, None] = {}
        for message in said(connection):
            if message.as_typed.strip():
                found[message.as_typed] = None
            if len(found) == MOST_PROMPTS:
                break
        return list(found)

    return await database.query(read)
