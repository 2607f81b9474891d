"""Named values in the keyring, such as a server's headers. The settings hold only their names."""

from collections.abc import Callable, Iterable, Mapping

from tuppence.core.errors import Remedy, SettingsError
from tuppence.settings import system_keyring


class KeyringValues:
    def __init__(self, section: str, on_known: Callable[[str, str], None]) -> None:
        """`on_known` gets each name and value that is read or written, so that the value can be masked."""
        self._section = section
        self._on_known = on_known
        self._values: dict[str, str] = {}
        self._keyring = system_keyring.SharedReads()

    async def read(self, owner: str, names: Iterable[str]) -> dict[str, str]:
        return {name: await self._value(owner, name) for name in names}

    async def write(self, owner: str, values: Mapping[str, str]) -> None:
        for name, value in values.items():
            await system_keyring.write(self._entry(owner, name), value)
            self._hold(owner, name, value)

    async def delete(self, owner: str, names: Iterable[str]) -> None:
        for name in names:
            await system_keyring.delete(self._entry(owner, name))
            self._values.pop(self._entry(owner, name), None)

    async def _value(self, owner: str, name: str) -> str:
        if (entry := self._entry(owner, name)) not in self._values:
            if (value := await self._keyring.read(entry)) is None:
                text = f"The value of {name} is not in the system keyring. Enter it in Settings."
                raise SettingsError(text, Remedy.OPEN_SETTINGS)
            self._hold(owner, name, value)
        return self._values[entry]

    def _hold(self, owner: str, name: str, value: str) -> None:
        self._values[self._entry(owner, name)] = value
        self._on_known(name, value)

    def _entry(self, owner: str, name: str) -> str:
        return f"{self._section}/{owner}/{name}"
