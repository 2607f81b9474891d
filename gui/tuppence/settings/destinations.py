"""A provider's address and headers, with their variables filled in."""

from collections.abc import Mapping
from urllib.parse import quote

from tuppence.core.errors import Remedy, SettingsError
from tuppence.core.references import filled, names_in
from tuppence.llm.models.destination import Destination
from tuppence.settings import addresses, found_keys
from tuppence.settings.headers import check_characters, is_secret, token_in

_LONGER_THAN_A_USER_NAME = 12


def destination_of(
    provider: str, address: str, headers: Mapping[str, str], stored: Mapping[str, str]
) -> Destination:
    """`stored` holds the provider's values from the keyring."""

    def part_of_address(name: str, default: str | None) -> str:
        return stored.get(name) or _in_an_address(_required_variable(name, default, "The address"))

    in_the_keyring = {name: it for name, it in stored.items() if not addresses.is_for_the_address(name)}
    sent, secrets = {}, [token_in(value) for value in stored.values()]
    try:
        for name, template in {**headers, **in_the_keyring}.items():
            if value := _header_value(name, template):
                sent[name.lower()] = value
                secrets += _header_secrets(name, template, name in in_the_keyring)
        address = filled(address, part_of_address)
    except ValueError as problem:
        raise SettingsError(f"{provider}: {problem}.", Remedy.OPEN_SETTINGS, Remedy.RETRY) from None
    query = address.partition("?")[2]  # masked whole, since a key in it may be too short to mask alone
    return Destination(address, sent, (query, *secrets, *addresses.secrets_in(address)))


def secrets_of(address: str, headers: Mapping[str, str]) -> list[str]:
    """The secrets known without the keyring. Variables that hold one are removed from the environment."""
    address_in_full = filled(address, lambda name, default: _in_an_address(_variable(name, default)))
    secrets = addresses.secrets_in(address_in_full)
    for name, template in headers.items():
        secrets += _header_secrets(name, template, False)
    for variable in names_in(" ".join([address, *headers.values()])):
        if (value := found_keys.variable(variable)) and token_in(value) in secrets:
            found_keys.take(variable)
    return secrets


def _header_value(name: str, template: str) -> str:
    """The value is empty if any of its variables is empty, since "Bearer" alone is useless."""
    parts = []

    def value_of(variable: str, default: str | None) -> str:
        parts.append(_required_variable(variable, default, f"The header {name}"))
        return parts[-1]

    value = filled(template, value_of).strip()
    check_characters(name, value)
    return value if all(parts) else ""


def _header_secrets(name: str, template: str, is_stored: bool) -> list[str]:
    value = filled(template, _variable)
    variables = {variable: _variable(variable, None) for variable in names_in(template)}
    is_all_secret = is_stored or is_secret(name, value)
    parts = [
        it
        for variable, it in variables.items()
        if is_secret(variable, it) or (is_all_secret and len(it) >= _LONGER_THAN_A_USER_NAME)
    ]
    return [token_in(it) for it in ([value, *parts] if is_all_secret else parts)]


def _in_an_address(value: str) -> str:
    """Escaped, so that an @ or a / in a password cannot change the host."""
    return quote(value, safe="", errors="replace")


def _required_variable(name: str, default: str | None, user: str) -> str:
    if default is None and found_keys.variable(name) is None:
        raise ValueError(
            f"{user} needs the variable {name}, which is not set. "
            "Set it and start Tuppence again, or enter the value in Settings"
        )
    return _variable(name, default)


def _variable(name: str, default: str | None) -> str:
    return found_keys.variable(name) or default or ""
