"""The hosts that installers' settings and lock files name. It only reads files, and runs nothing."""

import glob
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from tuppence.workspace.disk.paths import shown
from tuppence.workspace.network.hosts import Host

_LARGEST_SETTINGS, _LARGEST_LOCK = 1_000_000, 100_000_000
_MOST_SUBFOLDERS = 200
_VARIABLE = re.compile(
    r"(PIP|UV)_(\w*INDEX(_URL)?|FIND_LINKS)|(NPM_CONFIG|YARN|COREPACK)_\w*REGISTRY(_SERVER)?"
    r"|CARGO_REGISTRIES_\w+_INDEX|GOPROXY|POETRY_REPOSITORIES_\w+_URL",
    re.IGNORECASE,
)
_INSTALLER = re.compile(r"\b(pip3?|uvx?|poetry|np[mx]|pnpm|yarn|cargo|go)\b")
_IN_PROJECT = (
    "pyproject.toml", "uv.toml", "requirements.txt", "requirements-dev.txt", ".npmrc", ".yarnrc", ".yarnrc.yml",
    ".cargo/config.toml",
)  # fmt: skip
_LOCKS = (
    "uv.lock",
    "poetry.lock",
    "pylock.toml",
    "package-lock.json",
    "pnpm-lock.yaml",
    "yarn.lock",
    "Cargo.lock",
)
_URL = r"https?://[^\s/\"',|<>]{1,2000}"
_IN_LOCK = re.compile(
    rf"(?:resolved\"?:?|tarball:|(?:url|registry|source|git) =) \"?(?:\w+\+)?({_URL})(\S{{0,40}})"
)
_CRATES_NAME = (
    "/rust-lang/crates.io-index"  # a lock file's name for cargo's own registry, and never contacted
)
_NOT_A_SOURCE = re.compile(r"\s*([#;]|(https?[-_]?)?proxy\b)", re.IGNORECASE)
_PROXY_SETTING = re.compile(r"(?mi)^[ \t]*(?:https?[-_]?)?proxy[ \t]*[=: ][ \t]*[\"']?([^\s\"']+:\d+)")
_SOURCE_TABLE = re.compile(r"\[+tool\.(uv|poetry\.source|pdm\.source)\b")
_THIS_MACHINE = re.compile(r"://(\S*@)?(localhost|127\.0\.0\.1|\[::1\])")


class Mention(Struct, frozen=True):
    host: Host
    source: str


def users_settings(environment: Mapping[str, str]) -> list[str]:
    home = Path.home()
    config = environment.get("XDG_CONFIG_HOME") or f"{home}/.config"
    cargo = environment.get("CARGO_HOME") or f"{home}/.cargo"
    named = ("PIP_CONFIG_FILE", "UV_CONFIG_FILE", "NPM_CONFIG_USERCONFIG", "npm_config_userconfig", "GOENV")
    paths = (
        *(environment.get(it, "") for it in named),
        *(f"{home}/{it}" for it in (".pip/pip.conf", ".npmrc", ".yarnrc", ".yarnrc.yml")),
        *(
            f"{config}/{it}"
            for it in ("pip/pip.conf", "uv/uv.toml", "pypoetry/config.toml", "pnpm/rc", "go/env")
        ),
        *(f"{home}/Library/Application Support/{it}" for it in ("pip/pip.conf", "go/env")),
        *(f"{cargo}/config.toml", f"{cargo}/config"),
        *("/etc/pip.conf", "/etc/uv/uv.toml", "/etc/npmrc", "/usr/local/etc/npmrc"),
    )
    return [it for it in dict.fromkeys(paths) if os.path.isabs(it) and os.path.isfile(it)]


def proxy_in_settings(environment: Mapping[str, str]) -> str:
    """The first proxy that the user's installers are told to use."""
    found = (it for path in users_settings(environment) for it in _PROXY_SETTING.findall(text_of(path)))
    return next(found, "")


def source_variables(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if _VARIABLE.fullmatch(name)}


def text_of(path: str | Path, most: int = _LARGEST_SETTINGS) -> str:
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
                return file.read(most)
    return ""


def hosts_in(text: str) -> list[Host]:
    return _parsed(re.findall(_URL, text))


def with_tilde(path: str) -> str:
    return f"~/{os.path.relpath(path, home)}" if Path(path).is_relative_to(home := Path.home()) else path


