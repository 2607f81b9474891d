"""Reads the optional fields of a server's JSON. One of the wrong type counts as absent."""

from typing import Any

_LONGEST_NAME = 200
_MOST_TOKENS = 10**8  # far beyond any context


def as_count(value: object) -> int:
    match value:
        case bool():
            return 0
        case int() | float() if 0 <= value <= _MOST_TOKENS and value == int(value):
            return int(value)
    return 0


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_name(value: object) -> str:
    """Of a model, a tier or the like, which is stored and shown on one line."""
    return value if isinstance(value, str) and len(value) <= _LONGEST_NAME and value.isprintable() else ""


def type_of(part: dict[str, Any]) -> str:
    """Not optional: a part goes back to the server with every later request, which a bad type would spoil."""
    if kind := as_name(part["type"]):
        return kind
    raise TypeError("a part's type is not a name")


def as_names(value: object) -> list[str]:
    return [*filter(as_name, value)] if isinstance(value, list) else []


def as_object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_objects(value: object) -> list[dict[str, Any]]:
    return [it for it in value if isinstance(it, dict)] if isinstance(value, list) else []
