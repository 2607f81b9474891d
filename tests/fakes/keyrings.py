"""Keyring back ends that behave as real ones do, badly included."""

import threading

from keyring.backend import KeyringBackend


class MemoryKeyring(KeyringBackend):
    priority = -1  # never chosen unasked

    def __init__(self):
        super().__init__()
        self.entries = {}
        self.reads = 0
        self.error = None  # raised by every call
        self.longest = None
        self.unlocked = threading.Event()  # while clear, calls hang as on an unanswered prompt
        self.unlocked.set()

    def get_password(self, service, username):
        self.reads += 1
        self._enter()
        return self.entries.get((service, username))

    def set_password(self, service, username, password):
        self._enter()
        if self.longest and len(password) > self.longest:
            self.entries.pop((service, username), None)
            raise OSError(1783, "The stub received bad data")
        self.entries[service, username] = password

    def delete_password(self, service, username):
        self._enter()
        del self.entries[service, username]

    def _enter(self):
        self.unlocked.wait()
        if self.error:
            raise self.error
