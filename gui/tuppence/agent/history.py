"""A chat as the model gets it. It begins at the latest summary, and a notice replaces each later omitted message."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from tuppence.core.messages import (
    AssistantMessage,
    Attachment,
    Message,
    Notice,
    Summary,
    ToolResult,
    UserMessage,
)
from tuppence.llm.calls.history import EncodedHistory
from tuppence.llm.calls.prompt import Prompt
from tuppence.llm.calls.sizes import SizeCounter
from tuppence.llm.models.model import Model

_LONGEST_DIRECT = 24_000  # with one message, which a summary cannot shorten until it is answered


class SentHistory(list[Message]):
    """The messages from position `start` on. Each is measured and encoded once, so change one only with `revise`."""

    def __init__(self, messages: Iterable[Message] = (), start: int = 0, has_summary: bool = False) -> None:
        super().__init__(messages)
        self.start, self.has_summary = start, has_summary
        self._model: Model | None = None
        self._start_over()

    @property
    def end(self) -> int:
        return self.start + len(self)

    def on(self, prompt: Prompt) -> Prompt:
        if prompt.model != self._model:
            self._model = prompt.model
            self._start_over()
        return replace(prompt, messages=self, start=self.start, history=self._encoded)

    def revise(self, index: int, message: Message) -> None:
        self[index] = message
        if index < self.counter.counted:
            self._start_over()

    def _start_over(self) -> None:
        self._encoded, self.counter = EncodedHistory(), SizeCounter()


def for_the_model(messages: Sequence[Message], start: int = 0) -> list[Message]:
    """`start` is the position of the first message. Take it from `unanswered_from`."""
    return _with_commands_attached(without_withdrawn(messages, start))


def unanswered_from(chat: Sequence[Message], position: int) -> int:
    """Where the user's turn before `position` began. A command since then may go with a later message."""
    earlier = reversed(range(min(position, len(chat))))
    return next((at + 1 for at in earlier if _is_models_work(chat[at])), 0)


def _is_models_work(message: Message) -> bool:
    return isinstance(message, AssistantMessage) or (
        isinstance(message, ToolResult) and not message.is_direct
    )


def without_withdrawn(messages: Sequence[Message], start: int = 0) -> list[Message]:
    history = list(messages)
    for message in messages:
        if isinstance(message, Notice) and message.withdraws is not None and message.withdraws >= start:
            history[message.withdraws - start] = message
    return history


def _with_commands_attached(history: list[Message]) -> list[Message]:
    """The user's own commands go with their next message, so turns alternate and no result lacks a call."""
    waiting: list[str] = []
    for position, message in enumerate(history):
        match message:
            case UserMessage(is_direct=True):
                waiting.append(f"$ {message.text[1:].strip()}")
                history[position] = Notice("")
            case ToolResult(is_direct=True):
                waiting.append(message.output)
                history[position] = Notice("")
            case UserMessage() if waiting:
                ran = Attachment("commands that the user ran", _latest("\n".join(waiting)))
                history[position], waiting = replace(message, attachments=(ran, *message.attachments)), []
    return history


def _latest(text: str) -> str:
    return (
        text if len(text) <= _LONGEST_DIRECT else f"[Earlier output is left out.]\n{text[-_LONGEST_DIRECT:]}"
    )


def summarised(history: SentHistory) -> SentHistory:
    """A summary renews the prefix, so the notes that amended the old one go too."""
    if not (found := _latest_summary(history)):
        return history
    index, latest = found
    tail = (
        Notice("") if isinstance(it, Notice) and it.amends_prefix else it
        for it in history[latest.upto - history.start : index]
    )
    return SentHistory([UserMessage(latest.text), *tail, *history[index:]], latest.upto - 1, has_summary=True)


def summarised_away(chat: Sequence[Message]) -> list[Message]:
    """What the model was once sent, and now gets only as a summary."""
    found = _latest_summary(chat)
    return for_the_model(chat)[: found[1].upto] if found else []


def _latest_summary(messages: Sequence[Message]) -> tuple[int, Summary] | None:
    for position in reversed(range(len(messages))):
        if isinstance(message := messages[position], Notice) and message.summary:
            return position, message.summary
    return None
