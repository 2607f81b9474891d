"""Copies the packages that a project's lock files name from the user's caches, so that builds need no network."""

import glob
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from tuppence.workspace.disk.files import own_content, version_of
from tuppence.workspace.sandbox.caches.places import usual_places

_LARGEST_LOCK = 50_000_000
# A command can write a lock file, so these match no name that leads out of a cache.
_CRATE = re.compile(r'name = "([\w-]+)"\s+version = "(\d[\w.+-]*)"\s+source = "(?:registry|sparse)\+')
_CRATES_REPOSITORY = re.compile(r'source = "git\+[^"?#]*/(\w[\w.-]*?)(?:\.git)?/?[?#]')
_MODULE = re.compile(r"(?m)^((?:\w[\w.~-]*/)*\w[\w.~-]*) (v[\w.+-]+)(/go\.mod)? ")
_ARCHIVE = re.compile(r"/cache/([\w@][\w@.+-]*\.zip)/")


def _for_cargo(lock: str, cache: str) -> Iterator[str]:
    crates = _CRATE.findall(lock)
    for registry in glob.glob("*", root_dir=f"{cache}/registry/index") if crates else ():
        yield f"registry/index/{registry}/config.json"
        for name, version in crates:
            prefix = {1: "1", 2: "2", 3: f"3/{name[0]}"}.get(len(name), f"{name[:2]}/{name[2:4]}")
            yield f"registry/index/{registry}/.cache/{prefix.lower()}/{name.lower()}"
            yield f"registry/cache/{registry}/{name}-{version}.crate"
    for name in set(_CRATES_REPOSITORY.findall(lock)):
        yield from glob.glob(f"git/db/{name.lower()}-*/**", root_dir=cache, recursive=True)


def _for_go(lock: str, _cache: str) -> Iterator[str]:
    for module, version, only_its_manifest in _MODULE.findall(lock):
        stem = re.sub("[A-Z]", lambda it: f"!{it[0].lower()}", f"cache/download/{module}/@v/{version}")
        yield from (f"{stem}.{it}" for it in (("mod",) if only_its_manifest else ("info", "zip", "ziphash")))


def _for_yarn(lock: str, _cache: str) -> Iterator[str]:
    return (f"cache/{name}" for name in set(_ARCHIVE.findall(lock)))


# By lock file: its cache, the files that it needs there, and folders that change when the user fetches more.
_LOCKS = {
    "Cargo.lock": ("CARGO_HOME", _for_cargo, "registry/cache/*"),
    "go.sum": ("GOMODCACHE", _for_go, "*"),
    ".pnp.cjs": ("YARN_GLOBAL_FOLDER", _for_yarn, "cache"),
}
LOCK_FILES = frozenset(_LOCKS)


class Seeder:
    def __init__(self) -> None:
        self._seeded: dict[str, object] = {}

    def seed(self, locks: Iterable[str], caches: Path, environment: Mapping[str, str]) -> None:
        for lock in locks:
            name, needed, changing = _LOCKS[os.path.basename(lock)]
            users, own = usual_places(environment).get(name), caches / name
            if not (users and own.is_dir()):
                continue
            watched = (lock, str(caches), *glob.glob(f"{glob.escape(users)}/{changing}"))
            if (stamp := [*map(version_of, watched)]) != self._seeded.get(lock):
                self._seeded[lock] = stamp
                for file in needed(own_content(Path(lock), _LARGEST_LOCK).decode(errors="replace"), users):
                    if os.path.isfile(f"{users}/{file}") and not os.path.lexists(f"{own}/{file}"):
                        with suppress(OSError):  # the tool then downloads it
                            _copy(f"{users}/{file}", own, file)


def _copy(source: str, cache: Path, file: str) -> None:
    """Commands write the cache, so no link in it is followed."""
    if sys.platform == "win32":
        raise NotImplementedError
    *folders, name = file.split("/")
    with ExitStack() as stack:
        stack.callback(os.close, at := os.open(cache, os.O_DIRECTORY))
        for folder in folders:
            with suppress(FileExistsError):
                os.mkdir(folder, dir_fd=at)
            stack.callback(os.close, at := os.open(folder, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=at))
        partial = f".{os.urandom(8).hex()}"
        created = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=at)
        with open(created, "wb") as copy, open(source, "rb") as original:
            shutil.copyfileobj(original, copy)
        os.rename(partial, name, src_dir_fd=at, dst_dir_fd=at)
