"""Turns the paths that a model writes into real ones, and back."""

import os
import re
import stat
import sys
from contextlib import suppress
from pathlib import Path

from tuppence.core.errors import ToolError

_HOME = re.compile(r"~$|~[\w.-]*[/\\]")


def as_named(folder: Path, text: str) -> str:
    """An absolute path, its links not yet followed."""
    if "\0" in text:
        raise ToolError("A path cannot hold a NUL character.")
    named = os.path.join(folder, os.path.expanduser(text) if _HOME.match(text) else text)
    if sys.platform == "win32":
        # Merely looking at a share sends the user's credentials to its host.
        drive = Path(named).drive
        if len(drive) > len("C:") and drive.casefold() != folder.drive.casefold():
            raise ToolError(f"{text} is a network or device path, which cannot be used.")
    return named


def resolved(named: str, *, follow: bool = True) -> Path:
    """The real path of `named`, existing or not. Without `follow`, a final link is not resolved."""
    if not follow and (path := Path(named)).name not in ("", "..") and not _may_be_alias(path):
        return resolved(str(path.parent)) / path.name
    try:
        return Path(os.path.realpath(named, strict=True))
    except OSError:
        real = os.path.realpath(named)
    # At a loop of links `realpath` gives up, and leaves the links after it unresolved.
    if os.path.realpath(real) != real:
        raise ToolError(f"{named} leads through a loop of links.")
    return Path(real)


def _may_be_alias(path: Path) -> bool:
    """Whether it may be a Windows alias, as `ENV~1` is for `.env` and `pay.` for `pay`. Links are not."""
    if sys.platform == "win32" and ("~" in path.name or path.name.endswith((".", " "))):
        with suppress(OSError):
            return not path.lstat().st_reparse_tag
    return False


def relative(path: Path | str, folder: Path | str) -> str | None:
    """`path` from `folder` with forward slashes: "" for the folder itself, None when outside it."""
    text, prefix = f"{str(path).rstrip(os.sep)}{os.sep}", f"{str(folder).rstrip(os.sep)}{os.sep}"
    if not os.path.normcase(text).startswith(os.path.normcase(prefix)):
        return None
    return text[len(prefix) : -1].replace(os.sep, "/")


def shown(path: Path, folder: Path) -> str:
    inner = relative(path, folder)
    return path.as_posix() if inner is None else inner or "."


def is_real_folder(entry: os.DirEntry[str] | Path) -> bool:
    """False for a link to a folder, and for a Windows junction."""
    if sys.platform != "win32" and not isinstance(entry, Path):
        return entry.is_dir(follow_symlinks=False)
    status = entry.stat(follow_symlinks=False)
    if sys.platform == "win32" and status.st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT:
        return False
    return stat.S_ISDIR(status.st_mode)


def moved(path: str, old: Path, new: Path) -> str:
    """The same place under `new`, for a path in `old`. Any other path is returned as it is."""
    inner = relative(Path(path), old)
    return path if inner is None else str(new / inner)


def moved_in(text: str, old: Path, new: Path) -> str:
    """`text` with `new` wherever it names `old`: as a path, as a URL, or as a string in a program."""
    spellings = (Path.as_uri, lambda it: str(it).replace("\\", "\\\\"), Path.as_posix, str)
    # `new` stands for itself, since it may lie in `old`.
    names = {spell(place): spell(new) for place in (old, new) for spell in spellings}
    either = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(rf"(?<![\w./])(?:{either})(?![\w.+@-])", lambda it: names[it[0]], text)
