"""Loads genai-prices' table, the bundled one or a newer one that the user asked for, from a copy on disk."""

import asyncio
import logging
import os
import subprocess
import sys
import threading
import zlib
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from tuppence.core.children import NO_WINDOW, module_command
from tuppence.core.errors import Remedy, TuppenceError
from tuppence.startup import import_in_thread

if TYPE_CHECKING:
    import httpx

    from tuppence.llm.prices.price_list import PriceEntry, PriceList

_log = logging.getLogger(__name__)


class PriceTable:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._list: PriceList | None = None
        self._loading = threading.Lock()

    def find(self, model: str, vendor: str, address: str) -> "PriceEntry | None":
        """Blocks until the table is loaded, so on the event loop await `load` first."""
        return self._loaded().find(model, vendor, address)

    @property
    def is_loaded(self) -> bool:
        return self._list is not None

    async def load(self) -> None:
        if not self.is_loaded:
            await asyncio.to_thread(self._loaded)

    def updated(self) -> float | None:
        return max((path.stat().st_mtime for path in self._downloads()), default=None)

    async def update(self, pool: "httpx.AsyncClient") -> None:
        import httpx

        from tuppence.llm.wire.bodies import download

        url = (await import_in_thread("genai_prices.update_prices")).DEFAULT_UPDATE_URL
        try:
            await asyncio.to_thread(self._keep, await download(pool, url))
        except (httpx.HTTPError, OSError, ValueError, LookupError, TypeError) as error:
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise TuppenceError(
                f"Could not update prices from {url}: {cause}. The old ones still hold."
            ) from None

    def _downloads(self) -> list[Path]:
        return sorted(self._folder.glob("prices-*.json"))

    def _keep(self, content: bytes) -> None:
        from tuppence.llm.prices import price_source

        price_source.parsed(content)
        with self._loading:
            self._replace(self._downloads(), price_source.download_in(self._folder), content)
            self._list = self._read()

    def _loaded(self) -> "PriceList":
        if self._list is None:
            with self._loading:
                self._list = self._list or self._read()
        return self._list

    def _read(self) -> "PriceList":
        from tuppence.llm.prices.price_list import PriceList

        copy = self._folder / f"prices-{_fingerprint(self._downloads())}.cache"
        with suppress(OSError, ValueError):  # a missing or damaged copy is made again
            return PriceList(copy.read_bytes())
        content = _export(self._folder) if self._downloads() else _export_bundled()
        with suppress(OSError):
            self._replace(list(self._folder.glob("prices-*.cache")), copy, content)
        return PriceList(content)

    def _replace(self, old: list[Path], new: Path, content: bytes) -> None:
        (fresh := self._folder / f"prices.{os.getpid()}.new").write_bytes(content)
        for path in old:
            path.unlink(missing_ok=True)
        fresh.replace(new)


def _fingerprint(downloads: list[Path]) -> str:
    """A checksum that changes when the library's table or the downloaded one does."""
    library = find_spec("genai_prices")
    assert library
    assert library.origin
    # A bundle keeps its modules inside its program.
    table = Path(sys.executable) if hasattr(sys, "frozen") else Path(library.origin).with_name("data.py")
    states = [path.stat() for path in (table, *downloads)]
    return f"{zlib.crc32(repr([(it.st_size, it.st_mtime_ns) for it in states]).encode()):08x}"


def _export_bundled() -> bytes:
    return _export()


def _export(*folder: Path) -> bytes:
    command = module_command("tuppence.llm.prices.price_source", *map(str, folder))
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, creationflags=NO_WINDOW)
        if done.stderr:
            _log.warning("%s", done.stderr.decode(errors="replace"))
        done.check_returncode()
    except (OSError, subprocess.CalledProcessError) as error:
        raise TuppenceError(
            f"The price table could not be read ({error}). Retry, or set the model's price and context in Settings.",
            Remedy.RETRY,
        ) from None
    return done.stdout
