"""Uses the system keyring from a thread, with a time limit."""

import asyncio
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, TypeVar

from tuppence.core.errors import KeyringError

if TYPE_CHECKING:
    from keyring.backend import KeyringBackend

T = TypeVar("T")

SERVICE = "tuppence"
DEADLINE_SECONDS = 45.0  # long enough to type a password into the system's prompt
_WINDOWS_LIMIT = 1280


_MISSING = (
    "This computer has no system keyring that is ready for use, and Tuppence never writes a key to a file. "
    "Start GNOME Keyring, or turn on the Secret Service interface in KWallet (5.97 or later) or KeePassXC, "
    "and create a default collection"
    if sys.platform == "linux"
    else "The system keyring is not available, and Tuppence never writes a key to a file. Check that it works"
) + ", or set the key in an environment variable."


class SharedReads:
    """Each read may raise a password prompt, so callers that want the same entry wait for one read."""

    def __init__(self) -> None:
        self._pending: dict[str, Future[str | None]] = {}

    async def read(self, entry: str) -> str | None:
        if entry not in self._pending:
            self._pending[entry] = _in_background(lambda keyring: keyring.get_password(SERVICE, entry))
        try:
            return await _result_of(request := self._pending[entry])
        finally:
            if request.done():
                self._pending.pop(entry, None)


async def write(entry: str, secret: str) -> None:
    """Replace a key and check that it reads back. On failure the old one stays."""

    def replace(keyring: "KeyringBackend") -> None:
        old = keyring.get_password(SERVICE, entry)
        try:
            keyring.set_password(SERVICE, entry, secret)
            if keyring.get_password(SERVICE, entry) != secret:
                raise KeyringError("The system keyring did not keep the key. Check that it works, and retry.")
        except Exception:
            if old is not None and keyring.get_password(SERVICE, entry) != old:
                keyring.set_password(SERVICE, entry, old)
            if len(secret) > _WINDOWS_LIMIT:
                raise KeyringError(
                    f"The keyring refused this key of {len(secret):,} characters; Windows keeps at most "
                    f"{_WINDOWS_LIMIT:,}. Use a shorter key, or set it in an environment variable."
                ) from None
            raise

    await _result_of(_in_background(replace))


async def delete(entry: str) -> None:
    def remove(keyring: "KeyringBackend") -> None:
        if keyring.get_password(SERVICE, entry) is not None:
            keyring.delete_password(SERVICE, entry)

    await _result_of(_in_background(remove))


async def _result_of(request: Future[T]) -> T:
    try:
        return await asyncio.wait_for(asyncio.wrap_future(request), DEADLINE_SECONDS)
    except TimeoutError:
        raise KeyringError(
            "The system keyring is not answering, and is probably locked. Look for its password prompt, then retry."
        ) from None


def _in_background(work: Callable[["KeyringBackend"], T]) -> Future[T]:
    request: Future[T] = Future()
    request.set_running_or_notify_cancel()  # so that a caller's timeout does not cancel it

    def run() -> None:
        try:
            request.set_result(work(_backend()))
        except Exception as error:
            request.set_exception(_explained(error))

    # An unanswered prompt blocks for good, and a pool's thread would then hold up exit.
    threading.Thread(target=run, name="keyring", daemon=True).start()
    return request


def _backend() -> "KeyringBackend":
    import keyring

    backend = keyring.get_keyring()
    # keyrings.alt, when installed, falls back on a plain file.
    choices = getattr(backend, "backends", [backend])
    if safe := [choice for choice in choices if not type(choice).__module__.startswith("keyrings.alt")]:
        return safe[0]  # type: ignore[no-any-return]
    raise KeyringError(_MISSING)


def _explained(error: Exception) -> KeyringError:
    from keyring import errors

    if isinstance(error, KeyringError):
        return error
    if isinstance(error, errors.KeyringLocked):
        return KeyringError("The system keyring is locked, or access was denied. Unlock it, then retry.")
    if isinstance(error, errors.NoKeyringError | errors.InitError):
        return KeyringError(_MISSING)
    # Name only the error's type: its message could quote the key.
    return KeyringError(
        f"The system keyring failed ({type(error).__name__}). Check that it works, and retry."
    )
