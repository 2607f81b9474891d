"""The contract for signing requests, and its simplest form: an API key."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from msgspec import Struct


class UnsignedRequest(Struct):
    method: str
    url: str
    headers: dict[str, str]  # by their names in lower case
    body: bytes


class Auth(ABC):
    """Runs on the event loop, so fetch tokens in a thread. To fail a call unbilled, raise `ModelError`."""

    @abstractmethod
    async def sign(self, request: UnsignedRequest) -> None:
        """Add credentials to the headers. Called for each attempt, once the request is otherwise complete."""

    async def refresh(self) -> bool:
        """Renew the credentials after a 401. If this returns True, the request is sent once more."""
        return False

    @abstractmethod
    def secrets(self) -> Iterable[str]:
        """Every credential sent so far, to be masked in the server's errors."""


class KeyAuth(Auth):
    def __init__(self, secret: str, header_names: Iterable[str]) -> None:
        self._secret = secret
        values = {name: f"Bearer {secret}" if name == "authorization" else secret for name in header_names}
        self._headers = values if secret else {}

    async def sign(self, request: UnsignedRequest) -> None:
        request.headers = self._headers | request.headers  # a header that the user set wins

    def secrets(self) -> Iterable[str]:
        return [self._secret]
