"""What an [mcp.NAME] table may hold."""

from typing import Annotated

from msgspec import Meta

from tuppence.tools.mcp.recipe import Recipe

CALL_SECONDS = 120


class McpSettings(Recipe, frozen=True):
    secrets: tuple[str, ...] = ()  # the names of variables or headers whose values are in the keyring
    enabled: bool = True
    disabled_tools: tuple[str, ...] = ()
    timeout_seconds: Annotated[float, Meta(gt=0, le=86_400)] = CALL_SECONDS
