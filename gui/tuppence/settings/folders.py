"""Where Tuppence keeps its files."""

import os
from pathlib import Path

from msgspec import Struct


class Folders(Struct, frozen=True):
    config: Path
    data: Path


def find_folders() -> Folders:
    if home := os.environ.get("TUPPENCE_HOME"):
        folder = Path(home).expanduser().resolve()
        return Folders(folder, folder)
    from platformdirs import PlatformDirs

    platform = PlatformDirs("tuppence", appauthor=False)
    return Folders(platform.user_config_path, platform.user_data_path)
