"""Writes genai-prices' table as JSON. As a program, it takes the folder of downloaded tables, if there is one.

The library takes about 20 MiB and a tenth of a second to import, so this runs in a process of its own.
"""

import gc
import json
import sys
from dataclasses import replace
from pathlib import Path

import genai_prices
import msgspec
from genai_prices.types import Provider, _providers_from_raw
from genai_prices.units import UnitRegistry, _get_registry


def download_in(folder: Path) -> Path:
    """Named by the library's version, since an upgrade brings newer prices than this file's."""
    return folder / f"prices-{genai_prices.__version__}.json"


def parsed(content: bytes) -> list[Provider]:
    # The library's public parser also downloads, with no size limit, and cannot read a saved file.
    table = json.loads(content)
    if isinstance(table, dict):
        units, listed = UnitRegistry(table["units"]), table["providers"]
    else:
        units, listed = _get_registry(), table
    if not (providers := _providers_from_raw(listed, units)):
        raise ValueError("the table is empty")
    return providers


def _providers(folder: Path | None) -> list[Provider]:
    try:
        if folder and download_in(folder).exists():
            return parsed(download_in(folder).read_bytes())
    except (OSError, ValueError, LookupError, TypeError) as error:
        print(f"The downloaded prices cannot be read, so the bundled ones apply: {error}", file=sys.stderr)
    from genai_prices.data import providers

    return providers


if __name__ == "__main__":
    gc.disable()  # nothing here is garbage, and the user is waiting
    providers = [replace(it, extractors=None) for it in _providers(next(map(Path, sys.argv[1:]), None))]
    sys.stdout.buffer.write(msgspec.json.encode(providers, enc_hook=vars))
    gc.freeze()  # otherwise Python scans every object at exit
