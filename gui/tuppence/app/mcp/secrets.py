"""The values of the user's MCP variables and headers, which live in the keyring."""

from tuppence.app.providers.masking import Masking
from tuppence.core.secrets import Fingerprint
from tuppence.settings.api_keys import Key, KeySource
from tuppence.settings.keyring_values import KeyringValues
from tuppence.tools.mcp.launch import secrets_among


def mcp_secrets(masking: Masking) -> KeyringValues:
    def mask(name: str, value: str) -> None:
        for secret in secrets_among({name: value}):
            # Named by its digest, so that a replaced value stays masked too.
            masking.recognise(Key("mcp", Fingerprint.of(secret).digest, KeySource.KEYRING), secret)

    return KeyringValues("mcp", mask)
