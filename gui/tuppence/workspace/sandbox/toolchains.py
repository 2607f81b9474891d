"""Finds the user's compilers, interpreters and their packages, so that a hidden home folder breaks no build."""

import glob
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from tuppence.workspace.disk.files import version_of
from tuppence.workspace.disk.pinning import real_path
from tuppence.workspace.git.config import users_files, values_of, with_includes
from tuppence.workspace.sandbox.system import SYSTEM_FOLDERS, is_project

# By the variable that relocates a toolchain: its usual place at home, and the parts that builds read.
_MOVABLE = {
    "CARGO_HOME": (".cargo", "bin"),
    "GOPATH": ("go", "bin"),
    "GRADLE_USER_HOME": (".gradle", "caches", "jdks", "wrapper"),
    "XDG_DATA_HOME": (
        ".local/share", "uv/python", "uv/tools", "pipx", "pypoetry/venv", "virtualenvs", "hatch", "pdm",
        "fnm", "pnpm", "mise", "gem",
    ),
    "XDG_CACHE_HOME": (".cache", "pypoetry/virtualenvs", "node/corepack", "ms-playwright", "Cypress", "deno"),
}  # fmt: skip
_IN_HOME = (
    ".pyenv", ".virtualenvs", ".local/lib", ".local/pipx", ".conda/envs", ".nvm", ".volta", ".bun", ".deno",
    ".rustup", ".asdf", ".sdkman", ".m2/repository", ".m2/wrapper", ".rbenv", ".rvm",
    ".gem/ruby", ".nuget/packages", ".ghcup", ".opam", ".pub-cache/hosted", ".nix-profile",
    "Library/Python", "Library/pnpm", "Library/Caches/pypoetry/virtualenvs", "Library/Caches/ms-playwright",
)  # fmt: skip
_NAMING_A_TOOLCHAIN = (
    "PYENV_ROOT", "VIRTUAL_ENV", "UV_PYTHON_INSTALL_DIR", "CONDA_PREFIX", "NVM_DIR", "FNM_DIR", "VOLTA_HOME",
    "PNPM_HOME", "RUSTUP_HOME", "GOROOT", "JAVA_HOME", "ANDROID_HOME", "DOTNET_ROOT", "GEM_HOME",
    "ASDF_DATA_DIR", "MISE_DATA_DIR", "PLAYWRIGHT_BROWSERS_PATH",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
)  # fmt: skip
_SEARCH_PATHS = ("PYTHONPATH", "NODE_PATH", "PERL5LIB", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "CPATH")
_SYSTEM_PROGRAMS = ("/usr/bin", "/usr/sbin", "/bin", "/sbin")
_PROGRAM_FOLDERS = ("bin", "sbin", "shims", "condabin")
_INSTALLED_PARTS = ("lib", "lib64", "libexec", "share", "versions", "installs", "pkg", "pyvenv.cfg")
_SETTINGS_IN_HOME = (
    ".npmrc", ".yarnrc", ".yarnrc.yml", ".pip/pip.conf", ".condarc", ".m2/settings.xml", ".bundle/config",
    ".gradle/gradle.properties", ".tool-versions", ".python-version", ".nvmrc", ".node-version", ".ruby-version",
)  # fmt: skip
_SETTINGS_IN_CONFIG = (
    "git/ignore",
    "git/attributes",
    "pip/pip.conf",
    "uv/uv.toml",
    "go/env",
    "mise/config.toml",
)
_SETTINGS_IN_TOOLCHAIN = ("etc/npmrc", "pip.conf", ".condarc", "conf/settings.xml")
_SYSTEM_SETTINGS = (
    "/etc/gitconfig",
    "/etc/pip.conf",
    "/etc/npmrc",
    "/etc/environment",
    "/usr/local/etc/npmrc",
)


def toolchains(environment: Mapping[str, str], folder: Path, venvs: Iterable[str]) -> list[str]:
    """The toolchains' folders, unresolved. `venvs` are the project's virtual environments."""
    home = Path.home()
    found = [f"{home}/{name}" for name in _IN_HOME]
    found += (environment.get(name, "") for name in _NAMING_A_TOOLCHAIN)
    for name, (usual, *parts) in _MOVABLE.items():
        found += (f"{environment.get(name) or home / usual}/{part}" for part in parts)
    if conda := environment.get("CONDA_EXE"):
        found += _installation_of(os.path.dirname(conda))
    found = _outside(folder, found)
    for place in _outside(folder, environment.get("PATH", "").split(os.pathsep)):
        if place not in _SYSTEM_PROGRAMS:
            with suppress(OSError):
                found += _installations_behind(place, version_of(place))
    venvs = (*venvs, *filter(None, [environment.get("VIRTUAL_ENV")]))
    found += (it for it in venvs if os.path.isfile(f"{it}/pyvenv.cfg") and not is_project(it))
    found = [path for path in dict.fromkeys(found) if os.path.isabs(path) and os.path.exists(path)]
    found += [python for place in found for python in _python_of(place)]
    too_wide = _too_wide(home, folder)
    return [path for path in found if real_path(path) not in too_wide]


