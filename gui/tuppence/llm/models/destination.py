"""A provider's full address and headers. They can hold secrets, so only its client gets them."""

from msgspec import Struct


class Destination(Struct, frozen=True):
    """Unlike `Provider.base_url`, which is shown and stored, any part of it can be a secret."""

    address: str
    headers: dict[str, str] = {}  # by their names in lower case
    secrets: tuple[str, ...] = ()  # what a server must not echo into an error

    def __repr__(self) -> str:
        return "Destination(...)"


def public_address(address: str) -> str:
    """The address without its user name, password and query."""
    scheme, slashes, rest = address.partition("#")[0].partition("?")[0].partition("//")
    if not slashes:
        return scheme.rpartition("@")[2]
    authority, slash, path = rest.partition("/")
    return f"{scheme}//{authority.rpartition('@')[2]}{slash}{path}"
