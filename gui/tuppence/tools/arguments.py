"""Makes a tool's JSON Schema from its struct, and parses arguments into that struct."""

import json
from contextlib import suppress
from functools import cache
from typing import Any

import msgspec
from msgspec import inspect

from tuppence.core.errors import ToolError
from tuppence.tools.tool import Tool

_SCALARS = {inspect.StrType: "string", inspect.IntType: "integer", inspect.BoolType: "boolean"}


@cache
def schema_of(tool: type[Tool]) -> dict[str, Any]:
    """Uses only keywords that every provider accepts. `msgspec.json.schema` uses others too."""
    return _schema(inspect.type_info(tool))


def parse(tool: type[Tool], arguments: str) -> Tool:
    try:
        value = _loads(arguments.strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise ToolError(f"The arguments are not valid JSON: {error}. {usage(tool)}") from None
    try:
        return msgspec.convert(_tidied({} if value is None else value, schema_of(tool)), tool, strict=False)
    except ValueError as error:
        raise ToolError(f"Wrong arguments: {error}. {usage(tool)}") from None


def _loads(text: str) -> Any:
    # Unlike msgspec, this takes the raw line breaks and tabs that models leave in strings.
    return json.loads(text, strict=False)


def _schema(kind: inspect.Type) -> dict[str, Any]:
    match kind:
        case inspect.Metadata():
            return _schema(kind.type) | (kind.extra_json_schema or {})
        case inspect.ListType() | inspect.VarTupleType():
            return {"type": "array", "items": _schema(kind.item_type)}
        case inspect.EnumType():
            return {"type": "string", "enum": [it.value for it in kind.cls]}
        case inspect.StructType():
            properties = {field.encode_name: _schema(field.type) for field in kind.fields}
            required = [field.encode_name for field in kind.fields if field.required]
            return {"type": "object", "properties": properties} | ({"required": required} if required else {})
    return {"type": _SCALARS[type(kind)]}


def _tidied(value: Any, schema: dict[str, Any]) -> Any:
    """Correct unambiguous mistakes: nulls, JSON within a string, one item in place of a list."""
    kind = schema.get("type")
    if kind in ("object", "array") and isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = inner if isinstance(inner := _loads(value), dict | list) else value
    if kind == "object" and isinstance(value, dict):
        fields = schema["properties"]
        return {name: _tidied(item, fields.get(name, {})) for name, item in value.items() if item is not None}
    if kind == "array":
        return [_tidied(item, schema["items"]) for item in (value if isinstance(value, list) else [value])]
    return str(value) if kind == "string" and type(value) is int else value


def usage(tool: type[Tool]) -> str:
    return f"{tool.name} takes {_outline(schema_of(tool))}."


def _outline(schema: dict[str, Any]) -> str:
    if schema["type"] == "array":
        return f"[{_outline(schema['items'])}]"
    if schema["type"] != "object":
        return "|".join(schema.get("enum", [schema["type"]]))
    fields = (
        f'"{name}"{"" if name in schema.get("required", ()) else "?"}: {_outline(field)}'
        for name, field in schema["properties"].items()
    )
    return "{" + ", ".join(fields) + "}"
