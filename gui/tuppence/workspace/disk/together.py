"""Changes several files, and puts them all back if one change fails."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tuppence.workspace.disk import files, pinning


class Changes:
    def __init__(self, on_failure: ExitStack) -> None:
        self._on_failure = on_failure
        self.removed: list[Path] = []

    def create(self, path: Path, content: bytes) -> None:
        self._note_new_folders(path)
        files.create(path, content)
        self._on_failure.callback(pinning.unlink, path)

    def overwrite(self, path: Path, old: bytes, new: bytes) -> None:
        files.overwrite(path, old, new)
        self._on_failure.callback(files.overwrite, path, new, old)

    def move(self, source: Path, destination: Path) -> None:
        self._note_new_folders(destination)
        files.move(source, destination)
        self._on_failure.callback(files.move, destination, source)

    def remove(self, path: Path) -> None:
        """The file is only renamed until every change is made."""
        self.move(path, aside := path.with_name(files.temp_name()))
        self.removed.append(aside)

    def _note_new_folders(self, path: Path) -> None:
        for folder in reversed(path.parents):
            if not os.path.lexists(folder):
                self._on_failure.callback(_remove_if_empty, folder)


@contextmanager
def all_or_nothing() -> Iterator[Changes]:
    with ExitStack() as on_failure:
        yield (changes := Changes(on_failure))
        on_failure.pop_all()
    for path in changes.removed:
        pinning.unlink(path)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        pinning.remove_empty_folder(folder)
