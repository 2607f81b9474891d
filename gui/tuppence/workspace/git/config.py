"""Reads git's config files. Git itself is not run, since that would add a process to each command."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path

from tuppence.workspace.disk.files import content_of, version_of

Settings = tuple[tuple[str, str], ...]  # in order, with keys such as `remote.origin.url`
UNREAD = ""  # the key of a line that was not understood

_SECTION = re.compile(r'\[([A-Za-z0-9.-]+)(?:[ \t]+"((?:[^"\\]|\\.)*)")?\][ \t]*')
_SETTING = re.compile(
    r'([A-Za-z][A-Za-z0-9-]*)[ \t]*(?:=[ \t]*((?:"(?:[^"\\]|\\.)*"|[^"\\#;]|\\.)*)(?:[#;].*)?)?'
)
_QUOTING = re.compile(r'\\(.)|"')
_ESCAPES = {"n": "\n", "t": "\t", "b": "\b"}
_INCLUDE = re.compile(r"include(if\..*)?\.path")
_LARGEST = 1_000_000
_POINTER_BYTES = 4_096

# Every edit asks for the same few paths, and building one takes longer than looking at its file.
_path = lru_cache(maxsize=256)(Path)


def parsed(text: str) -> Settings:
    """Parse a config file. Lines that are joined by a backslash are reported as UNREAD."""
    section, found, is_continued = "", [], False
    for whole in text.removeprefix("\ufeff").split("\n"):
        line = whole.removesuffix("\r").strip(" \t")
        if not is_continued and (header := _SECTION.match(line)):
            section = header[1].lower() + (f".{header[2]}" if header[2] is not None else "")
            line = line[header.end() :]
        if not is_continued and line[:1] in ("", "#", ";"):
            continue
        if not is_continued and section and (setting := _SETTING.fullmatch(line)):
            value = "true" if setting[2] is None else _QUOTING.sub(_unescaped, setting[2].rstrip(" \t"))
            found.append((f"{section}.{setting[1].lower()}", value))
        else:
            found.append((UNREAD, whole))
            is_continued = line.endswith("\\")
    return tuple(found)


def with_includes(*files: Path) -> dict[Path, Settings]:
    """The files, whether they exist or not, and all that they include under any condition."""
    found: dict[Path, Settings] = {}

    def add(file: Path) -> None:
        if (file := _path(os.path.normpath(file))) not in found and len(found) < 100:
            found[file] = _settings(file, version_of(file))
            for key, value in found[file]:
                if _INCLUDE.fullmatch(key):
                    add(file.parent / os.path.expanduser(value))

    for file in files:
        add(file)
    return found


def users_files(environment: Mapping[str, str] = os.environ) -> tuple[Path, ...]:
    if chosen := environment.get("GIT_CONFIG_GLOBAL"):
        return (Path(chosen),)
    home = os.path.expanduser("~")
    config = environment.get("XDG_CONFIG_HOME") or _path(home, ".config")
    return _path(config, "git/config"), _path(home, ".gitconfig")


def repository_settings(marker: Path) -> dict[Path, Settings]:
    """The settings of the checkout with this `.git`, by file, the lowest priority first."""
    own, common = git_folders(marker)
    return with_includes(*users_files(), _path(common, "config"), _path(own, "config.worktree"))


def values_of(key: str, files: Mapping[Path, Settings]) -> list[str]:
    return [value for settings in files.values() for name, value in settings if name == key]


def obeyed_paths(marker: Path) -> Iterator[Path]:
    """Where the checkout takes hooks and config from. These may lie among its files, or not exist yet."""
    files = repository_settings(marker)
    folders = [marker.parent / os.path.expanduser(it) for it in values_of("core.hookspath", files) if it]
    yield from (*files, *folders)
    for folder in (_path(git_folders(marker)[1], "hooks"), *folders):
        with suppress(OSError), os.scandir(folder) as hooks:
            yield from [folder / os.readlink(hook) for hook in hooks if hook.is_symlink()]


def repository_top(folder: Path) -> Path | None:
    return next((it for it in chain([folder], folder.parents) if os.path.lexists(_path(it, ".git"))), None)


def git_folders(marker: Path) -> tuple[Path, Path]:
    """A checkout's own git folder, and the one that worktrees share. `.git` may be a file naming them."""
    own = marker if os.path.isdir(marker) else marker.parent / _path_in(marker, prefix="gitdir:")
    return own, _path(own, _path_in(_path(own, "commondir")))


def _path_in(file: Path, prefix: str = "") -> str:
    return _text(file, _POINTER_BYTES).partition("\0")[0].removeprefix(prefix).strip()


@lru_cache(maxsize=256)
def _settings(file: Path, _version: object) -> Settings:
    return parsed(_text(file, _LARGEST).replace("\0", ""))


def _text(file: Path, most: int) -> str:
    """Decoded as paths are, since it holds some."""
    return content_of(file, most).decode(sys.getfilesystemencoding(), "surrogateescape")


def _unescaped(found: re.Match[str]) -> str:
    return _ESCAPES.get(found[1], found[1] or "")
