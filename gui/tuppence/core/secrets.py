"""Keeping keys out of text."""

from collections.abc import Iterable

from msgspec import Struct

# Servers that need no key are given words such as "x" or "ollama", which other text holds too.
_SHORTEST_SECRET = 8
UNGUESSABLE_LENGTH = 20


def last_four(secret: str) -> str:
    return secret[-4:] if len(secret) >= _SHORTEST_SECRET else ""


class Fingerprint(Struct, frozen=True):
    """Recognises a key in a text without the keyring, which may be locked, and without holding the key."""

    length: int
    ending: str
    digest: str

    @classmethod
    def of(cls, secret: str) -> "Fingerprint":
        from hashlib import sha256

        return cls(len(secret), last_four(secret), sha256(secret.encode(errors="replace")).hexdigest())

    def found_in(self, text: str) -> str | None:
        at = text.find(self.ending)
        while at >= 0:
            end = at + len(self.ending)
            if Fingerprint.of(candidate := text[max(0, end - self.length) : end]) == self:
                return candidate
            at = text.find(self.ending, at + 1)
        return None


def placeholder(secret: str) -> str:
    return f"[hidden key ...{last_four(secret)}]"


def masked(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, placeholder(secret))
    return text
