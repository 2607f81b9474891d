"""A chat as the model gets it. A notice replaces each omitted message, so that positions do not change."""

from collections.abc import Sequence

from tuppence.core.messages import Message, Notice, UserMessage


def for_the_model(messages: Sequence[Message]) -> list[Message]:
    return summarised(without_withdrawn(messages))


def without_withdrawn(messages: Sequence[Message]) -> list[Message]:
    history = list(messages)
    for message in messages:
        if isinstance(message, Notice) and message.withdraws is not None:
            history[message.withdraws] = message
    return history


def summarised(messages: list[Message]) -> list[Message]:
    latest = next((it.summary for it in reversed(messages) if isinstance(it, Notice) and it.summary), None)
    if latest is None:
        return messages
    return [*[Notice("")] * (latest.upto - 1), UserMessage(latest.text), *messages[latest.upto :]]
