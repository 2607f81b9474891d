"""Which of a chat's images a model gets, and how many tokens they take."""

from base64 import b64encode
from collections.abc import Sequence
from math import ceil

from msgspec.structs import replace

from tuppence.core.messages import Attachment, Message, Notice, ToolResult, UserMessage

_PATCH = 28  # pixels along a token's edge, for Claude; Pixtral's 16 give about three times as many
# Gemini 3 bills this for any image. Four times it covers the 15 tiles of 258 that Gemini 2 cuts from a thin one.
_FEWEST_TOKENS = 1120
_MOST_IMAGE_TOKENS = {"gpt-4o-mini": 2833 + 8 * 5667, "llama-3.2": 4 * 1601}  # at their most tiles
_UNSEEN = "[This image is not shown: you cannot see images, or the user has dropped it.]"
_TOO_MANY = "[This image is not shown: one request can hold only the newest images.]"


def images_in(message: Message) -> tuple[Attachment, ...]:
    return message.images if isinstance(message, UserMessage | ToolResult) else ()


def drops_images(message: Message) -> bool:
    return isinstance(message, Notice) and message.drops_images


def shown_from(messages: Sequence[Message], sees: bool) -> float:
    """The position before which no image is sent."""
    if not sees:
        return float("inf")
    return max((at for at, message in enumerate(messages) if drops_images(message)), default=0)


def asks_about_an_image(messages: Sequence[Message]) -> bool:
    """Whether the user's latest message is unanswered and has an image."""
    last = next((it for it in reversed(messages) if drops_images(it) or not isinstance(it, Notice)), None)
    return isinstance(last, UserMessage) and bool(last.images)


def count_shown(messages: Sequence[Message], sees: bool) -> int:
    """How many images a model without a limit would get."""
    start = int(min(shown_from(messages, sees), len(messages)))
    return sum(len(images_in(message)) for message in messages[start:])


def surplus(messages: Sequence[Message], sees: bool, most: int | None) -> int:
    """How many of the oldest images do not fit in one request."""
    return 0 if most is None else max(0, count_shown(messages, sees) - most)


def without_images(message: Message) -> Message:
    return without_first_images(message, len(images_in(message)), _UNSEEN)


def without_first_images(message: Message, count: int, why: str = _TOO_MANY) -> Message:
    if isinstance(message, ToolResult) and count:
        return replace(message, output=f"{message.output}\n{why}", images=message.images[count:])
    if isinstance(message, UserMessage) and count:
        gone = [at for at, it in enumerate(message.attachments) if it.image][:count]
        kept = (Attachment(it.name, why) if at in gone else it for at, it in enumerate(message.attachments))
        return replace(message, attachments=tuple(kept))
    return message


def images_message(results: Sequence[ToolResult]) -> UserMessage | None:
    """A user message with the results' images, for a protocol whose tool results hold only text."""
    images = tuple(image for result in results for image in result.images)
    text = "These images are part of the tool results above, not a message from the user."
    return UserMessage(text, attachments=images) if images else None


def usual_tokens(image: Attachment) -> int:
    return max(ceil(image.width / _PATCH) * ceil(image.height / _PATCH), _FEWEST_TOKENS)


def most_image_tokens(model_id: str) -> int:
    """The most tokens for one image, if this model can bill over four times the usual. Otherwise 0."""
    return next((tokens for name, tokens in _MOST_IMAGE_TOKENS.items() if name in model_id.lower()), 0)


def data_url(image: Attachment) -> str:
    return f"data:{image.media_type};base64,{b64encode(image.image).decode()}"
