"""Names and schemas that every provider accepts. One refused schema would fail the whole request."""

import re
from collections.abc import Container
from contextlib import suppress
from hashlib import sha256
from itertools import count
from typing import Any

Schema = dict[str, Any]

_LONGEST_NAME = 64
_DEEPEST = 12
_MOST_PARTS = 2_000  # references can make a short schema unfold without end
_TYPES = ("object", "array", "string", "integer", "number", "boolean", "null")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_LENGTHS = ("minLength", "maxLength", "minItems", "maxItems")


def valid_name(wanted: str, taken: Container[str] = ()) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]", "_", wanted)
    name = name if re.match("[A-Za-z_]", name) else f"_{name}"  # Gemini's rule
    attempts = count()
    while len(name) > _LONGEST_NAME or name in taken:
        mark = sha256(f"{next(attempts)}{wanted}".encode(errors="replace")).hexdigest()[:6]
        name = f"{name[: _LONGEST_NAME - 7]}_{mark}"
    return name


def portable(schema: Schema) -> tuple[Schema, dict[str, str]]:
    """The schema, and the server's own name for each parameter that had to be given another."""
    root = _Simplifier(schema).simplify(schema, ())
    properties = root.get("properties", {})
    for choice in root.get("anyOf", ()):  # Anthropic and OpenAI refuse a top-level anyOf
        properties = choice.get("properties", {}) | properties
    names: dict[str, str] = {}
    for name in properties:
        is_fine = re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", name)  # Anthropic's rule
        names[name] = name if is_fine else valid_name(name, {*properties, *names.values()})
    result = {"type": "object", "properties": {names[name]: part for name, part in properties.items()}}
    if required := root.get("required"):
        result["required"] = [names[name] for name in required]
    return result, {new: old for old, new in names.items() if new != old}


class _Simplifier:
    """Inlines references, and keeps only the common keywords. The server still checks the rest."""

    def __init__(self, root: Schema) -> None:
        self._root = root
        self._parts = count()

    def simplify(self, node: Any, trail: tuple[int, ...]) -> Schema:
        if not isinstance(node, dict) or id(node) in trail:
            return {}
        if len(trail) > _DEEPEST or next(self._parts) > _MOST_PARTS:
            return {}
        trail = (*trail, id(node))
        result: Schema = {}
        bases = [self._target(node.get("$ref")), *field_of(node, "allOf", list)]
        for part in [*(self.simplify(base, trail) for base in bases), self._own(node, trail)]:
            properties = result.get("properties", {}) | part.get("properties", {})
            required = result.get("required", []) + part.get("required", [])
            result |= part | {"properties": properties, "required": required}
        result["required"] = [name for name in result["properties"] if name in result["required"]]
        if not result["required"]:
            del result["required"]
        if not result["properties"] and result.get("type") != "object":
            del result["properties"]
        return result

    def _own(self, node: Schema, trail: tuple[int, ...]) -> Schema:
        kinds = [kind for kind in _TYPES if kind in (field_of(node, "type", list) or [node.get("type")])]
        # Providers differ on which formats and patterns they know, so put them in the description.
        hints = [f"({key}: {node[key]})" for key in ("format", "pattern") if field_of(node, key, str)]
        choices = field_of(node, "anyOf", list) or field_of(node, "oneOf", list)
        own = {
            "type": kinds[0] if len(kinds) == 1 else kinds,
            "description": " ".join([field_of(node, "description", str), *hints]).strip(),
            "enum": [node["const"]] if "const" in node else field_of(node, "enum", list),
            "anyOf": [self.simplify(choice, trail) for choice in choices],
            "properties": {
                name: self.simplify(part, trail) for name, part in field_of(node, "properties", dict).items()
            },
            "required": field_of(node, "required", list),
            "additionalProperties": self.simplify(node.get("additionalProperties"), trail),
        }
        own = {key: value for key, value in own.items() if value}
        own |= {key: node[key] for key in _BOUNDS if type(node.get(key)) in (int, float)}
        own |= {key: node[key] for key in _LENGTHS if type(node.get(key)) is int and node[key] >= 0}
        if node.get("default") is not None:
            own["default"] = node["default"]
        if "array" in kinds:  # OpenAI and Gemini insist on items
            own["items"] = self.simplify(node.get("items"), trail)
        return own

    def _target(self, reference: Any) -> Any:
        if isinstance(reference, str) and reference.startswith("#"):
            with suppress(LookupError, TypeError, ValueError):
                node: Any = self._root
                for step in reference.split("/")[1:]:
                    node = node[int(step) if isinstance(node, list) else step.replace("~1", "/")]
                return node
        return None


def field_of(node: object, key: str, kind: type) -> Any:
    """An empty value of that kind if it is missing, or of another kind."""
    return node[key] if isinstance(node, dict) and isinstance(node.get(key), kind) else kind()
