"""Tells a tool's output, which the tool can make again, from the user's own files.

A name proves nothing: the tool's marker or manifest must be there, and must account for all that lies beside it.
"""

import os
import re
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

from msgspec import DecodeError, Raw, Struct, json

from tuppence.workspace.disk.files import content_of, version_of

_CACHE_SIGNATURE = b"Signature: 8a477f597d28d172789f06886806bc55"
_manifest = partial(content_of, most=50_000_000)
_SETUP_SECONDS = 60  # files this much older than the marker were there before the tool

_BOOKKEEPING = {".DS_Store", ".gitignore", ".lock", "CACHEDIR.TAG"}
_VENV = {"pyvenv.cfg", "bin", "Scripts", "include", "Include", "lib", "Lib", "lib64", "share", "etc", "man"}
_CONDA = {"conda-meta", "bin", "etc", "var", ".messages.txt"}
_NODE_MANIFESTS = {".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"}
_NODE_CACHES = {".bin", ".cache", ".pnpm", ".tmp", ".vite", ".vite-temp", ".pnpm-workspace-state-v1.json"}
_PYTHON_LIBRARY = re.compile(r"(python|pypy)\d\.\d+t?|site-packages")


class _NpmManifest(Struct):
    packages: dict[str, Raw]


class _CondaPackage(Struct):
    files: list[str] = []


def is_rebuildable(folder: Path) -> bool:
    """Whether a tool made all of `folder`. The caller checks that git does not track it and it is not the top."""
    try:
        names = set(os.listdir(folder))
        if ".git" in names:
            return False
        marked = [check for marker, check in _CHECKS_BY_MARKER.items() if marker in names]
        checks = marked[:1] or [_is_bytecode, _is_node_modules, _is_installed]
        return any(check(folder, names - _BOOKKEEPING) for check in checks)
    except (OSError, DecodeError, UnicodeError):
        return False


def _is_venv(folder: Path, names: set[str]) -> bool:
    libraries = (name for it in names & {"lib", "Lib"} for name in os.listdir(folder / it))
    return names <= _VENV and _has_venv_marker(folder) and all(map(_PYTHON_LIBRARY.fullmatch, libraries))


def _has_venv_marker(folder: Path) -> bool:
    return bool(re.search(rb"(?m)^home *=", _manifest(folder / "pyvenv.cfg")))


def _is_conda(folder: Path, names: set[str]) -> bool:
    packages = [json.decode(_manifest(it), type=_CondaPackage) for it in folder.glob("conda-meta/*.json")]
    installed = {path.partition("/")[0] for package in packages for path in package.files}
    return (folder / "conda-meta/history").is_file() and names <= installed | _CONDA


def _is_cmake_build(folder: Path, names: set[str]) -> bool:
    cache = folder / "CMakeCache.txt"
    source = re.search(rb"(?m)^CMAKE_HOME_DIRECTORY:INTERNAL=([^\r\n]+)", _manifest(cache))
    if not source or "CMakeLists.txt" in names or Path(os.fsdecode(source[1])).is_relative_to(folder):
        return False
    # The cache itself is rewritten at each change of settings.
    first = min((cache, *folder.glob("CMakeFiles/*")), key=_modified)
    return _came_first(first, folder, names)


def _is_cache(folder: Path, names: set[str]) -> bool:
    tag = folder / "CACHEDIR.TAG"
    return content_of(tag, len(_CACHE_SIGNATURE)) == _CACHE_SIGNATURE and _came_first(tag, folder, names)


def _is_bytecode(folder: Path, names: set[str]) -> bool:
    """Each Python's magic number ends in a carriage return and a line feed."""
    compiled = (name.endswith(".pyc") and content_of(folder / name, 4)[2:] == b"\r\n" for name in names)
    return folder.name == "__pycache__" and bool(names) and all(compiled)


def _is_node_modules(folder: Path, names: set[str]) -> bool:
    if folder.name != "node_modules" or names.isdisjoint(_NODE_MANIFESTS):
        return False
    return all(_is_package(folder, name) for name in names - _NODE_MANIFESTS - _NODE_CACHES)


def _is_installed(folder: Path, _names: set[str]) -> bool:
    """Whether it holds installed packages, even though its parent also holds other things."""
    above = folder.parent
    if above.name == "node_modules":
        has_manifest = any((above / name).is_file() for name in _NODE_MANIFESTS)
        return has_manifest and (folder.name == ".pnpm" or _is_package(above, folder.name))
    is_library = above.name in ("lib", "Lib") and _PYTHON_LIBRARY.fullmatch(folder.name)
    return bool(is_library) and _has_venv_marker(above.parent)


def _is_package(modules: Path, name: str) -> bool:
    path, manifest = modules / name, modules / ".package-lock.json"
    if name.startswith("@") and "/" not in name:
        return all(_is_package(modules, f"{name}/{inner}") for inner in os.listdir(path))
    if path.is_symlink():
        return True
    if manifest.is_file():
        return f"node_modules/{name}" in _listed_by_npm(manifest, version_of(manifest))
    return (path / "package.json").is_file()


@lru_cache(maxsize=4)
def _listed_by_npm(manifest: Path, _version: object) -> frozenset[str]:
    return frozenset(json.decode(_manifest(manifest), type=_NpmManifest).packages)


def _came_first(marker: Path, folder: Path, names: set[str]) -> bool:
    earliest = _modified(marker) - _SETUP_SECONDS
    return all(_modified(folder / name) >= earliest for name in names)


def _modified(path: Path) -> float:
    return path.lstat().st_mtime


# The first marker that is there decides. Environments often carry a cache tag too, which says less.
_CHECKS_BY_MARKER: dict[str, Callable[[Path, set[str]], bool]] = {
    "pyvenv.cfg": _is_venv,
    "conda-meta": _is_conda,
    "CMakeCache.txt": _is_cmake_build,
    "CACHEDIR.TAG": _is_cache,
}
