"""Tells whether the process behind a run is alive and, if not, when it died."""

import os
import threading
from contextlib import suppress

from tuppence.workspace.undo.storage.store import Store

_BEAT_SECONDS = 0.1
_GRACE_SECONDS = 0.25


class Owner:
    """A run's lock file. Its time is refreshed during each call, to show when a crash happened."""

    def __init__(self, store: Store) -> None:
        self.name = os.urandom(8).hex()
        self.is_calling = False
        self._path = store.folder / "owners" / self.name
        self._lock = store.lock(self._path)
        self._lock.acquire()
        self._ended = threading.Event()
        threading.Thread(target=self._keep_beating, name="undo heartbeat", daemon=True).start()

    def beat(self) -> None:
        with suppress(OSError):
            os.utime(self._path)

    def end(self, *, is_settled: bool) -> None:
        """Release the lock. If a call is still unrecorded, keep the file, whose time recovery needs."""
        self._ended.set()
        (self._lock.remove if is_settled else self._lock.release)()

    def _keep_beating(self) -> None:
        while not self._ended.wait(_BEAT_SECONDS):
            if self.is_calling:
                self.beat()


def time_of_death(store: Store, owner: str) -> float | None:
    """When the owner's process died, or None if it is alive."""
    path = store.folder / "owners" / owner
    try:
        last_beat = path.stat().st_mtime
    except FileNotFoundError:
        return 0
    lock = store.lock(path)
    if not lock.acquire():
        return None
    lock.release()
    return last_beat + _GRACE_SECONDS


def remove_owner_file(store: Store, owner: str) -> None:
    (store.folder / "owners" / owner).unlink(missing_ok=True)
