"""Loads genai-prices' table: the bundled one, or a newer one that the user asked for."""

import asyncio
import json
import logging
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from tuppence.core.errors import TuppenceError

if TYPE_CHECKING:
    import httpx

_log = logging.getLogger(__name__)


class PriceTable:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.is_loaded = False

    async def load(self) -> None:
        if not self.is_loaded:
            await asyncio.to_thread(self._load)  # it takes a tenth of a second
            self.is_loaded = True

    def updated(self) -> float | None:
        return max((path.stat().st_mtime for path in self._folder.glob("prices-*.json")), default=None)

    async def update(self, pool: "httpx.AsyncClient") -> None:
        import httpx

        await self.load()
        url = import_module("genai_prices.update_prices").DEFAULT_UPDATE_URL
        try:
            response = (await pool.get(url, follow_redirects=True, timeout=30)).raise_for_status()
            await asyncio.to_thread(self._keep, response.content)
        except (httpx.HTTPError, OSError, ValueError, LookupError, TypeError) as error:
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise TuppenceError(
                f"Could not update prices from {url}: {cause}. The old ones still hold."
            ) from None

    def _path(self) -> Path:
        """Named by the library's version, since an upgrade brings newer prices than this file's."""
        return self._folder / f"prices-{import_module('genai_prices').__version__}.json"

    def _load(self) -> None:
        from genai_prices.data_snapshot import get_snapshot

        try:
            if self._path().exists():
                _install(self._path().read_bytes())
        except (OSError, ValueError, LookupError, TypeError):
            _log.exception("The downloaded prices cannot be read, so the bundled ones apply")
        get_snapshot()

    def _keep(self, content: bytes) -> None:
        _install(content)
        (fresh := self._folder / "prices.new").write_bytes(content)
        for old in self._folder.glob("prices-*.json"):
            old.unlink()
        fresh.replace(self._path())


def _install(content: bytes) -> None:
    # The library can fetch a table but not read one back, so this goes through its own parser.
    from genai_prices.data_snapshot import DataSnapshot, set_custom_snapshot
    from genai_prices.types import _providers_from_raw
    from genai_prices.units import UnitRegistry, _get_registry

    table = json.loads(content)
    units, listed = (
        (UnitRegistry(table["units"]), table["providers"])
        if isinstance(table, dict)
        else (_get_registry(), table)
    )
    if not (providers := _providers_from_raw(listed, units)):
        raise ValueError("the table is empty")
    set_custom_snapshot(DataSnapshot(providers, from_auto_update=True, _registry=units))
