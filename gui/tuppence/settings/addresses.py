"""The secrets within a provider's address: a password, or a parameter such as ?key=."""

import re
from base64 import b64encode
from collections.abc import Collection, Iterator
from itertools import count
from urllib.parse import unquote, unquote_plus

from tuppence.core.references import REFERENCE
from tuppence.settings.headers import is_secret

_USER = re.compile(r"\w+://(?:([^/?#:]*):)?([^/?#]*)@")  # a user name without a password is a token
_PARAMETER = re.compile(r"[?&]([^=&#]*)=([^&#]+)")
_SECRET_PARAMETERS = ("key", "code", "sig")  # Google's and Azure's


def is_for_the_address(stored_name: str) -> bool:
    """Whether this keyring value is part of the address. The others are headers."""
    return bool(re.fullmatch(r"SECRET_\d+", stored_name))


def secrets_in(address: str) -> list[str]:
    """The address's secrets, in every spelling that a server could echo."""
    found = [address[start:end] for start, end in _secret_spans(address)]
    found += [spell(secret) for secret in found for spell in (unquote, unquote_plus)]
    if user := _USER.match(address):
        pair = f"{user[2]}:" if user[1] is None else f"{user[1]}:{user[2]}"
        found.append(b64encode(unquote(pair).encode(errors="replace")).decode())
    return list(dict.fromkeys(found))


def with_secrets_lifted(address: str, taken: Collection[str]) -> tuple[str, dict[str, str]]:
    """The address with a reference in the place of each secret, and the secrets by their new names."""
    names = (name for number in count(1) if (name := f"SECRET_{number}") not in taken)
    lifted = {}
    for start, end in reversed(list(_secret_spans(address))):
        if not REFERENCE.fullmatch(secret := address[start:end]):
            lifted[name := next(names)] = secret
            address = f"{address[:start]}${{{name}}}{address[end:]}"
    return address, lifted


def _secret_spans(address: str) -> Iterator[tuple[int, int]]:
    if (user := _USER.match(address)) and user[2]:
        yield user.span(2)
    for parameter in _PARAMETER.finditer(address, len(address.partition("?")[0])):
        if parameter[1].lower() in _SECRET_PARAMETERS or is_secret(parameter[1], parameter[2]):
            yield parameter.span(2)
