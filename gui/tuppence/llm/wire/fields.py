"""Optional fields in JSON. When reading, a field of the wrong type counts as absent."""

from typing import Any

Json = dict[str, Any]

_LONGEST_NAME = 200
_MOST_TOKENS = 10**8  # far beyond any context


def present(**fields: Any) -> Json:
    """The fields that have a value."""
    return {name: value for name, value in fields.items() if value is not None}


def as_count(value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return 0
    return int(value) if 0 <= value <= _MOST_TOKENS and value == int(value) else 0


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_name(value: object) -> str:
    """A short, printable name, such as a model's. It is stored, and shown on one line."""
    return value if isinstance(value, str) and len(value) <= _LONGEST_NAME and value.isprintable() else ""


def type_of(part: Json) -> str:
    """Required, because the part is sent back in every later request, and a bad type would fail them all."""
    if kind := as_name(part["type"]):
        return kind
    raise TypeError("a part's type is not a name")


def as_names(value: object) -> list[str]:
    return [*filter(as_name, value)] if isinstance(value, list) else []


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_objects(value: object) -> list[Json]:
    return [it for it in value if isinstance(it, dict)] if isinstance(value, list) else []
