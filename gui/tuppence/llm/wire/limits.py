"""Limits on what a model server may send. Each limit is far above anything that a real one sends."""

from typing import Any

MIB = 2**20
MOST_RESPONSE_BYTES = 256 * MIB  # of a stream, most of which is the same wrapping around each word
MOST_EVENTS = 1_000_000
MOST_PAYLOAD_BYTES = 16 * MIB  # of one event, or of a body that is not streamed
MOST_ANSWER_BYTES = 16 * MIB  # what is kept of a stream
MOST_ERROR_BYTES = MIB
MOST_TOOL_CALLS = 1000
MOST_DEPTH = 100  # saving, masking and sending JSON all recurse
MOST_CONTAINERS = 500_000  # an empty object takes 2 bytes to send and 64 to keep
MOST_MODELS = 50_000
MOST_PAGES = 20


class ExcessError(Exception):
    """A server went past a limit. The text says which."""


def check_size(size: int, most: int, what: str) -> None:
    if size > most:
        raise ExcessError(f"{what} is larger than {most // MIB} MiB")


def check_count(count: int, most: int, things: str) -> None:
    if count > most:
        raise ExcessError(f"it has more than {most:,} {things}")


def is_too_deep(value: Any) -> bool:
    """Whether decoded JSON nests further than the limit."""
    level = [value]
    for _ in range(MOST_DEPTH):
        level = [
            inner
            for outer in level
            if isinstance(outer, dict | list)
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if inner and isinstance(inner, dict | list)
        ]
        if not level:
            return False
    return True
