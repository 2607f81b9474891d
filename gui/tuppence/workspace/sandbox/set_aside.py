"""Renames the settings that a command made, so that nothing obeys them until the user accepts them."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import count, islice
from pathlib import Path

from tuppence.core.errors import TuppenceError
from tuppence.workspace.disk import accepted_settings, files
from tuppence.workspace.disk.modes import unlocked
from tuppence.workspace.disk.paths import is_real_folder

MARK = ".set-aside"
MOST_FILES = 1_000
LARGEST_FILE = 1_000_000

Contents = dict[str, bytes]  # by the path below it, which is "." for a single file


def put_aside(path: Path, replacement: bytes = b"") -> Path:
    """Rename it, and return its new path."""
    with unlocked(path.parent), _opened_folder(path.parent) as folder:
        names = (f"{path.name}{MARK}{f'-{number}' if number > 1 else ''}" for number in count(1))
        name = next(it for it in names if not os.path.lexists(path.with_name(it)))
        os.rename(path.name, name, src_dir_fd=folder, dst_dir_fd=folder)
        if replacement:
            with open(path.name, "xb", opener=partial(os.open, mode=0o644, dir_fd=folder)) as file:
                file.write(replacement)
        return path.with_name(name)


def original(aside: Path) -> Path:
    return aside.with_name(aside.name.rpartition(MARK)[0])


def contents(path: Path) -> Contents | None:
    """The files at or below `path`, or None if they are too many or large. A link gives its target."""
    found = list(islice(_files_in(path), MOST_FILES + 1))
    if len(found) > MOST_FILES or any(it.lstat().st_size > LARGEST_FILE for it in found):
        return None
    return {it.relative_to(path).as_posix(): _content(it) for it in found}


def contents_for_review(aside: Path) -> Contents | None:
    with _all_unlocked(aside):
        return contents(aside)


def accept(aside: Path, seen: Contents) -> None:
    """Restore the original name, if the contents are still those that the user saw."""
    target = original(aside)
    if contents_for_review(aside) != seen:
        raise TuppenceError("It changed while you looked at it, so it was not accepted. Look again.")
    # A repository's config was replaced by its harmless part, which may be overwritten.
    if os.path.lexists(target) and not (target.name == "config" and target.with_name("HEAD").is_file()):
        raise TuppenceError(f"There is another {target.name} by now. Delete that one or this one.")
    for name, content in seen.items():
        accepted_settings.accept(target / name, content)
    with unlocked(aside.parent):
        os.replace(aside, target)


def discard(aside: Path) -> None:
    with suppress(FileNotFoundError), _all_unlocked(aside):
        files.remove(aside)


@contextmanager
def _all_unlocked(aside: Path) -> Iterator[None]:
    """The command may have made parts of it unreadable or read-only."""
    with ExitStack() as stack:
        stack.enter_context(unlocked(aside.parent))
        pending = [aside]
        while pending:
            stack.enter_context(unlocked(path := pending.pop()))
            pending += path.iterdir() if is_real_folder(path) else ()
        yield


def _files_in(path: Path) -> Iterator[Path]:
    if is_real_folder(path):
        for inner in sorted(path.iterdir()):
            yield from _files_in(inner)
    else:
        yield path


def _content(file: Path) -> bytes:
    if file.is_symlink():
        return b"A link to " + os.fsencode(os.readlink(file))
    return file.read_bytes() if file.is_file() else b"A pipe or socket"


@contextmanager
def _opened_folder(folder: Path) -> Iterator[int]:
    """Open a folder, refusing links: a command could swap one in to redirect the rename."""
    opened = os.open(folder, os.O_RDONLY | getattr(os, "O_DIRECTORY", 0))
    try:
        if os.path.realpath(folder) != str(folder) or not os.path.samestat(os.stat(opened), os.lstat(folder)):
            raise FileNotFoundError(folder)
        yield opened
    finally:
        os.close(opened)
