"""Which headers a provider can be given, and which of them are secret."""

import re
from collections.abc import Iterable

from tuppence.core.references import REFERENCE
from tuppence.core.secret_names import is_secret_name
from tuppence.core.secret_shapes import holds_credential

MOST_HEADERS = 50
LONGEST_NAME, LONGEST_VALUE = 200, 16_384
_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]*")
_RESERVED = re.compile(
    "host|connection|keep-alive|upgrade|expect|te|trailer|(transfer|accept|content)-encoding|content-(length|type)"
    r"|secret_\d+",  # these name the parts of an address
    re.IGNORECASE,
)
_SCHEME = re.compile("^(Bearer|Basic|Token) +", re.IGNORECASE)
_ONLY_A_REFERENCE = re.compile(r"(\w{1,20}[ =])?\$\{(env:)?\w+(:-)?\}")
_LONG_WORD = re.compile("[A-Za-z0-9]{20,}")


def check_names(names: Iterable[str]) -> None:
    """Raises `ValueError`. It quotes only a name's valid start, since the rest may be a pasted secret."""
    seen = set[str]()
    for name in names:
        valid = match[0] if (match := _NAME.match(name)) else ""
        if not name or len(name) > LONGEST_NAME:
            raise ValueError(f"A header needs a name, of at most {LONGEST_NAME} characters")
        if valid != name:
            raise ValueError(
                f"A header's name cannot hold {name[len(valid)]!r}, as the one that begins “{valid}” does. "
                "Use letters, digits and -"
            )
        if _RESERVED.fullmatch(name):
            raise ValueError(f"The header {name} is Tuppence's own, and cannot be set")
        if name.lower() in seen:
            raise ValueError(f"The header {name} is given twice")
        seen.add(name.lower())
    if len(seen) > MOST_HEADERS:
        raise ValueError(f"A provider can have at most {MOST_HEADERS} headers")


def check_value(name: str, value: str) -> None:
    """Raises `ValueError`, which never quotes the value."""
    check_characters(name, value)
    if "${" in REFERENCE.sub("", value):
        raise ValueError(f"The value of the header {name} has a ${{ that is not closed. Write ${{NAME}}")


def check_characters(name: str, value: str) -> None:
    if len(value) > LONGEST_VALUE:
        raise ValueError(f"The value of the header {name} is longer than {LONGEST_VALUE:,} characters")
    if stray := re.search(r"[^\t -~]", value.strip()):
        raise ValueError(
            f"The value of the header {name} holds U+{ord(stray[0]):04X} at place {stray.start() + 1}. "
            "It must be one line of ASCII letters, digits and punctuation"
        )


def is_secret(name: str, value: str) -> bool:
    """True for a secret's name, a well-known credential, or a token-like value whose name is not an id's."""
    is_token = any(re.search(r"\d", word) for word in _LONG_WORD.findall(value))
    return is_secret_name(name) or holds_credential(value) or (is_token and not name.lower().endswith("-id"))


def needs_keyring(name: str, value: str) -> bool:
    """Whether writing it in a file would give a secret away."""
    return is_secret(name, value) and not _ONLY_A_REFERENCE.fullmatch(value)


def token_in(value: str) -> str:
    return _SCHEME.sub("", value.strip())
