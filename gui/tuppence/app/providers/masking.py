"""Hides secrets in text, also keys that this launch has not read from the keyring."""

from tuppence.core.secrets import UNGUESSABLE_LENGTH, Fingerprint, Masker, masked
from tuppence.core.text import well_formed
from tuppence.settings.api_keys import Key, KeySource
from tuppence.settings.credentials import Credentials
from tuppence.store.keys import StateKey
from tuppence.store.state import StateStore

_FINGERPRINTS = StateKey("fingerprints", dict[str, Fingerprint], {})


class Masking:
    def __init__(self, credentials: Credentials, state: StateStore) -> None:
        self._credentials = credentials
        self._state = state
        self._saved: dict[str, Fingerprint] = {}

    def recognise(self, key: Key, secret: str) -> None:
        """Mask it from now on, even in a later launch that has not read the keyring."""
        self._credentials.learn(key, secret)
        if len(secret) >= UNGUESSABLE_LENGTH:
            self._state.merge(_FINGERPRINTS, {key.entry: Fingerprint.of(secret)})

    def fingerprints(self) -> dict[str, Fingerprint]:
        """Read anew, since another window may have saved a key."""
        self._saved = self._state.reread(_FINGERPRINTS)
        return self._saved

    def masker(self) -> Masker:
        """For any thread. It knows the saved keys as of the last `clean`, which every message passes."""
        return Masker(self._credentials.known_secrets(), self._saved.values())

    def clean(self, text: str) -> str:
        """Fit to be stored, shown or sent."""
        for entry, fingerprint in self.fingerprints().items():
            if secret := fingerprint.found_in(text):
                provider, _, name = entry.partition("/")
                self._credentials.learn(Key(provider, name, KeySource.KEYRING), secret)
        return masked(well_formed(text), self._credentials.known_secrets())
