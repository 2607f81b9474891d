"""Hides secrets in text, also keys that this launch has not read from the keyring."""

from collections.abc import Callable
from functools import partial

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
        """Mask this secret from now on, even in a later launch that has not read the keyring."""
        self._credentials.learn(key, secret)
        if len(secret) >= UNGUESSABLE_LENGTH:
            self._state.merge(_FINGERPRINTS, {key.entry: Fingerprint.of(secret)})

    def recognise_value(self, owner: str, secret: str) -> None:
        """For a header or variable. It is named by its digest, so that a replaced value stays masked too."""
        self.recognise(Key(owner, Fingerprint.of(secret).digest, KeySource.KEYRING), secret)

    def fingerprints(self) -> dict[str, Fingerprint]:
        """The fingerprints of saved keys. They are reread, since another window may have saved one."""
        self._saved = self._state.reread(_FINGERPRINTS)
        return self._saved

    def masker(self) -> Masker:
        """Safe on any thread. It uses the fingerprints from the last `clean`, which runs for every message."""
        return Masker(self._credentials.known_secrets(), self._saved.values())

    def clean(self, text: str) -> str:
        """The text as valid Unicode with secrets masked, safe to store, show or send."""
        return self.cleaner()(text)

    def cleaner(self) -> Callable[[str], str]:
        """`clean` for the many strings of one message, with the fingerprints read only once."""
        return partial(self._clean, self.fingerprints())

    def cleaner_for_a_thread(self) -> Callable[[str], str]:
        """Like `cleaner`, but it learns no key, so any thread may call what it returns."""
        self.fingerprints()
        masker = self.masker()
        return lambda text: masker.masked(well_formed(text))

    def _clean(self, fingerprints: dict[str, Fingerprint], text: str) -> str:
        for entry, fingerprint in fingerprints.items():
            if secret := fingerprint.found_in(text):
                provider, _, name = entry.partition("/")
                self._credentials.learn(Key(provider, name, KeySource.KEYRING), secret)
        return masked(well_formed(text), self._credentials.known_secrets())
