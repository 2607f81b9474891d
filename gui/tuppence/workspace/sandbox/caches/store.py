"""Where the caches are kept, how large they are, and clearing them."""

import os
import shutil
from contextlib import suppress
from hashlib import sha256
from pathlib import Path


class CacheStore:
    def __init__(self, data: Path) -> None:
        self._root = data / "caches"

    def folder_for(self, project: Path) -> Path:
        return self._root / sha256(os.fsencode(os.path.realpath(project))).hexdigest()[:16]

    def size(self, project: Path | None = None) -> int:
        """In bytes. Without a project, that of all."""
        total = 0
        for folder, _, files in os.walk(self.folder_for(project) if project else self._root):
            for name in files:
                with suppress(OSError):
                    total += os.lstat(f"{folder}/{name}").st_size
        return total

    def clear(self, project: Path | None = None) -> None:
        for folder in [self.folder_for(project)] if project else [*self._root.glob("*")]:
            if folder.exists():
                # Moved first, so that a command that starts meanwhile gets no half of a package.
                _remove(folder.rename(self._root / f"cleared-{os.urandom(8).hex()}"))


def _remove(top: Path) -> None:
    for folder, children, _ in os.walk(top):  # Go makes its folders read-only
        for child in (f"{folder}/{name}" for name in children):
            if not os.path.islink(child):
                os.chmod(child, 0o700)
    shutil.rmtree(top)
