"""Records as JSON. A damaged field is dropped, and the rest of the record is kept."""

import json
import re
from typing import Any, TypeVar

import msgspec

from tuppence.core.text import well_formed

T = TypeVar("T")

_FIELD_AT_FAULT = re.compile(r" - at `\$\.(\w+)[^`]*`$")


def encode(record: object) -> str:
    try:
        return msgspec.json.encode(record).decode()
    except UnicodeEncodeError:
        return well_formed(json.dumps(msgspec.to_builtins(record), ensure_ascii=False))


def decode(decoder: "msgspec.json.Decoder[T]", stored: bytes) -> T | None:
    """An ill-typed field gets its default. None means that the record cannot be read even so."""
    try:
        return decoder.decode(stored)
    except msgspec.ValidationError as error:
        rest = _without(fault[1], stored) if (fault := _FIELD_AT_FAULT.search(str(error))) else None
        return decode(decoder, rest) if rest else None
    except (ValueError, RecursionError):
        return None


def _without(name: str, stored: bytes) -> bytes | None:
    try:
        fields: dict[str, Any] = msgspec.json.decode(stored, type=dict[str, msgspec.Raw])
        del fields[name]
    except (ValueError, RecursionError, KeyError):
        return None
    return msgspec.json.encode(fields)
