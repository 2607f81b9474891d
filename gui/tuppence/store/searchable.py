"""What a search looks at, and what counts as a match: the text as typed, in any letter case."""

from collections.abc import Iterator
from typing import NamedTuple

from tuppence.core.actions import needs_titles
from tuppence.core.ids import ChatId
from tuppence.core.messages import AssistantMessage, Message, Notice, ToolResult, UserMessage
from tuppence.core.verbs import ended


def folded(text: str) -> str:
    """The text in lower case. Unlike `casefold`, this keeps its length, so offsets stay valid."""
    return text.replace("İ", "i").lower().replace("ς", "σ").replace("\0", " ")


def offsets(text: str, query: str) -> Iterator[int]:
    start = text.find(query) if query else -1
    while start >= 0:
        yield start
        start = text.find(query, start + len(query))


def searchable(message: Message) -> str:
    """All the text that the transcript can show for a message."""
    match message:
        case UserMessage():
            parts = [message.text]
        case AssistantMessage():
            parts = [*_read_and_written(message.text), *_read_and_written(message.thinking)]
        case ToolResult():
            changes = [line[1:] for diff in message.diffs for hunk in diff.hunks for line in hunk.lines]
            parts = [f"{ended(message).verb} {message.label.subject}", *(changes or [message.shown])]
            parts += [diff.title for diff in message.diffs if needs_titles(message.diffs)]
        case Notice():
            parts = [message.text, *_read_and_written(message.summary.text if message.summary else "")]
    if isinstance(message, UserMessage | ToolResult):
        parts += [f"Attached {it.name}\n{it.text}" for it in message.attachments]
    return "\n".join(filter(None, parts))


def _read_and_written(markdown: str) -> list[str]:
    """The text with and without Markdown's code and emphasis marks, so that a search finds either."""
    plain = markdown.replace("*", "").replace("`", "")
    return [plain, *(line for line in markdown.split("\n") if "*" in line or "`" in line)]


class Hit(NamedTuple):
    chat: ChatId
    position: int
    excerpt: str