def library_folders(environment: Mapping[str, str], folder: Path) -> list[Path]:
    """Where the user has told compilers and interpreters to look."""
    named = (it for name in _SEARCH_PATHS for it in environment.get(name, "").split(os.pathsep))
    return [Path(it) for it in _outside(folder, named) if not it.startswith(SYSTEM_FOLDERS)]


def settings_files(environment: Mapping[str, str], folder: Path) -> list[str]:
    """The settings files of git and the package managers, which may hold credentials."""
    home = Path.home()
    config = environment.get("XDG_CONFIG_HOME") or f"{home}/.config"
    cargo = environment.get("CARGO_HOME") or f"{home}/.cargo"
    nvm = environment.get("NVM_DIR") or f"{home}/.nvm"
    git = with_includes(*users_files(environment))
    named_by_git = (*values_of("core.excludesfile", git), *values_of("core.attributesfile", git))
    found = (
        *map(str, git),
        *map(os.path.expanduser, named_by_git),
        f"{cargo}/config.toml",
        f"{cargo}/config",
        *(f"{home}/{name}" for name in _SETTINGS_IN_HOME),
        *(f"{config}/{name}" for name in _SETTINGS_IN_CONFIG),
        *glob.glob(f"{glob.escape(nvm)}/versions/node/*/etc/npmrc"),
        *_SYSTEM_SETTINGS,
    )
    return _outside(folder, filter(os.path.isfile, found))


def settings_in(roots: Iterable[str]) -> list[str]:
    """The toolchains' own settings files, which may hold credentials too."""
    return [it for root in roots for name in _SETTINGS_IN_TOOLCHAIN if os.path.isfile(it := f"{root}/{name}")]


def rehash_hooks(roots: Iterable[str]) -> list[str]:
    """With this, pyenv's `pip` rewrites the shims after an install, and fails since they are read-only."""
    return [it for root in roots if os.path.isfile(it := f"{root}/pyenv.d/exec/pip-rehash.bash")]


def _outside(folder: Path, paths: Iterable[str]) -> list[str]:
    """Those that exist and do not pass through the chat's folder, where a command can lay a link to anywhere."""
    own = os.stat(folder)

    def is_outside(path: str) -> bool:
        try:
            while not os.path.samestat(os.stat(path), own):
                if path == (path := os.path.dirname(path)):
                    return True
        except OSError:
            pass
        return False

    return [it for it in paths if os.path.isabs(it) and is_outside(it)]


@lru_cache(maxsize=64)
def _installations_behind(folder: str, _version: object) -> list[str]:
    """A folder on the PATH, with the installations that it and the links in it belong to."""
    found = [folder, *_installation_of(os.path.realpath(folder))]
    with os.scandir(folder) as programs:
        for link in [it.path for it in programs if it.is_symlink()]:
            if os.path.dirname(program := os.path.realpath(link)) != folder:
                found += (*(_installation_of(os.path.dirname(program)) or _package_of(program)), link)
    return list(dict.fromkeys(found))


def _installation_of(programs: str) -> list[str]:
    """The folder above a `bin`, unless it is somebody's project or documents."""
    top, name = os.path.split(programs)
    has_parts = name in _PROGRAM_FOLDERS and any(os.path.exists(f"{top}/{it}") for it in _INSTALLED_PARTS)
    return [top] if has_parts and not is_project(top) else []


def _package_of(program: str) -> list[str]:
    """A program that npm installed needs the packages beside it."""
    before, packages, _ = program.partition("/node_modules/")
    return [before + packages] if packages else []


def _python_of(venv: str) -> Iterator[str]:
    """A venv's Python. A command can write `pyvenv.cfg`, so it must lead to a real installation."""
    with suppress(OSError, ValueError):
        if os.path.isfile(config := f"{venv}/pyvenv.cfg"):
            with open(config, errors="replace") as file:
                settings = dict(line.partition("=")[::2] for line in file.readlines(10_000))
            programs = next((it.strip() for key, it in settings.items() if key.strip() == "home"), "")
            linked = os.path.dirname(os.path.realpath(f"{venv}/bin/python"))
            for top in map(os.path.dirname, (programs, linked)):
                if os.path.isabs(top) and glob.glob(f"{glob.escape(top)}/lib*/py*/os.py"):
                    yield top


@lru_cache(maxsize=16)
def _too_wide(home: Path, folder: Path) -> frozenset[str]:
    """Folders that hold more than toolchains."""
    mixed = (folder, *(home.resolve() / it for it in (".local/share", ".cargo", ".config", ".cache")))
    return frozenset(str(it) for place in mixed for it in (place, *place.parents))
