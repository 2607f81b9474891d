"""How large a prompt is, and how many tokens that can be."""

import asyncio
from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import astuple

from tuppence.core.actions import ToolSpec
from tuppence.core.messages import AssistantMessage, Attachment, Message, ToolResult, UserMessage
from tuppence.core.usage import ModelCall, PromptSize, Usage
from tuppence.llm.calls import images
from tuppence.llm.calls.history import goes_on_from
from tuppence.llm.calls.prompt import Prompt

_PER_MESSAGE = 32  # roles, ids and separators
_PER_REQUEST = 600  # the provider's own words about using tools
USUAL_BYTES_PER_TOKEN = 4
_MESSAGES_IN_A_FRAME = 1000
_WHOLE_OUTPUT = 128_000  # for a model whose own maximum nobody lists
_KINDS = {AssistantMessage: "answers", ToolResult: "results"}


class SizeCounter:
    """Counts each message of a growing history once."""

    def __init__(self) -> None:
        self._latest: Message | None = None
        self._specs: Sequence[ToolSpec] = ()
        self.counted = self._tools = 0
        self._shown_from = 0.0
        self._sees = True
        self._bytes = dict.fromkeys(("messages", "answers", "thinking", "results"), 0)

    async def catch_up(self, prompt: Prompt) -> None:
        """Counting a long history for the first time would take several frames."""
        if len(prompt.messages) - self._still_valid(prompt) > _MESSAGES_IN_A_FRAME:
            await asyncio.to_thread(self.measure, prompt)

    def measure(self, prompt: Prompt) -> PromptSize:
        if not self._still_valid(prompt):
            self.counted, self._sees = 0, prompt.shows_images
            self._shown_from = images.shown_from(prompt.messages, self._sees)
            self._bytes = dict.fromkeys(self._bytes, 0)
        if prompt.tools is not self._specs:
            self._specs, self._tools = (
                prompt.tools,
                len(msgspec.json.encode(prompt.tools)) if prompt.tools else 0,
            )
        model = prompt.model.ref
        for position, message in enumerate(prompt.messages[self.counted :], self.counted):
            self._latest = message
            if position < self._shown_from:
                message = images.without_images(message)
            self._bytes[_KINDS.get(type(message), "messages")] += bytes_in(message)
            if isinstance(message, AssistantMessage) and message.model == model and message.thinking:
                self._bytes["thinking"] += _size(message.thinking)
        self.counted = len(prompt.messages)
        return PromptSize(_size(prompt.system), self._tools, **self._bytes)

    def _still_valid(self, prompt: Prompt) -> int:
        """How many messages need not be counted again."""
        if not goes_on_from(prompt.messages, self.counted, self._latest) or prompt.shows_images != self._sees:
            return 0
        return 0 if any(map(images.drops_images, prompt.messages[self.counted :])) else self.counted


def bytes_in(message: Message) -> int:
    """Thinking is not counted, because only the model that wrote it gets it back."""
    return sum(map(_size, _texts(message))) + weight(images.images_in(message))


def weight(attachments: Sequence[Attachment]) -> int:
    """Their size in bytes of text. An image counts as four bytes for each of its usual tokens."""
    return sum(
        images.usual_tokens(it) * USUAL_BYTES_PER_TOKEN if it.image else len(it.text) for it in attachments
    )


def most_tokens(prompt: Prompt) -> int:
    """An upper bound: the last call's count, plus a token for each byte added since."""
    previous = _counted_call(prompt)
    known, unknown = _split(prompt.size, previous)
    if dearest := images.most_image_tokens(prompt.model.name):
        uncounted = prompt.since(previous.position if previous else 0)
        unknown += dearest * sum(len(images.images_in(message)) for message in uncounted)
    unknown += prompt.search.tokens if prompt.search else 0
    # Not every provider says how much of its output was reasoning, so all of it may be sent back as input.
    return known.input + known.output + unknown + (0 if known.input else _PER_REQUEST)


def uncounted_texts(prompt: Prompt) -> Iterator[str]:
    """The texts that `most_tokens` counts at a token a byte."""
    previous = _counted_call(prompt)
    if not previous:
        yield prompt.system
        yield msgspec.json.encode(prompt.tools).decode()
    for message in prompt.since(previous.position if previous else 0):
        yield from _texts(message)


def output_limit(prompt: Prompt) -> int | None:
    """The request's output limit, or None if it is not sent or the provider ignores it."""
    is_dropped = prompt.model.provider.protocol.limit_field in prompt.omitted
    return prompt.max_output if prompt.model.obeys_output_limit and not is_dropped else None


def whole_output(prompt: Prompt) -> int:
    """The most that the model can write when nothing limits it."""
    most = prompt.model.traits.max_output or _WHOLE_OUTPUT
    return min(most, prompt.model.context_window or most)


def likely_tokens(size: PromptSize, previous: ModelCall | None) -> int:
    known, unknown = _split(size, previous)
    # Reasoning can come back encrypted, and is then longer than what was shown of it.
    return known.input + known.reasoning + unknown // USUAL_BYTES_PER_TOKEN


def _counted_call(prompt: Prompt) -> ModelCall | None:
    """The chat's last call, if this prompt only adds to it."""
    previous = prompt.previous
    if not previous or previous.ref != prompt.model.ref or not _split(prompt.size, previous)[0].input:
        return None
    return None if any(map(images.drops_images, prompt.since(previous.position))) else previous


def _texts(message: Message) -> tuple[str, ...]:
    match message:
        case UserMessage():
            return (message.content,)
        case ToolResult():
            return (message.output,)
        case AssistantMessage():
            return (message.text, *(call.arguments for call in message.tool_calls))
    return (message.reminder,)


def _split(size: PromptSize, previous: ModelCall | None) -> tuple[Usage, int]:
    """The tokens that the provider has counted, and the bytes that it has not."""
    if previous and previous.usage and previous.usage.input:
        growth = [now - then for now, then in zip(astuple(size), astuple(previous.size), strict=True)]
        if min(growth) >= 0:
            return previous.usage, sum(growth)
    return Usage(), size.total


def _size(text: str) -> int:
    return _PER_MESSAGE + (len(text) if text.isascii() else len(text.encode()))
