"""What a search looks at, and what counts as a match: the text as typed, in any letter case."""

from collections.abc import Iterator

from tuppence.core.messages import AssistantMessage, Message, Notice, ToolResult, UserMessage


def folded(text: str) -> str:
    """Without letter case. Unlike `casefold` it keeps the length, so offsets carry over."""
    return text.replace("İ", "i").lower().replace("ς", "σ").replace("\0", " ")


def offsets(text: str, query: str) -> Iterator[int]:
    start = text.find(query) if query else -1
    while start >= 0:
        yield start
        start = text.find(query, start + len(query))


def searchable(message: Message) -> str:
    """All that the transcript can show of it."""
    match message:
        case UserMessage():
            parts = [message.text, *(f"Attached {it.name}\n{it.text}" for it in message.attachments)]
        case AssistantMessage():
            parts = [*_read_and_written(message.text), *_read_and_written(message.thinking)]
        case ToolResult():
            changes = [line[1:] for hunk in message.diff.hunks for line in hunk.lines] if message.diff else []
            parts = [f"{message.label.verb} {message.label.subject}", *(changes or [message.output])]
        case Notice():
            parts = [message.text, *_read_and_written(message.summary.text if message.summary else "")]
    return "\n".join(filter(None, parts))


def _read_and_written(markdown: str) -> list[str]:
    """A phrase is found with or without the marks for code and emphasis within it."""
    plain = markdown.replace("*", "").replace("`", "")
    return [plain, *(line for line in markdown.split("\n") if "*" in line or "`" in line)]
