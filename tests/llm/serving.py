"""Points a provider at a test server, and checks what was sent and listed."""

import importlib
import json
from collections.abc import Iterator
from functools import cache

from pydantic import TypeAdapter

from tuppence.llm.models.providers import BUILT_IN

SDK_TYPES = {
    "anthropic": "anthropic.types.message_create_params:MessageCreateParams",
    "openai-responses": "openai.types.responses.response_create_params:ResponseCreateParams",
    "openai-chat": "openai.types.chat.completion_create_params:CompletionCreateParams",
    "mistral": "mistralai.client.models:ChatCompletionRequest",
    "ollama": "ollama._types:ChatRequest",
}

GO_ONLY = {"truncate", "id", "tool_call_id", "additionalProperties", "minItems", "minLength"}


async def listed(lab, id):
    lab.app.settings.load()
    provider = lab.app.catalog.providers()[id]
    check = await lab.app.checks.test(provider, lab.app.credentials.chosen(provider))
    return check, {model.id: model.traits for model in lab.app.catalog.models(provider)}


def plain(value):
    """The SDKs' iterables are validated only when they are consumed."""
    if hasattr(value, "model_dump"):
        return value.model_dump(by_alias=True, exclude_unset=True, mode="json")
    if isinstance(value, dict):
        return {key: plain(inner) for key, inner in value.items()}
    return [plain(inner) for inner in value] if isinstance(value, list | Iterator) else value


def assert_kept(sent, understood, path=""):
    """A field that the SDK does not know is dropped by its validation."""
    if isinstance(sent, dict):
        for key, value in sent.items():
            assert key in understood, f"{path}.{key} is unknown to the SDK"
            assert_kept(value, understood[key], f"{path}.{key}")
    elif isinstance(sent, list):
        for value, other in zip(sent, understood, strict=True):
            assert_kept(value, other, path)


@cache
def adapter(kind):
    module, name = SDK_TYPES[kind].split(":")
    return TypeAdapter(getattr(importlib.import_module(module), name))


def validate(kind, body):
    if kind == "gemini":
        from google.genai import types  # its models forbid unknown fields

        parts = {
            "contents": list[types.Content],
            "systemInstruction": types.Content,
            "tools": list[types.Tool],
        }
        for name, value in body.items():
            TypeAdapter(parts.get(name, types.GenerateContentConfig)).validate_json(json.dumps(value))
        return
    understood = plain(adapter(kind).validate_python(body))
    if kind == "ollama":  # the Go server knows these, and its Python SDK does not; a real server checks them
        body = json.loads(
            json.dumps(body), object_hook=lambda it: {k: v for k, v in it.items() if k not in GO_ONLY}
        )
    assert_kept(body, understood)


def point_at(server, config, monkeypatch, id):
    path = "/v1" if BUILT_IN[id].protocol.startswith("openai") else ""
    config.write_text(f'[providers.{id}]\nbase_url = "{server.url}{path}"')
    for variable in BUILT_IN[id].key_variables:
        monkeypatch.setenv(variable, "key-0123456789")
