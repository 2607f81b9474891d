"""Keys that lie outside the keyring: in the environment, and in Knosh's settings."""

import json
import os
from pathlib import Path

from tuppence.llm.models.providers import Provider
from tuppence.settings.api_keys import key_variables

_KNOSH_FIELDS = {"anthropicapikey": "anthropic", "openaiapikey": "openai", "mistralapikey": "mistral"}

taken: dict[str, str] = {}


def take_from_environment(provider: Provider) -> dict[str, str]:
    """The variables are removed, so that no child process, not even a browser, inherits them."""
    for name in key_variables(provider):
        take(name)
    return {name: taken[name] for name in key_variables(provider) if name in taken}


def take(name: str) -> None:
    if value := os.environ.pop(name, "").strip():
        taken[name] = value


def variable(name: str) -> str | None:
    """The variable's value, even if it has been removed from the environment."""
    value = os.environ.get(name, taken.get(name))
    return value and value.strip()


def knosh_file() -> Path:
    return Path.home() / ".config/knosh/knosh.json"


def knosh_keys() -> dict[str, str]:
    """Keys by provider. The file belongs to another program, so a fault in it is ignored."""
    try:
        fields = json.loads(knosh_file().read_bytes()).items()
    except (OSError, ValueError, AttributeError):
        return {}
    keys = {name.lower(): key.strip() for name, key in fields if isinstance(key, str) and key.strip()}
    return {_KNOSH_FIELDS[name]: key for name, key in keys.items() if name in _KNOSH_FIELDS}
