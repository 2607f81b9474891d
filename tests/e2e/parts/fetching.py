"""Fetches packages once for a machine. Several test processes may ask for the same ones at once."""

import contextlib
import hashlib
import subprocess
import tempfile
from pathlib import Path

import platformdirs

from tests.e2e.parts.processes import Unavailable

CACHE = platformdirs.user_cache_path("tuppence-tests")


def cached(kind, wanted, fetch):
    """The folder that `fetch(scratch, into)` fills. It gets its name only when it is whole."""
    folder = CACHE / kind / hashlib.sha256(" ".join(wanted).encode()).hexdigest()[:12]
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            (into := Path(scratch, "fetched")).mkdir()
            fetch(Path(scratch, "work"), into)
            with contextlib.suppress(OSError):  # another process was quicker
                into.rename(folder)
    return folder


def run_fetcher(*command):
    try:
        subprocess.run(command, capture_output=True, text=True, timeout=200, check=True)
    except subprocess.SubprocessError as error:
        raise Unavailable(
            f"The packages could not be fetched: {error} {(error.stderr or '')[-300:]}"
        ) from None
