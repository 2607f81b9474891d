"""Where Tuppence keeps its files."""

import os
from pathlib import Path

from msgspec import Struct


class AppDirs(Struct, frozen=True):
    config: Path
    data: Path

    @property
    def own(self) -> tuple[Path, Path]:
        """The folders that tools and commands must not see."""
        return self.config, self.data


def find_folders() -> AppDirs:
    if home := os.environ.get("TUPPENCE_HOME"):
        folder = Path(home).expanduser().resolve()
        return AppDirs(folder, folder)
    from platformdirs import PlatformDirs

    platform = PlatformDirs("tuppence", appauthor=False)
    return AppDirs(platform.user_config_path, platform.user_data_path)
