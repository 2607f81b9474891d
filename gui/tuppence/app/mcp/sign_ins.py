"""The user's sign-ins to MCP servers. Each has a folder, encrypted with a key that is in the keyring."""

import asyncio
import shutil
from collections.abc import Awaitable, Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from secrets import token_hex

import msgspec
from msgspec.structs import replace

from tuppence.core.errors import TuppenceError
from tuppence.settings import system_keyring
from tuppence.settings.api_keys import Key, KeySource
from tuppence.settings.credentials import Credentials
from tuppence.startup import import_in_thread
from tuppence.store.locks import FileLock
from tuppence.tools.mcp.launch import ServerLaunch, TokenPlace

_KEY_ENTRY = "mcp-sign-ins/key"
_OAUTH = "tuppence.tools.mcp.oauth"
_SIGNED_IN = "signed-in"  # an empty file, so that no other server ever makes the keyring ask


class ServerSignIn:
    """One server's sign-in."""

    def __init__(self, folder: Path, all_of_them: "ServerSignIns") -> None:
        self._folder, self._all = folder, all_of_them

    @property
    def exists(self) -> bool:
        return (self._folder / _SIGNED_IN).exists()

    async def added_to(self, launch: ServerLaunch) -> ServerLaunch:
        key = launch.takes_sign_in and await asyncio.to_thread(lambda: self.exists) and await self._all.key()
        return self._with_tokens(launch, key) if key else launch

    async def make(
        self, launch: ServerLaunch, challenge: dict[str, str], open_url: Callable[[str], object]
    ) -> None:
        launch = self._with_tokens(launch, await self._all.key() or await self._all.new_key())
        await (await import_in_thread(_OAUTH)).sign_in(launch, challenge, open_url)
        await asyncio.to_thread((self._folder / _SIGNED_IN).touch)

    async def end(self, launch: ServerLaunch | None, disconnect: Callable[[], Awaitable[None]]) -> bool:
        """Delete the tokens. Returns whether the server cancelled them too.

        No connection may be left or begin by then, since it could refresh them and store them again.
        """
        try:
            with suppress(OSError):
                (self._folder / _SIGNED_IN).unlink()
            await disconnect()
            return bool(launch and launch.tokens and await (await import_in_thread(_OAUTH)).revoke(launch))
        finally:
            await asyncio.to_thread(_delete, self._folder)

    def _with_tokens(self, launch: ServerLaunch, key: str) -> ServerLaunch:
        home = asyncio.get_running_loop()

        def mask(token: str) -> None:
            with suppress(RuntimeError):  # Tuppence is closing
                home.call_soon_threadsafe(self._all.mask, token)

        return replace(launch, tokens=TokenPlace(self._folder, key, mask))


class ServerSignIns:
    def __init__(self, folder: Path, credentials: Credentials) -> None:
        self._folder, self._credentials = folder, credentials
        self._keyring, self._key = system_keyring.SharedReads(), ""

    def of(self, project: Path | None, name: str, url: str) -> ServerSignIn:
        """`project` is None for the user's own server, so a project's never shares a sign-in with it."""
        return ServerSignIn(self._folder / _name_for(str(project), name) / _name_for(url), self)

    async def forget(self, name: str) -> None:
        """Delete what the user's server of this name has left, at any address."""
        await asyncio.to_thread(_delete, self._folder / _name_for(str(None), name))

    async def key(self) -> str:
        """Empty if there is none yet."""
        if not self._key and (key := await self._keyring.read(_KEY_ENTRY)):
            self._key = key
            self.mask(key)
        return self._key

    async def new_key(self) -> str:
        """The lock keeps two windows from each making one, which would lose the first one's sign-in."""
        lock = FileLock(self._folder / "key.lock")
        try:
            while not lock.acquire():
                await asyncio.sleep(0.1)
            if not await self.key():
                await system_keyring.write(_KEY_ENTRY, token_hex(32))
            return await self.key()
        finally:
            lock.release()

    def mask(self, secret: str) -> None:
        """No fingerprint is saved, since tokens change often and each launch masks those that it reads."""
        self._credentials.learn(Key("mcp", _name_for(secret), KeySource.KEYRING), secret)


def _name_for(*parts: str) -> str:
    return sha256(msgspec.json.encode(parts)).hexdigest()[:32]


def _delete(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except FileNotFoundError:
        pass
    except OSError as error:
        raise TuppenceError(f"The sign-in could not be deleted: {error.strerror}. Remove {folder}.") from None
