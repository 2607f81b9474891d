"""Keeping keys out of text."""

from collections.abc import Iterable

# Servers that need no key are given words such as "x" or "ollama", which other text holds too.
_SHORTEST_SECRET = 8


def last_four(secret: str) -> str:
    return secret[-4:] if len(secret) >= _SHORTEST_SECRET else ""


def placeholder(secret: str) -> str:
    return f"[hidden key ...{last_four(secret)}]"


def masked(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, placeholder(secret))
    return text
