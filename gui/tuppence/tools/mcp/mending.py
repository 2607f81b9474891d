"""Mends a server's list of tools. The MCP library would refuse the whole list over one odd entry."""

from collections.abc import Awaitable, Callable
from typing import Any

from tuppence.tools.mcp.schemas import field_of

Json = dict[str, Any]


async def mend_tool_lists(message: Any, call_next: Callable[[Any], Awaitable[Json]]) -> Json:
    result = await call_next(message)
    if message.method != "tools/list" or not isinstance(tools := result.get("tools"), list):
        return result
    return result | {"tools": [_mended(it) for it in tools if field_of(it, "name", str)]}


def _mended(tool: Json) -> Json:
    """Only the fields that Tuppence uses. Arguments are always an object, whatever the schema says."""
    schema = field_of(tool, "inputSchema", dict)
    properties = field_of(schema, "properties", dict)
    schema = {key: value for key, value in schema.items() if key != "$schema"} | {
        "type": "object",
        "properties": {name: field_of(properties, name, dict) for name in properties},
        "required": [name for name in field_of(schema, "required", list) if isinstance(name, str)],
    }
    hints = {"readOnlyHint": field_of(tool.get("annotations"), "readOnlyHint", bool)}
    texts = {key: field_of(tool, key, str) for key in ("name", "title", "description")}
    return texts | {"inputSchema": schema, "annotations": hints}
