"""Decides, from how a chat ends, what to add to it next."""

from collections.abc import Sequence

from tuppence.core.actions import Mode
from tuppence.core.errors import Remedy, TuppenceError
from tuppence.core.messages import AssistantMessage, Message, Notice, ToolResult, UserMessage
from tuppence.core.text import well_formed
from tuppence.llm.history import interrupted_result

MAX_MESSAGE_LENGTH = 8_000_000  # about two million tokens, more than any model takes

# The mode rides on the user's message, since a change to the system prompt would empty the cache.
_PLAN_ON = "(Plan mode: you can read but not change files. Answer with a plan.)"
_PLAN_OFF = "(Plan mode is over: you may change files.)"


def checked(text: str) -> str:
    if not text.strip():
        raise TuppenceError("The message is empty. Say what you want done.")
    if len(text) > MAX_MESSAGE_LENGTH:
        raise TuppenceError(
            f"The message is over the limit of {MAX_MESSAGE_LENGTH:,} characters. "
            "Save it as a file in the project, and ask for that file to be read."
        )
    return well_formed(text)


def to_send(messages: Sequence[Message], text: str, mode: Mode) -> UserMessage | None:
    """None when the same words are still unanswered, since sending them again is a retry."""
    last, note = last_turn(messages), _mode_note(messages, mode)
    is_retry = isinstance(last, UserMessage) and last.text == text and note in ("", last.note)
    return None if is_retry else UserMessage(text, note)


def to_resume(messages: Sequence[Message], mode: Mode) -> UserMessage | None:
    """Providers refuse a chat that ends with the model's own words."""
    is_models_turn = not isinstance(last_turn(messages), AssistantMessage)
    return None if is_models_turn else UserMessage("Continue.", _mode_note(messages, mode))


def after_crash(messages: Sequence[Message]) -> list[Message]:
    answered, results = set(), []
    for message in reversed(messages):
        if isinstance(message, ToolResult):
            answered.add(message.call_id)
            continue
        if isinstance(message, AssistantMessage):
            results = [interrupted_result(call) for call in message.tool_calls if call.id not in answered]
        break
    notice = Notice("Tuppence closed during this run. Nothing was run again.", remedies=(Remedy.CONTINUE,))
    return [*results, notice]


def last_answer(messages: Sequence[Message]) -> str:
    return next((message.text for message in reversed(messages) if isinstance(message, AssistantMessage)), "")


def last_turn(messages: Sequence[Message]) -> Message | None:
    """The last message that a model would be sent."""
    for message in reversed(messages):
        is_empty = isinstance(message, AssistantMessage) and not (message.text.strip() or message.tool_calls)
        if not (is_empty or isinstance(message, Notice)):
            return message
    return None


def _mode_note(messages: Sequence[Message], mode: Mode) -> str:
    if mode is Mode.PLAN:
        return _PLAN_ON
    last = next((message for message in reversed(messages) if isinstance(message, UserMessage)), None)
    return _PLAN_OFF if last and last.note == _PLAN_ON else ""
