"""What could not be saved, as a document that the user can keep elsewhere."""

import asyncio
from collections.abc import Iterator
from contextlib import closing, suppress

import msgspec

from tuppence.app.chats.drafts import DRAFT_ATTACHMENTS, DRAFT_TEXT
from tuppence.app.chats.export import as_markdown
from tuppence.app.chats.steering import QUEUED
from tuppence.app.display.figures import dollars
from tuppence.app.services.services import Services
from tuppence.core.errors import StoreError
from tuppence.core.ids import ChatId, ProjectId
from tuppence.core.messages import Message, UserMessage
from tuppence.store import entries
from tuppence.store.chat_info import ChatInfo
from tuppence.store.messages import MessageLog, decode


async def unsaved_work(services: Services) -> str:
    """Unsaved chats and drafts, as Markdown. Each chat includes its stored messages if they can be read."""
    with closing(await asyncio.to_thread(services.database.unsaved)) as unsaved:
        chats: dict[ChatId, dict[int, Message]] = {}
        rows = unsaved.execute("SELECT chat_id, position, CAST(body AS BLOB) FROM messages")
        for id, position, body in rows:
            chats.setdefault(id, {})[position] = decode(body)
        titles = dict(unsaved.execute("SELECT id, json_extract(info, '$.title') FROM chats"))
        unsent = [it for row in unsaved.execute("SELECT name, value FROM state") for it in _unsent(*row)]
        [(cost,)] = unsaved.execute("SELECT total(cost) FROM calls")
    parts = []
    for id, messages in chats.items():
        with suppress(StoreError):
            messages = dict(enumerate(await MessageLog(services.database, id).load())) | messages
        info = ChatInfo(id, ProjectId(""), titles.get(id) or "Chat")
        parts.append((info, [messages[at] for at in sorted(messages)]))
    if unsent:
        parts.append((ChatInfo(ChatId(""), ProjectId(""), "Not sent yet"), [*unsent]))
    text = await asyncio.to_thread(lambda: "\n".join(as_markdown(*part) for part in parts))
    if cost:
        text += f"\nThe ledger lacks calls that cost {dollars(entries.dollars(int(cost)))}.\n"
    return text


def _unsent(name: str, value: str) -> Iterator[UserMessage]:
    if DRAFT_TEXT.includes(name) and (text := msgspec.json.decode(value, type=DRAFT_TEXT.kind)):
        yield UserMessage(text)
    elif DRAFT_ATTACHMENTS.includes(name) and (
        files := msgspec.json.decode(value, type=DRAFT_ATTACHMENTS.kind)
    ):
        yield UserMessage("", attachments=files)
    elif QUEUED.includes(name):
        yield from msgspec.json.decode(value, type=QUEUED.kind)
