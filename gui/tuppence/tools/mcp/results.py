"""A call's result as bounded text."""

import json
from collections.abc import Collection
from typing import Any

from mcp import types

from tuppence.core.secrets import Masker, masked
from tuppence.core.text import counted, size_in_words
from tuppence.tools.tool import ToolOutput

_STYLES: tuple[dict[str, Any], ...] = ({}, {"separators": (",", ":")}, {"indent": 2})


def output_of(
    result: types.CallToolResult, most_bytes: int, secrets: Collection[str], masker: Masker
) -> ToolOutput:
    parts = [_text_of(block) for block in result.content]
    if (structured := result.structured_content) is not None and not _repeats(parts, structured):
        parts.append(json.dumps(structured, ensure_ascii=False))
    # Masked first, as half a secret would no longer be recognised.
    text = masker.masked(masked("\n".join(parts), secrets)) or "(no output)"
    summary = "failed" if result.is_error else counted(text.rstrip("\n").count("\n") + 1, "line")
    if len(data := text.encode(errors="replace")) > most_bytes:
        cut = f"[Cut after {size_in_words(most_bytes)} of {size_in_words(len(data))}. Ask for less.]"
        text = f"{data[:most_bytes].decode(errors='ignore')}\n{cut}"
    return ToolOutput(text, summary, failed=result.is_error)


def _repeats(texts: list[str], data: object) -> bool:
    """Whether the text repeats the structured result. Servers wrap a bare value, and send a list as blocks."""
    values = [_parsed(text) for text in texts]
    forms = [data, *(data.values() if isinstance(data, dict) and len(data) == 1 else ())]
    written = (json.dumps(data, ensure_ascii=False, **style) for style in _STYLES)
    return any(it in texts or it in values or (texts and it in (texts, values)) for it in forms) or any(
        it in text for it in written for text in texts
    )


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _text_of(block: types.ContentBlock) -> str:
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, types.ResourceLink):
        return f"[Link to {block.name}: {block.uri}]"
    if not isinstance(block, types.EmbeddedResource):
        return _left_out(block.mime_type, block.data)
    if isinstance(resource := block.resource, types.TextResourceContents):
        return f"[{resource.uri}]\n{resource.text}"
    return _left_out(f"{resource.uri}, {resource.mime_type or 'binary'}", resource.blob)


def _left_out(what: str, base64: str) -> str:
    return f"[{what}, {size_in_words(len(base64) * 3 // 4)}: not shown, as only text is passed on]"
