"""How a provider departs from its protocol."""

from typing import Any

from msgspec import Struct


class Dialect(Struct, frozen=True):
    service_tier: str | None = None  # sent unless the user picks another
    # Chat Completions:
    output_limit: str = "max_tokens"
    ask_for_usage: bool = True
    cache_key: bool = False
    # Reasoning goes back in the fields that it came in.
    echo: tuple[str, ...] = ("reasoning_content", "reasoning", "reasoning_details", "content")
    always_on_assistant: dict[str, Any] = {}
    nested_effort: bool = False
    cache_marked_models: tuple[str, ...] = ()  # prefixes of models that cache only on request
    nine_character_ids: bool = False
    assistant_after_tools: bool = False  # a user message cannot follow a tool's
    reasoning_outside_output: bool = False
    key_check: str = ""  # a path that tests the key, for a provider whose model list is public
    # Anthropic's Messages:
    eager_arguments: bool = False  # without it, long arguments come at once, after what looks like a stall
