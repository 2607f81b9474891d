"""How servers that speak Chat Completions differ."""

from typing import Any

from msgspec import Struct


class Dialect(Struct, frozen=True):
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
    key_check: str = ""  # where the model list is public, and so proves nothing about a key


GENERIC = Dialect()
DIALECTS = {
    "openai": Dialect(output_limit="max_completion_tokens", cache_key=True),
    "mistral": Dialect(
        ask_for_usage=False, cache_key=True, nine_character_ids=True, assistant_after_tools=True
    ),
    "openrouter": Dialect(
        echo=("reasoning_details",), nested_effort=True, cache_marked_models=("anthropic/",), key_check="/key"
    ),
    "deepseek": Dialect(always_on_assistant={"reasoning_content": ""}),
    "groq": Dialect(output_limit="max_completion_tokens", echo=()),
    "xai": Dialect(echo=(), reasoning_outside_output=True),
}