class Installers(Struct, frozen=True):
    folder: Path
    environment: Mapping[str, str]  # the user's

    def local_ports(self) -> set[int]:
        """Those of indexes on this machine. It is quick enough for every command, as it reads no lock file."""
        mentions = (*self._users(), *self._in_settings(self.folder, _THIS_MACHINE))
        return {it.host.port for it in mentions if it.host.is_local}

    def along_with(self, wanted: Iterable[Host], command: str) -> list[Mention]:
        """What an install that wants these hosts may want too. Empty if it seems to be no install."""
        names = set(map(str, wanted))
        folders = [self.folder, *self._subfolders()]
        in_project = [
            it for folder in folders for it in (*self._in_settings(folder), *self._in_locks(folder))
        ]
        # A project's files may not slip an address of the user's own network into the list.
        named = [
            *self._users(),
            *(it for it in in_project if str(it.host) in names or not it.host.is_private),
        ]
        usual = [it for group in self._defaults() if names & {str(it.host) for it in group} for it in group]
        is_install = usual or _INSTALLER.search(command) or names & {str(it.host) for it in named}
        return named + usual if is_install else []

    def _users(self) -> Iterator[Mention]:
        for name, value in source_variables(self.environment).items():
            yield from (Mention(it, name) for it in hosts_in(value))
        for path in users_settings(self.environment):
            yield from (Mention(it, with_tilde(path)) for it in _sources(text_of(path)))

    def _subfolders(self) -> list[Path]:
        with suppress(OSError), os.scandir(self.folder) as entries:
            names = [it.name for it in entries if it.is_dir(follow_symlinks=False)]
            own = sorted(it for it in names if not it.startswith(".") and it != "node_modules")
            return [self.folder / it for it in own[:_MOST_SUBFOLDERS]]
        return []

    def _in_settings(self, folder: Path, if_holds: re.Pattern[str] | None = None) -> Iterator[Mention]:
        for name in _IN_PROJECT:
            if (text := text_of(f"{folder}/{name}")) and (not if_holds or if_holds.search(text)):
                if name == "pyproject.toml":  # its other tables hold home pages
                    text = "".join(filter(_SOURCE_TABLE.match, re.split(r"(?m)^(?=\[)", text)))
                yield from (Mention(it, shown(folder / name, self.folder)) for it in _sources(text))

    def _in_locks(self, folder: Path) -> Iterator[Mention]:
        for path in (folder / name for name in _LOCKS):
            found = _IN_LOCK.finditer(text_of(path, _LARGEST_LOCK))
            urls = (it[1] for it in found if not it[2].startswith(_CRATES_NAME))
            yield from (Mention(it, shown(path, self.folder)) for it in _parsed(urls))

    def _defaults(self) -> Iterator[list[Mention]]:
        """For each installed tool, the hosts that it uses together when nothing is configured."""
        environment = self.environment

        def installation(program: str) -> str:
            found = shutil.which(program, path=environment.get("PATH"))
            return os.path.dirname(os.path.dirname(os.path.realpath(found))) if found else "/usr"

        pyenv = environment.get("PYENV_ROOT") or f"{Path.home()}/.pyenv"
        tops = [*map(glob.escape, (installation("python3"), sys.base_prefix, f"{self.folder}/.venv"))]
        for top in (*tops, f"{glob.escape(pyenv)}/versions/*"):
            if found := glob.glob(f"{top}/lib/python3*/*-packages/pip/_internal/models/index.py"):
                call = re.search(r'(?m)^PyPI = \w+\(\s*"(\S+)",\s*\w+="(\S+)"', text_of(found[0]))
                yield [Mention(it, "pip's default") for it in _parsed(call.groups() if call else ())]
                break
        cargo = environment.get("CARGO_HOME") or f"{Path.home()}/.cargo"
        for config in Path(cargo).glob("registry/index/*/config.json"):
            downloads = re.findall(rf'"dl"\s*:\s*"({_URL})', text_of(config))
            hosts = _parsed([config.parent.name.rpartition("-")[0], *downloads])
            yield [Mention(it, "cargo's registry") for it in hosts]
        values = re.findall(r"(?m)^GO(?:PROXY|SUMDB)=([^,|\s]+)", text_of(f"{installation('go')}/go.env"))
        yield [Mention(it, "Go's default") for it in _parsed(values)]


def _sources(text: str) -> list[Host]:
    lines = (it.partition(" #")[0] for it in text.splitlines() if not _NOT_A_SOURCE.match(it))
    return hosts_in("\n".join(lines))


def _parsed(urls: Iterable[str]) -> list[Host]:
    hosts = []
    for url in dict.fromkeys(urls):
        with suppress(ValueError):
            hosts.append(Host.parse(url))
    return hosts
